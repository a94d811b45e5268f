#include "op_sim/src/stop_check.h"

#include <chrono>
#include <exception>
#include <utility>

#include "op_sim/src/core.h"

namespace op_sim {
namespace {

constexpr uint32_t kCallsBetweenClockReadings = 256;
constexpr std::chrono::milliseconds kTimeBetweenQuestions{50};

struct Asking {
  bool (*stops)() = nullptr;
  uint32_t calls = 0;
  std::chrono::steady_clock::time_point last;
};

thread_local Asking asking;

}  // namespace

StopCheck::StopCheck(bool (*stops)()) : outer_(std::exchange(asking.stops, stops)) {
  asking.last = std::chrono::steady_clock::now();
}

StopCheck::~StopCheck() { asking.stops = outer_; }

void CheckForStop() {
  if (++asking.calls % kCallsBetweenClockReadings != 0 || asking.stops == nullptr) return;
  if (std::chrono::steady_clock::now() - asking.last < kTimeBetweenQuestions || std::uncaught_exceptions() > 0) return;
  // The question may run a signal handler that launches kernels of its own. They get another core.
  std::unique_ptr<Core> busy = std::move(Core::OfThisThread());
  const bool stops = asking.stops();
  Core::OfThisThread() = std::move(busy);
  asking.last = std::chrono::steady_clock::now();
  if (stops) Fail("stopped", "the caller interrupted the work");
}

}  // namespace op_sim
