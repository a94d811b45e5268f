// What the host tells the pair test of rotated NMS. All else is as in op_kernel/nms.
#pragma once

#include "op_kernel/lib/formula/rotated_programs.h"
#include "op_kernel/nms/tiling.h"

namespace geomops {

constexpr uint32_t kRotatedNmsRows = kNmsGroupBoxes / 2;  // of a tile, in one run of the program
constexpr RotatedPools kRotatedNmsPools{{32, 3, kBytesBeforePairTest}, {13, kRotatedNmsRows + 1, kBytesBeforePairTest}};

struct RotatedNmsRule {
  uint8_t labelWords;
  RotatedPrograms programs;
};

static_assert(sizeof(NmsWindowTiling) + sizeof(RotatedNmsRule) <= kMostTilingBytes);

}  // namespace geomops
