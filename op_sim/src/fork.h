// A child process has only the thread that forked, so it must not inherit a lock that another thread holds.
#pragma once

#include <mutex>

namespace op_sim {

// Guards all that threads share: the allocations, the streams' queues and the profiles. It is held briefly, never
// while a task runs, and a fork waits for it.
extern std::mutex sharedStateMutex;

}  // namespace op_sim
