// How a rotated IoU call is shared among the cores.
#pragma once

#include "op_host/ascend/chip.h"
#include "op_host/rotated_iou/problem.h"
#include "op_kernel/rotated_iou/tiling.h"

namespace geomops {

RotatedIouTiling Tile(const RotatedIouProblem& problem, const Chip& chip);
RotatedGradientTiling Tile(const RotatedGradientProblem& problem, const Chip& chip);

}  // namespace geomops
