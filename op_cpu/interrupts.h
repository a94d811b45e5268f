// Lets Ctrl-C stop a long call from Python. Calls from C are never interrupted.
#pragma once

#include <cstdint>

namespace geomops {

// Throws if a signal handler of Python's has raised. It takes a few nanoseconds; long loops call it ten times a second
// or more.
void StopIfInterrupted();

// For loops with shorter steps.
template <int64_t kSteps>
[[gnu::always_inline]] inline void StopIfInterruptedEvery(int64_t step) {
  if (static_cast<uint64_t>(step + 1) % kSteps == 0) StopIfInterrupted();
}

// The call that this thread works for, if it came from Python. A thread that helps must be given its starter's.
struct PythonCall;
PythonCall*& CurrentPythonCall();

}  // namespace geomops
