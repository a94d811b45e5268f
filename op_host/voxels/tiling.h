// The launches and the workspace of the operators on voxels.
#pragma once

#include <optional>
#include <vector>

#include "op_host/lib/rank/ranking.h"
#include "op_host/voxels/problem.h"
#include "op_kernel/voxels/tiling.h"

namespace geomops {

struct CellSortPass {
  CellSortTiling sort;
  std::vector<MergeTiling> merges;
};

// From a list of cells to its runs.
struct CellSchedule {
  std::vector<CellSortPass> passes;
  CellRunTiling find;
};

struct ArrayFill {
  void* array;
  FillTiling tiling;
};

// The fills come first. Without input they are all that runs.
struct VoxelSchedule {
  std::vector<ArrayFill> fills;
  bool idle;
  uint64_t workspaceBytes;
};

struct VoxelizeSchedule : VoxelSchedule {
  FillTiling clearMarks;
  PointCellTiling list;
  CellSchedule cells;
  VoxelChoiceTiling choose;
  VoxelEmitTiling emit;
};

struct VoxelReduceSchedule : VoxelSchedule {
  GivenCellTiling list;
  CellSchedule cells;
  std::optional<int64_t> featureCopy;  // in float32, where the channels are not adjacent
  VoxelReduceTiling reduce;
};

struct VoxelNeighborSchedule : VoxelSchedule {
  GivenCellTiling list;
  ReachTiling reach;  // not for a submanifold
  CellSchedule cells;
  VoxelTableTiling table;
};

VoxelizeSchedule Tile(const VoxelizeProblem& problem, const Chip& chip);
VoxelReduceSchedule Tile(const VoxelReduceProblem& problem, const Chip& chip);
VoxelNeighborSchedule Tile(const VoxelNeighborProblem& problem, const Chip& chip);

}  // namespace geomops
