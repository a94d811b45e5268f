// What the host tells the kernels of farthest point sampling. docs/farthest_point_sample.md has a diagram.
#pragma once

#include <cstdint>

#include "op_common/integers.h"
#include "op_kernel/lib/clouds/stacks.h"

namespace geomops {

constexpr uint32_t kMostNominees = 1024;    // a round picks among so many points; a small cloud has no more
constexpr uint32_t kMostHandPoints = 3072;  // as many as A2 holds on chip

// A cloud's part of the workspace, on lines of 512 bytes: five words for each point, four for each that may become a
// sample, and two sets of nominees.
constexpr int64_t kSamplingBytesPerCloud = 42 * int64_t{kMostNominees};
GEOMOPS_SHARED constexpr int64_t SamplingBytes(int64_t points) {
  return points <= kMostNominees ? 0 : 38 * points / 512 * 512 + kSamplingBytesPerCloud;
}

// Each cloud belongs to a team of cores. One launch starts the clouds, and each further one is a round.
struct SamplingTiling {
  CloudSet clouds;
  Layout indices;
  uint32_t samples;
  uint32_t team;  // cores
  uint32_t cores;
  uint32_t rounds;  // that are launched
  uint32_t round;   // of this launch, counted from 0
  bool takesCopies;
};

}  // namespace geomops
