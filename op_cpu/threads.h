// Threads are started and joined within a call, so there is no pool to go stale in a forked child.
// They inherit the call's float mode, which op_host has made the default one.
#pragma once

#include <cstdint>
#include <functional>

#include "op_cpu/interrupts.h"

namespace geomops {

// How many threads to use for about this much single-threaded work. Under half a millisecond that is one.
int ThreadsFor(double nanoseconds, int64_t tasks);

void ShareTasks(int threads, int64_t tasks, const std::function<void(int64_t task, int thread)>& work);

// Calls work(task, thread) for each task in [0, tasks), with thread in [0, threads). `work` may call this again.
// What it throws is thrown from here, once all threads have ended. An interrupt is noticed between tasks.
template <class Work>
void ParallelFor(int threads, int64_t tasks, const Work& work) {
  ShareTasks(threads, tasks, std::cref(work));
}

}  // namespace geomops
