// When each instruction of one block would run on the core's four pipes. All times are cycles from the block's start.
#pragma once

#include <initializer_list>
#include <vector>

#include "op_sim/src/costs.h"
#include "op_sim/src/footprint.h"
#include "op_sim/src/recording.h"
#include "op_sim/src/report.h"

namespace op_sim {

constexpr int32_t kEventIds = 8;

template <typename T>
class PerEvent {
 public:
  T& operator[](Event event) { return values_[event.from][event.to]; }

 private:
  PerPipe<PerPipe<T>> values_{};
};

// The cycles that the repeats of a call would take at one cycle each, but for bank conflicts.
double BankCycles(const Footprint& dst, std::initializer_list<Footprint> sources);

enum class Reading : uint8_t { kPlain, kSlowGather, kSlowScalar };

struct Interval {
  Pipe pipe;
  double begin;
  double end;
};

struct Timing {
  double cycles = 0;
  PerPipe<double> busy{};
  std::vector<Interval> transfers;  // when each holds its pipe
  std::vector<Interval> calls;      // one for each of Recording::Calls, less what the calls before it hide
};

// Plays a block's recording on one of `busyCores` cores.
Timing Replay(const Recording& block, uint32_t busyCores, Reading reading);

}  // namespace op_sim
