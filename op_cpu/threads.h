// Threads are started and joined within a call, so there is no pool to go stale in a forked child.
// They inherit the call's float mode, which op_host has made the default one.
#pragma once

#include <cstdint>
#include <functional>

namespace geomops {

// How many threads to use for about this much single-threaded work. Under half a millisecond that is one.
int ThreadsFor(double nanoseconds, int64_t tasks);

// Calls work(task, thread) for each task in [0, tasks), with thread in [0, threads). `work` must not throw.
void ParallelFor(int threads, int64_t tasks, const std::function<void(int64_t task, int thread)>& work);

}  // namespace geomops
