// The pair rule for rotated boxes, by IoU or by ProbIoU. Shared by the host and the kernels.
#pragma once

#include "op_kernel/lib/formula/rotated_programs.h"
#include "op_kernel/lib/suppress/tiling.h"

namespace geomops {

constexpr uint32_t kRotatedRuleRows = kGroupBoxes / 2;  // of a bitmap, in one run of the program
constexpr RotatedPools kRotatedRulePools{{32, 3, kPairPlanesStart}, {13, kRotatedRuleRows + 1, kPairPlanesStart}};

struct RotatedRule {
  static constexpr int64_t kPairCost = 3;

  uint8_t labelWords;
  bool greedy;
  float smallSide;           // a box with a shorter side counts as slim
  float coreShare;           // of a box's diagonal: more than its core reaches from its centre
  RotatedPrograms programs;  // the result is a bit for each pair, and the threshold is the first number of `perPair`
};

static_assert(sizeof(WindowTiling) + sizeof(RotatedRule) <= kMostTilingBytes);

}  // namespace geomops
