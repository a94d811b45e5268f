// The pair rule for upright boxes: one suppresses another if their labels are equal and
// `intersection / union > threshold`. Shared by the host and the kernels.
//
// A pair rule has three parts, and another needs no change to this library:
//   a struct like this one, which the host fills;
//   a pair test, the class that applies it on chip, with the public part of UprightTest;
//   a launch.asc with three kernels that use that class, and an overload of LaunchWindow for the struct.
#pragma once

#include <cstdint>

namespace geomops {

struct UprightRule {
  static constexpr int64_t kPairCost = 1;  // the time of a test, as a multiple of this rule's
  static constexpr bool greedy = true;     // NOLINT(readability-identifier-naming): other rules have it as a field

  float threshold;
  float sureFactor;    // a float above the threshold
  bool exactProduct;   // union * threshold is never rounded
  uint8_t labelWords;  // of a record; 0 without labels
};

}  // namespace geomops
