// How farthest point sampling is shared among cores and launches.
#pragma once

#include "op_host/ascend/chip.h"
#include "op_host/farthest_point_sample/problem.h"
#include "op_kernel/farthest_point_sample/tiling.h"

namespace geomops {

struct SamplingSchedule {
  [[nodiscard]] SamplingTiling Round(uint32_t round) const;

  SamplingTiling start;
  uint32_t wideRounds;  // have the cores of the start
  uint32_t laterCores;  // of the others
  uint64_t workspaceBytes;
};

SamplingSchedule Tile(const SamplingProblem& problem, const Chip& chip);

}  // namespace geomops
