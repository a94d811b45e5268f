// Passes go in groups that do not depend on each other, with a wait before each group. Looking further ahead for such
// passes makes fewer groups but holds more planes, so several distances are tried.
#include <limits>

#include "op_host/lib/formula/recorder.h"

namespace geomops {
namespace {

// These are A2's. They only guide the choice: any program is right on every chip.
constexpr uint32_t kRepeatBytes = 256;
constexpr uint32_t kBankRepeats = 256;
constexpr uint32_t kWaitCycles = 22;
constexpr int kNone = Step::kNone;

// The steps that the results need, depth first, which does not depend on the order in which a compiler took operands.
// The source with the longest history goes first, so that few values are held meanwhile.
class Order {
 public:
  Order(const std::vector<Step>& steps, const std::vector<int>& results) : all_(steps) {
    for (const Step& step : steps) {
      depths_.push_back(1 + std::max({DepthOf(step.sources[0]), DepthOf(step.sources[1]), DepthOf(step.sources[2])}));
    }
    for (const int result : results) Visit(result);
  }

  std::vector<int> needed;

 private:
  [[nodiscard]] int DepthOf(int step) const { return step == kNone ? 0 : depths_[step]; }

  void Visit(int step) {
    if (step == kNone || all_[step].plane != kNone || std::count(needed.begin(), needed.end(), step) != 0) return;
    std::array<int, 3> sources = all_[step].sources;
    std::stable_sort(sources.begin(), sources.end(), [&](int a, int b) { return DepthOf(a) > DepthOf(b); });
    for (const int source : sources) Visit(source);
    needed.push_back(step);
  }

  const std::vector<Step>& all_;
  std::vector<int> depths_;
};

class Attempt {
 public:
  Attempt(const std::vector<Step>& steps, std::vector<int> order, const std::vector<int>& results,
          const PlanePool& pool)
      : steps_(steps), pool_(pool), waiting_(std::move(order)), values_(steps.size()) {
    for (const int step : waiting_) {
      for (const int source : steps[step].sources) {
        if (source != kNone) values_[source].readers.push_back(step);
      }
    }
    for (const int result : results) values_[result].readers.push_back(kNone);
    for (size_t step = 0; step < steps.size(); ++step) {
      values_[step].plane = steps[step].plane;
      if (InPool(steps[step].plane) && !values_[step].readers.empty()) held_ |= Bit(steps[step].plane);
    }
  }

  // False if the planes run out.
  bool Run(size_t lookahead) {
    for (int group = 1; !waiting_.empty(); ++group) {
      const size_t before = passes.size();
      read_ = 0;
      for (size_t at = 0, seen = 0; at < waiting_.size() && seen < lookahead; ++seen) {
        if (Issue(waiting_[at], group, /*waits=*/passes.size() == before)) {
          waiting_.erase(waiting_.begin() + static_cast<ptrdiff_t>(at));
        } else {
          ++at;
        }
      }
      if (passes.size() == before) return false;
      cycles += kWaitCycles;
    }
    return true;
  }

  [[nodiscard]] int PlaneOf(int step) const { return step == kNone ? kNone : values_[step].plane; }

  std::vector<Pass> passes;
  uint32_t cycles = 0;  // lost to waits and conflicts

 private:
  struct Value {
    int plane = kNone;
    int group = 0;
    std::vector<int> readers;  // those still waiting; kNone stands for the kernel
  };

  static uint64_t Bit(int plane) { return uint64_t{1} << plane; }
  [[nodiscard]] bool InPool(int plane) const { return plane != kNone && plane < static_cast<int>(pool_.planes); }
  [[nodiscard]] uint32_t Bank(int plane) const {
    return (pool_.startBytes / kRepeatBytes + (2 * plane + 1) * pool_.pitchRepeats / 2) / kBankRepeats;
  }

  // The two rules of kBankSkewFloats, in op_kernel/lib/core.h.
  [[nodiscard]] bool ReadsMeet(int a, int b) const { return InPool(a) && InPool(b) && a % 2 == b % 2; }
  [[nodiscard]] bool WriteMeets(int to, int from) const {
    return InPool(from) && Bank(to) == Bank(from) && to % 2 != from % 2;
  }

