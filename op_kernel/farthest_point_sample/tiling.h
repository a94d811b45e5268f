// What the host tells the kernels of farthest point sampling. docs/farthest_point_sample.md has a diagram.
#pragma once

#include <cstdint>

#include "op_common/integers.h"
#include "op_kernel/lib/clouds/stacks.h"

namespace geomops {

constexpr uint32_t kMostNominees = 1024;    // about so many make a layer; a small cloud has no more points
constexpr uint32_t kMostHandPoints = 3072;  // as many as A2 holds on chip
constexpr uint32_t kMostSoloPoints = 2 * kMostHandPoints;  // up to here, one core in one launch is as fast as a team

// The workspace starts with a table of one count, the points that share the cores. Then come the large clouds, on lines
// of 512 bytes: five words for each point, four for each that may become a sample, and two sets of nominees.
constexpr int64_t kSamplingTableBytes = 512;
constexpr int64_t kSamplingBytesPerCloud = 42 * int64_t{kMostNominees};
GEOMOPS_SHARED constexpr int64_t SamplingBytes(int64_t points) {
  return points <= kMostNominees ? 0 : 42 * points / 512 * 512 + kSamplingBytesPerCloud;
}

// Each cloud belongs to a team of cores. One launch starts the clouds, and each further one is a round.
struct SamplingTiling {
  CloudSet clouds;
  Layout indices;
  uint32_t samples;
  uint32_t evenPoints;  // if a cloud has more, the cores are shared by the clouds' counts
  uint32_t evenTeam;    // and otherwise each cloud gets so many
  uint32_t laterTeam;   // or so many, in a launch of fewer cores
  uint32_t startCores;
  uint32_t rounds;  // that are launched
  bool takesCopies;

  // Of this launch.
  uint32_t cores;
  uint32_t round;      // counted from 0
  uint32_t dueBefore;  // samples: a cloud that has fewer is behind
  uint32_t dueAfter;
};

}  // namespace geomops
