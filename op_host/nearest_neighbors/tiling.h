// How a search for nearest neighbours is shared among the cores.
#pragma once

#include "op_host/ascend/chip.h"
#include "op_host/nearest_neighbors/problem.h"
#include "op_kernel/nearest_neighbors/tiling.h"

namespace geomops {

struct NeighborSchedule {
  GroupTiling prepare;
  NeighborSearchTiling search;
  NeighborEmitTiling emit;
  uint64_t workspaceBytes;
};

NeighborSchedule Tile(const NeighborProblem& problem, const Chip& chip);

}  // namespace geomops
