// How RoIAlign is shared among the cores, and which tensors are copied for it.
#pragma once

#include <optional>
#include <vector>

#include "op_host/ascend/chip.h"
#include "op_host/lib/workspace.h"
#include "op_host/roi_align/problem.h"
#include "op_kernel/roi_align/tiling.h"

namespace geomops {

// A tensor of the caller's. If the kernels cannot use it as it lies, they use a copy in the workspace.
struct RoiOperand {
  View<4> given;
  View<4> used;  // with no address, if it is the copy
  bool isOutput;
  std::optional<int64_t> copyOffset;
};

struct RoiAlignLayout {
  RoiTiling tiling;                  // without its addresses
  std::vector<RoiOperand> operands;  // the maps, then the bins
  int64_t boundsOffset;
  Workspace workspace;
};

RoiAlignLayout Tile(const RoiAlignProblem& problem, const Chip& chip);

}  // namespace geomops
