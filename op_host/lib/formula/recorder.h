// Turns a formula (op_common/lanewise.h) into a kernel's Program. The formula runs once on the host, on values that
// only note what is done to them. What it repeats is done once, and what no result needs is left out.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

#include "op_kernel/lib/formula/program.h"

namespace geomops {

// A number that is not known yet. The caller sets Program::numbers[index] before each launch.
struct Parameter {
  uint8_t index;
};

// A value that a formula reads or makes.
struct Step {
  static constexpr int kNone = -1;

  Operation operation;
  std::array<int, 3> sources;  // earlier steps: the first, the second, and the bits
  uint8_t number;
  int plane;  // of an input; kNone for all other steps
};

struct Schedule {
  std::vector<Pass> passes;
  std::vector<uint8_t> results;
};

// Orders the steps that `results` need, and gives them planes, for few waits and few bank conflicts.
Schedule Arrange(const std::vector<Step>& steps, const std::vector<int>& results, const PlanePool& pool);

class Recorded;

class Recorder {
 public:
  explicit Recorder(size_t parameters) : parameters_(parameters), numbers_(parameters) {}

  // A plane of the pool is used again once it has been read. One beyond the pool is left alone.
  Recorded Input(uint32_t plane);

  template <uint32_t kMostPasses>
  void Finish(const std::vector<Recorded>& results, const PlanePool& pool, Program<kMostPasses>& program) const {
    const Schedule schedule = Arrange(steps_, StepsOf(results), pool);
    if (schedule.passes.size() > kMostPasses || results.size() > kMostResults || numbers_.size() > kMostNumbers) {
      throw std::logic_error("a formula is too long for its program");
    }
    program.count = static_cast<uint32_t>(schedule.passes.size());
    std::copy(schedule.passes.begin(), schedule.passes.end(), program.passes);
    std::copy(schedule.results.begin(), schedule.results.end(), program.results);
    std::copy(numbers_.begin(), numbers_.end(), program.numbers);
  }

 private:
  friend class Recorded;

  static std::vector<int> StepsOf(const std::vector<Recorded>& values);
  Recorded Add(const Step& step);
  Parameter NumberOf(float value);

  size_t parameters_;
  std::vector<float> numbers_;
  std::vector<Step> steps_;
};

class Recorded {
 public:
  friend Recorded operator+(Recorded a, Recorded b) { return a.With(Operation::kAdd, b); }
  friend Recorded operator-(Recorded a, Recorded b) { return a.With(Operation::kSub, b); }
  friend Recorded operator*(Recorded a, Recorded b) { return a.With(Operation::kMul, b); }
  friend Recorded operator/(Recorded a, Recorded b) { return a.With(Operation::kDiv, b); }
  friend Recorded operator+(Recorded a, Parameter b) { return a.With(Operation::kAdds, b); }
  friend Recorded operator+(Recorded a, float b) { return a.With(Operation::kAdds, b); }
  friend Recorded operator*(Recorded a, Parameter b) { return a.With(Operation::kMuls, b); }
  friend Recorded operator*(Recorded a, float b) { return a.With(Operation::kMuls, b); }
  friend Recorded Minimum(Recorded a, Recorded b) { return a.With(Operation::kMin, b); }
  friend Recorded Maximum(Recorded a, Recorded b) { return a.With(Operation::kMax, b); }
  friend Recorded Minimum(Recorded a, float b) { return a.With(Operation::kMins, b); }
  friend Recorded Maximum(Recorded a, float b) { return a.With(Operation::kMaxs, b); }
  friend Recorded Abs(Recorded a) { return a.With(Operation::kAbs, Parameter{}); }
  friend Recorded Root(Recorded a) { return a.With(Operation::kRoot, Parameter{}); }
  friend Recorded Inverted(Recorded a) { return a.With(Operation::kInvert, Parameter{}); }
  friend Recorded ZerosLike(Recorded a) { return a.With(Operation::kZeros, Parameter{}); }
  friend Recorded Below(Recorded a, float b) { return a.With(Operation::kBelowNumber, b); }

  friend Recorded Below(Recorded a, Recorded b) { return a.With(Operation::kBelow, b); }

  friend Recorded Span(Recorded high, Recorded low, bool clamped) {
    return high.With(clamped ? Operation::kSubRelu : Operation::kSub, low);
  }

  friend Recorded Select(Recorded where, Recorded chosen, Recorded otherwise) {
    return chosen.With(Operation::kSelect, otherwise, where.step_);
  }

 private:
  friend class Recorder;

  Recorded(Recorder* recorder, int step) : recorder_(recorder), step_(step) {}

  [[nodiscard]] Recorded With(Operation operation, Recorded second, int bits = Step::kNone) const;
  [[nodiscard]] Recorded With(Operation operation, Parameter number) const;
  [[nodiscard]] Recorded With(Operation operation, float number) const;

  Recorder* recorder_;
  int step_;
};

}  // namespace geomops
