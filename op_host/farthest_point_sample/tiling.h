// How farthest point sampling is shared among cores and launches.
#pragma once

#include "op_host/ascend/chip.h"
#include "op_host/farthest_point_sample/problem.h"
#include "op_kernel/farthest_point_sample/tiling.h"

namespace geomops {

struct SamplingSchedule {
  SamplingTiling tiling;  // of the first round
  uint64_t workspaceBytes;
};

SamplingSchedule Tile(const SamplingProblem& problem, const Chip& chip);

}  // namespace geomops