  [[nodiscard]] bool Conflicts(int step, int to) const {
    const int first = PlaneOf(steps_[step].sources[0]);
    const int second = PlaneOf(steps_[step].sources[1]);
    return ReadsMeet(first, second) || WriteMeets(to, first) || WriteMeets(to, second);
  }

  // Conflicts now, and with the values that this one will meet. Sharing a bank with those only narrows the choice.
  [[nodiscard]] int Badness(int step, int to) const {
    int badness = Conflicts(step, to) ? 4 : 0;
    for (const int reader : values_[step].readers) {
      if (reader == kNone || steps_[reader].sources[2] == step) continue;
      const auto& sources = steps_[reader].sources;
      const int partner = PlaneOf(sources[0] == step ? sources[1] : sources[0]);
      badness += ReadsMeet(to, partner) ? 4 : WriteMeets(to, partner) ? 1 : 0;
    }
    return badness;
  }

  // Free planes, and those that only this step still reads. Bits are never written over their sources, nor read in
  // place.
  [[nodiscard]] uint64_t Destinations(int step) const {
    const Operation operation = steps_[step].operation;
    uint64_t taken = held_;
    if (operation != Operation::kBelow && operation != Operation::kBelowNumber) {
      for (const int source : {steps_[step].sources[0], steps_[step].sources[1]}) {
        if (!InPool(PlaneOf(source))) continue;
        const std::vector<int>& readers = values_[source].readers;
        if (std::all_of(readers.begin(), readers.end(), [&](int reader) { return reader == step; })) {
          taken &= ~Bit(PlaneOf(source));
        }
      }
    }
    return ~(taken | read_);
  }

  bool Issue(int step, int group, bool waits) {
    const auto& [operation, sources, number, input] = steps_[step];
    for (const int source : sources) {
      if (source != kNone && (values_[source].plane == kNone || values_[source].group == group)) return false;
    }
    const uint64_t destinations = Destinations(step);
    int to = kNone;
    for (int plane = 0; InPool(plane); ++plane) {
      if ((destinations & Bit(plane)) != 0 && (to == kNone || Badness(step, plane) < Badness(step, to))) to = plane;
    }
    if (to == kNone) return false;

    if (Conflicts(step, to)) cycles += pool_.pitchRepeats;
    const auto planeOf = [&](int source) { return static_cast<uint8_t>(source == kNone ? to : PlaneOf(source)); };
    passes.push_back(Pass{operation, waits, planeOf(kNone), planeOf(sources[0]), planeOf(sources[1]),
                          operation == Operation::kSelect ? planeOf(sources[2]) : number});
    for (const int source : sources) {
      if (!InPool(PlaneOf(source))) continue;
      std::vector<int>& readers = values_[source].readers;
      readers.erase(std::remove(readers.begin(), readers.end(), step), readers.end());
      read_ |= Bit(PlaneOf(source));
      if (readers.empty()) held_ &= ~Bit(PlaneOf(source));
    }
    held_ |= Bit(to);
    values_[step].plane = to;
    values_[step].group = group;
    return true;
  }

  const std::vector<Step>& steps_;
  PlanePool pool_;
  std::vector<int> waiting_;
  std::vector<Value> values_;
  uint64_t held_ = 0;  // planes whose value is still wanted
  uint64_t read_ = 0;  // planes that this group reads
};

}  // namespace

Schedule Arrange(const std::vector<Step>& steps, const std::vector<int>& results, const PlanePool& pool) {
  const std::vector<int> order = Order(steps, results).needed;
  Schedule best;
  uint32_t fewestCycles = std::numeric_limits<uint32_t>::max();
  for (size_t lookahead = 1; lookahead <= order.size(); lookahead += 1 + lookahead / 4) {
    Attempt attempt(steps, order, results, pool);
    if (!attempt.Run(lookahead) || attempt.cycles >= fewestCycles) continue;
    fewestCycles = attempt.cycles;
    best = {attempt.passes, {}};
    for (const int result : results) best.results.push_back(static_cast<uint8_t>(attempt.PlaneOf(result)));
  }
  if (best.results.empty()) throw std::logic_error("a formula needs more planes than its pool has");
  return best;
}

}  // namespace geomops
