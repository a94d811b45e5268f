// Records the programs for rotated boxes. That takes milliseconds, so callers keep them.
#pragma once

#include "op_kernel/lib/formula/rotated_programs.h"

namespace geomops {

RotatedPrograms RecordRotatedIou(const RotatedPools& pools, uint32_t columns, RotatedMode mode);

// For flat boxes. The result is a bit for each pair, and the threshold is the first number of `perPair`.
RotatedPrograms RecordRotatedNms(const RotatedPools& pools);

}  // namespace geomops
