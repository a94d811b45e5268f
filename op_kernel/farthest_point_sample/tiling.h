// What the host tells the kernel of farthest point sampling. docs/farthest_point_sample.md has a diagram.
#pragma once

#include <cstdint>

#include "op_common/integers.h"
#include "op_kernel/lib/clouds/stacks.h"

namespace geomops {

constexpr uint32_t kSamplingCandidates = 1024;  // a round picks among so many points; a smaller cloud is one round
constexpr uint32_t kSamplingWindow = 3072;      // the most points that A2 holds on chip

// A cloud's part of the workspace: five words for each point and two sets of nominees, on lines of 512 bytes.
constexpr int64_t kSamplingBytesPerCloud = 42 * int64_t{kSamplingCandidates};
GEOMOPS_SHARED constexpr int64_t SamplingBytes(int64_t points) {
  return points <= kSamplingCandidates ? 0 : 22 * points / 512 * 512 + kSamplingBytesPerCloud;
}

// Clouds are dealt to teams of cores. The first launch starts them, each further one is a round, and in the last one
// core of the team does all the rounds that are left.
struct SamplingTiling {
  CloudSet clouds;
  Layout indices;
  uint32_t samples;
  uint32_t team;  // cores
  uint32_t cores;
  uint32_t launches;
  uint32_t launch;  // counted from 0
};

}  // namespace geomops
