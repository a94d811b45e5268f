// What the host tells the kernels of ball query. docs/stack_ball_query.md has a diagram. A call is either
//
//   Prepare  copies the points to planes, and gathers centres that lie near each other into groups
//   Search   fills the rows of each group, in one pass over the points of its batch
//
// or, where that first launch would not pay,
//
//   Direct   the same search, for groups of consecutive centres, straight from the caller's tensors
#pragma once

#include <cstdint>

#include "op_kernel/lib/clouds/group_tiling.h"

namespace geomops {

constexpr uint32_t kBallRowPiece = 64;  // indices that are stored at a time

struct BallSearchTiling {
  Layout indices;
  uint32_t samples;
  float hollowSquared;
  float radiusSquared;
  float reach;  // no point of a ball is this far from its centre along any axis
  uint32_t cores;
};

struct DirectBallTiling {
  BallSearchTiling search;
  Stacks stacks;
  uint32_t fewestGroups;  // of a batch that has as many centres
  float cellsPerUnit;
};

}  // namespace geomops
