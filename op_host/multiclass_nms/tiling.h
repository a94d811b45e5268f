// The launches and the workspace of a call of multiclass NMS, as a pure function of the problem and the chip.
#pragma once

#include <cstdint>
#include <vector>

#include "op_host/ascend/chip.h"
#include "op_host/multiclass_nms/problem.h"
#include "op_kernel/multiclass_nms/tiling.h"

namespace geomops {

// A ranking of all images, and the windows that are taken from it.
struct MulticlassStage {
  std::vector<MulticlassRankTiling> ranks;
  std::vector<MergeTiling> merges;
  std::vector<MulticlassFetchTiling> windows;
};

// Where nothing can be kept there are no stages, and only `emit` runs.
struct MulticlassSchedule {
  uint64_t workspaceBytes;
  std::vector<MulticlassAllowTiling> allows;
  MulticlassScanTiling scan;
  std::vector<MulticlassStage> stages;
  MulticlassEmitTiling emit;
};

MulticlassSchedule Tile(const MulticlassNmsProblem& problem, const Chip& chip);

}  // namespace geomops
