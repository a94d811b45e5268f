// How points in boxes is shared among the cores.
#pragma once

#include "op_host/ascend/chip.h"
#include "op_host/points_in_boxes/problem.h"
#include "op_kernel/points_in_boxes/tiling.h"

namespace geomops {

InBoxesTiling Tile(const PointsInBoxesProblem& problem, const Chip& chip);

}  // namespace geomops
