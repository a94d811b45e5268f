// The host's part of the pair rule for upright boxes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "op_kernel/lib/suppress/upright_rule.h"

namespace geomops {

inline UprightRule UprightRuleOf(float threshold, uint8_t labelWords) {
  UprightRule rule{};
  rule.threshold = threshold;
  // Any float above the threshold will do; this floor keeps the products clear of subnormals.
  rule.sureFactor = std::max(std::nextafter(threshold, 2.0F), 0x1p-64F);
  rule.exactProduct = threshold == 0.0F || threshold == 1.0F;
  rule.labelWords = labelWords;
  return rule;
}

}  // namespace geomops
