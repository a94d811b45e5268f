// What the host tells the ball query kernel.
#pragma once

#include <cstdint>

#include "op_kernel/common/layout.h"

namespace geomops {

constexpr uint32_t kBallTilePoints = 4096;  // points that a core holds at a time
constexpr uint32_t kBallGroupCenters = 64;  // the most centres that share one pass over the points

// Groups of consecutive centres are dealt to the cores in turn.
struct BallQueryTiling {
  Layout points;  // a row for each point
  Layout centers;
  Layout pointCounts;
  Layout centerCounts;
  Layout indices;
  int64_t pointTotal;
  int64_t centerTotal;
  int64_t batches;
  uint32_t samples;
  uint32_t groupCenters;
  uint32_t cores;
  float hollowSquared;
  float radiusSquared;
};

}  // namespace geomops
