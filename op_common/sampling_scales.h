// The scales at which farthest point sampling measures, so that the squares that decide neither overflow nor underflow.
// docs/farthest_point_sample.md has the rule.
#pragma once

#include <cfloat>
#include <cstdint>

namespace geomops {

// Differences are divided by kStep, left as they are, or multiplied by it.
enum class SamplingScale : uint8_t { kCoarse, kPlain, kFine };

template <class Real>
struct SamplingRange;

template <>
struct SamplingRange<float> {
  static constexpr float kStep = 0x1p96F;
  static constexpr float kFirstGap = FLT_MAX;   // and that of any square that overflows
  static constexpr float kLeastGap = 0x1p-72F;  // from here on, a square that underflows is too small to change the sum
};

template <>
struct SamplingRange<double> {
  static constexpr double kStep = 0x1p768;
  static constexpr double kFirstGap = DBL_MAX;
  static constexpr double kLeastGap = 0x1p-576;
};

}  // namespace geomops
