#include "op_cpu/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "geomops.h"

namespace geomops {
namespace {

constexpr double kNanosecondsPerThread = 250e3;  // several times the cost of starting and joining one

std::atomic<int32_t> requestedThreads{0};

int ThreadLimit() {
  if (const int32_t requested = requestedThreads; requested > 0) return requested;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace

int ThreadsFor(double nanoseconds, int64_t tasks) {
  const double useful = std::min(nanoseconds / kNanosecondsPerThread, static_cast<double>(tasks));
  return useful < 2 ? 1 : static_cast<int>(std::min<double>(useful, ThreadLimit()));
}

void ShareTasks(int threads, int64_t tasks, const std::function<void(int64_t task, int thread)>& work) {
  std::atomic<int64_t> next{0};
  // Runs of tasks shrink towards the end: threads write far apart, and still finish together.
  const auto drain = [&](int thread) {
    for (int64_t left = tasks; left > 0; left = tasks - next) {
      const int64_t run = std::max<int64_t>(left / threads / 4, 1);
      const int64_t first = next.fetch_add(run);
      for (int64_t task = first; task < std::min(first + run, tasks); ++task) {
        StopIfInterrupted();
        work(task, thread);
      }
    }
  };
  std::vector<std::future<void>> others;  // each waits for its thread when it is destroyed
  for (int thread = 1; thread < threads; ++thread) {
    try {
      others.reserve(threads);
      others.push_back(std::async(std::launch::async, [&drain, thread, call = CurrentPythonCall()] {
        CurrentPythonCall() = call;
        drain(thread);
      }));
    } catch (const std::exception&) {
      break;  // out of threads or memory: those that did start take all the tasks
    }
  }
  drain(0);
  for (std::future<void>& other : others) {
    while (other.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) StopIfInterrupted();
    other.get();
  }
}

}  // namespace geomops

extern "C" void geomopsSetNumThreads(int32_t count) { geomops::requestedThreads = count; }
