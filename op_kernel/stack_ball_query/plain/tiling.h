// What the host tells the plain form of ball query.
#pragma once

#include <cstdint>

#include "op_kernel/lib/clouds/stacks.h"

namespace geomops {

// Each core takes a run of centres.
struct PlainBallTiling {
  Stacks stacks;
  Layout indices;
  int64_t centerShare;
  uint32_t samples;
  float hollowSquared;
  float radiusSquared;
  uint32_t cores;
};

}  // namespace geomops
