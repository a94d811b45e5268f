#include "op_cpu/interrupts.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <stdexcept>
#include <utility>

#include "op_host/packed.h"

// From Python's stable ABI. Weak, so that programs without Python can load the library.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] void* PyEval_SaveThread();
[[gnu::weak]] void PyEval_RestoreThread(void* state);
[[gnu::weak]] int PyErr_CheckSignals();
}
// NOLINTEND(readability-identifier-naming)

namespace geomops {

struct PythonCall {
  // Only the main thread gets signals. Any other that took the GIL while Python exits would be killed.
  void RunSignalHandlersIfDue() {
    constexpr int64_t kMillisecondsApart = 100;  // winning the GIL from a busy thread takes five
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
    if (due == 0) due = now + kMillisecondsApart;
    if (now < due) return;
    due = now + kMillisecondsApart;
    if (syscall(SYS_gettid) != getpid()) return;
    PyEval_RestoreThread(state);
    interrupted = PyErr_CheckSignals() != 0;
    state = PyEval_SaveThread();
  }

  void* state = nullptr;
  pthread_t caller = pthread_self();
  int64_t due = 0;
  std::atomic<bool> interrupted{false};
};

PythonCall*& CurrentPythonCall() {
  thread_local PythonCall* call = nullptr;
  return call;
}

void StopIfInterrupted() {
  PythonCall* const call = CurrentPythonCall();
  if (call == nullptr) return;
  if (!call->interrupted && pthread_equal(call->caller, pthread_self()) != 0) call->RunSignalHandlersIfDue();
  if (call->interrupted) throw std::runtime_error("interrupted");
}

}  // namespace geomops

// Runs both phases of a packed entry, and gives up the GIL meanwhile. Python calls this with the GIL, so that ctypes
// raises what a signal handler raised.
extern "C" aclnnStatus geomopsRunFromPython(aclnnStatus (*packed)(const std::byte*, geomops::Planned*),
                                            const std::byte* words) {
  geomops::PythonCall call;
  geomops::PythonCall*& current = geomops::CurrentPythonCall();
  geomops::PythonCall* const outer = std::exchange(current, &call);  // a signal handler may call us too
  call.state = PyEval_SaveThread();
  const aclnnStatus status = packed(words, nullptr);
  current = outer;
  PyEval_RestoreThread(call.state);
  return status;
}
