// What the host tells the two kernels of ball query. docs/stack_ball_query.md has a diagram.
//
//   Prepare  copies the points to planes, and gathers centres that lie near each other into groups
//   Search   fills the rows of each group, in one pass over the points of its batch
#pragma once

#include <cstdint>

#include "op_kernel/lib/clouds/group_tiling.h"

namespace geomops {

constexpr uint32_t kBallRowPiece = 64;  // indices that are stored at a time

struct BallSearchTiling {
  GroupWorkspace workspace;
  Layout indices;
  uint32_t samples;
  float hollowSquared;
  float radiusSquared;
  float reach;  // no point of a ball is this far from its centre along any axis
  uint32_t cores;
};

}  // namespace geomops
