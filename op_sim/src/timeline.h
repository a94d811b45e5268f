// When each instruction of one block would run on the core's four pipes. All times are cycles from the block's start.
#pragma once

#include <initializer_list>
#include <vector>

#include "op_sim/src/costs.h"
#include "op_sim/src/footprint.h"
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

class Timeline {
 public:
  struct Slice {
    Call call;
    Pipe pipe;
    double begin;
    double end;
  };

  struct Summary {
    double cycles = 0;
    PerPipe<double> busy{};
    double conflictCycles = 0;
    double globalBytes = 0;
    std::vector<Slice> slices;  // the first kMostSlices
  };

  static constexpr size_t kMostSlices = 20000;

  explicit Timeline(uint32_t busyCores);

  void Scalar(const Call& call, double cycles);
  void Vector(const Call& call, double cycles, double latency, double conflictCycles = 0);
  void Transfer(const Call& call, Pipe pipe, uint32_t rows, double bytes);
  void SetFlag(Event event, int32_t id);
  void WaitFlag(Event event, int32_t id);
  // Later work on `event.to` waits for all that was issued to `event.from`.
  void Order(Event event);
  void BarrierAll();
  Summary Finish();

 private:
  struct Gap {
    double begin;
    double end;
  };

  // When an instruction issued now can start.
  double Issue(Pipe pipe, double cycles);
  double Drained(Pipe pipe) const { return std::max({free_[Pipe::kS], free_[pipe], done_[pipe]}); }
  void Occupy(const Call& call, Pipe pipe, double begin, double end);
  // Takes `cycles` of this core's share of HBM, from `begin` on. Returns when they end.
  double BookHbm(double begin, double cycles);

  uint32_t busyCores_;
  PerPipe<double> free_{};
  PerPipe<double> done_{};
  PerEvent<std::array<double, kEventIds>> flags_;
  std::vector<Gap> hbmGaps_;
  Summary summary_;
};

}  // namespace op_sim
