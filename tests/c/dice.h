// Random arguments from a seed, the same on every machine.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "op_host/ascend/soc_names.h"
#include "tests/c/tensor.h"

constexpr int64_t kMostPairs = 40000;  // of boxes, say, in one random call: that keeps the naive loops quick

// Whether GEOMOPS_SIM_SOC names a chip that takes neither bfloat16 nor values that are not finite.
inline bool ChipSaturates() {
  const char* const name = aclrtGetSocName();
  const auto family = geomops::FamilyOf(name != nullptr ? name : "");
  return family && geomops::TraitsOf(*family).saturates;
}

// Each draw is a statement or a braced element of its own, because compilers order a call's arguments differently.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed), tame_(ChipSaturates()) {}

  int64_t Below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }
  bool OneIn(int64_t odds) { return Below(odds) == 0; }
  float Unit() { return static_cast<float>(Below(1 << 24)) / (1 << 24); }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(static_cast<int64_t>(choices.size()))];
  }

  aclDataType FloatType() { return Pick({ACL_FLOAT, ACL_FLOAT, ACL_FLOAT16, tame_ ? ACL_FLOAT16 : ACL_BF16}); }
  aclDataType IntegerType() { return Pick({ACL_INT32, ACL_INT64}); }
  float OddFloat() {
    if (tame_) return Pick<float>({-0.0F, 1e-40F, 1e-20F, 3000, -3000});
    return Pick<float>({NAN, INFINITY, -INFINITY, -0.0F, 1e-40F, 1e-20F, 65504, 1e20F, 3e38F, -3e38F});
  }

  // Mostly small; at times beside a power of two, where tiles end, or anywhere up to `most`.
  int64_t Extent(int64_t most) {
    int64_t extent = Below(Pick({4, 12, 12, 40}));
    if (OneIn(8)) {
      extent = int64_t{8} << Below(OneIn(8) ? 11 : 6);
      extent += Below(3) - 1;
    } else if (OneIn(60)) {
      extent = Below(most + 1);
    }
    return std::min(extent, most);
  }

  // Dense, or with its axes in any order and gaps on each. Only an input may repeat elements.
  Tensor Layout(aclDataType type, const Dims& shape, bool input = false) {
    const int64_t offset = OneIn(2) ? 0 : Below(19);
    if (OneIn(3)) return {type, shape, {}, offset};
    Dims order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (size_t axis = 1; axis < order.size(); ++axis) {
      if (OneIn(3)) std::swap(order[axis], order[Below(static_cast<int64_t>(axis))]);
    }
    Dims strides(shape.size());
    int64_t step = Pick({1, 1, 1, 1, 2, 3, 7});
    for (const int64_t axis : order) {
      strides[axis] = input && OneIn(12) ? Below(3) : step;
      step = step * shape[axis] + Pick({0, 0, 1, 2, 13, 90});
    }
    Tensor tensor(type, shape, strides, offset);
    if (shape.size() == 3 && OneIn(2)) tensor.format = ACL_FORMAT_NCL;
    return tensor;
  }

  // On a coarse grid, for ties and exact thresholds, or anywhere in [0, range).
  Tensor Floats(aclDataType type, const Dims& shape, float range) {
    Tensor tensor = Layout(type, shape, true);
    const float levels = Pick<float>({1, 4, 16, 1 << 24, 1 << 24});
    const bool odd = OneIn(4);
    for (int64_t element = 0; element < tensor.Count(); ++element) {
      tensor.SetFloat(element, odd && OneIn(12) ? OddFloat() : std::floor(Unit() * levels) / levels * range);
    }
    return tensor;
  }

  // Dense float32 in [0, 1).
  Tensor Uniform(const Dims& shape) {
    Tensor tensor(ACL_FLOAT, shape);
    for (int64_t element = 0; element < tensor.Count(); ++element) tensor.SetFloat(element, Unit());
    return tensor;
  }

  // Two random corners each, or mostly well-formed boxes, crowded or sparse.
  Tensor Boxes(aclDataType type, const Dims& shape) {
    Tensor boxes = Floats(type, shape, Pick<float>({16, 16, 16, 1000, 1e-21F}));
    if (OneIn(4)) return boxes;
    const float spread = Pick<float>({0.25F, 1, 8});
    const float origin = Pick<float>({0, 0, -8, 3000});
    for (int64_t element = 0; element < boxes.Count(); ++element) {
      const float value = boxes.Float(element);
      boxes.SetFloat(element, element % 4 < 2 ? origin + value * spread : boxes.Float(element - 2) + value + 1);
    }
    return boxes;
  }

  // Counts that sum to `total`, at times with some that make no sense.
  Tensor Counts(aclDataType type, int64_t batches, int64_t total) {
    Tensor counts = Layout(type, {batches}, true);
    const bool odd = OneIn(5);
    for (int64_t batch = 0; batch < batches; ++batch) {
      const int64_t count =
          batch + 1 == batches ? total : Below(std::min(total, 3 * total / (batches - batch) + 1) + 1);
      total -= count;
      counts.SetInteger(batch, odd && OneIn(3) ? OddInteger() : count);
    }
    return counts;
  }

  int64_t OddInteger() {
    return Pick<int64_t>({0, 1, 5, -1, INT32_MIN, int64_t{1} << 31, (int64_t{1} << 32) + 1, INT64_MAX, INT64_MIN});
  }

 private:
  std::mt19937_64 engine_;
  bool tame_;
};
