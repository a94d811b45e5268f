// What one block did, as far as its time depends on it. Blocks run one after another but share L2, so none can be
// timed until all have been recorded.
#pragma once

#include <vector>

#include "op_sim/src/global_accesses.h"

namespace op_sim {

// How many host instructions kernel code has executed on this thread since the last call.
uint64_t TakeInstructionCount();

// A copy to or from global memory.
struct Transfer {
  GlobalRows rows;
  bool writes;
  bool bypassesL2;

  // When it would hold its pipe if memory never made it wait, in cycles from the start of the launch.
  double begin = 0;
  double end = 0;

  // From L2Cache.
  double hbmBytes = 0;
  double turns = 0;  // for each of its lines, one for every core that uses the line at the same time

  uint64_t Bytes() const { return rows.count * RoundUp(rows.bytes, kBlockBytes); }
};

struct Step {
  enum Kind : uint8_t { kScalar, kVector, kTransfer, kSetFlag, kWaitFlag, kOrder, kBarrierAll, kEnd };

  Kind kind;
  Event event{};
  int8_t id = 0;
  float cycles = 0;
  float slowCycles = 0;  // under the slower reading of GatherMask
  float latency = 0;
  float instructions = 0;  // of the host, that kernel code executed since the step before
};

class Recording {
 public:
  static constexpr size_t kMostCalls = 20000;

  // One that is off ignores every call.
  Recording() = default;
  explicit Recording(bool on) : on_(on) { TakeInstructionCount(); }

  bool IsOn() const { return on_; }

  void Scalar(const Call& call, double cycles) { Add(call, {Step::kScalar, {}, 0, static_cast<float>(cycles)}); }

  void Vector(const Call& call, double cycles, double latency, double conflictCycles = 0) {
    UncertainVector(call, cycles, cycles, latency);
    conflictCycles_ += conflictCycles;
  }

  void UncertainVector(const Call& call, double cycles, double slowCycles, double latency) {
    Add(call, {Step::kVector,
               {},
               0,
               static_cast<float>(cycles),
               static_cast<float>(slowCycles),
               static_cast<float>(latency)});
  }

  void Copy(const Call& call, const Transfer& transfer) {
    Add(call, {Step::kTransfer});
    if (on_) transfers_.push_back(transfer);
  }

  void SetFlag(Event event, int32_t id) { Add({Step::kSetFlag, event, static_cast<int8_t>(id)}); }
  void WaitFlag(Event event, int32_t id) { Add({Step::kWaitFlag, event, static_cast<int8_t>(id)}); }
  // Later work on `event.to` waits for all that was issued to `event.from`.
  void Order(Event event) { Add({Step::kOrder, event}); }
  void BarrierAll() { Add({Step::kBarrierAll}); }
  void End() { Add({Step::kEnd}); }

  const std::vector<Step>& Steps() const { return steps_; }
  // One for each kTransfer step.
  std::vector<Transfer>& Transfers() { return transfers_; }
  const std::vector<Transfer>& Transfers() const { return transfers_; }
  // One for each of the first kMostCalls steps that are not synchronisation.
  const std::vector<Call>& Calls() const { return calls_; }
  double ConflictCycles() const { return conflictCycles_; }
  // Whether the kernel was built to count its instructions.
  bool IsCounted() const { return counted_; }

 private:
  void Add(const Step& step) {
    if (!on_) return;
    Step& added = steps_.emplace_back(step);
    added.instructions = static_cast<float>(TakeInstructionCount());
    counted_ |= added.instructions > 0;
  }

  void Add(const Call& call, const Step& step) {
    Add(step);
    if (on_ && calls_.size() < kMostCalls) calls_.push_back(call);
  }

  bool on_ = false;
  bool counted_ = false;
  std::vector<Step> steps_;
  std::vector<Transfer> transfers_;
  std::vector<Call> calls_;
  double conflictCycles_ = 0;
};

}  // namespace op_sim
