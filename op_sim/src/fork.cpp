#include "op_sim/src/fork.h"

#include <pthread.h>

namespace op_sim {

std::mutex sharedStateMutex;

namespace {

// A fork runs the handlers last to first. Runtimes call us with their own locks held, so ours must be the first.
[[gnu::constructor(101)]] void HandleForks() {
  const auto unlock = [] { sharedStateMutex.unlock(); };
  pthread_atfork([] { sharedStateMutex.lock(); }, unlock, unlock);
}

}  // namespace
}  // namespace op_sim
