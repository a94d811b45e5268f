// What the host tells the three kernels that find nearest neighbours. docs/nearest_neighbors.md has a diagram.
//
//   Prepare  copies the points to planes, and gathers centres that lie near each other into groups
//   Search   finds the neighbours of each group, in one pass over the points of its batch
//   Emit     takes the roots, and stores the rows in order
#pragma once

#include <cstdint>

#include "op_common/neighbors.h"
#include "op_kernel/lib/clouds/group_tiling.h"

namespace geomops {

constexpr uint32_t kGroupNeighbors = 8 * kMostNeighbors;  // the room for the lists of a group

// What Search leaves for Emit: two matrices with a row for each centre. Places are in bytes from the workspace's start.
struct FoundNeighbors {
  int64_t keys;  // squared distances, negated
  int64_t indices;
  uint32_t k;
  uint32_t pitch;  // whole blocks
};

struct NeighborSearchTiling {
  GroupWorkspace workspace;
  FoundNeighbors found;
  uint32_t cores;
};

struct NeighborOutput {
  Layout rows;
  int64_t cloudStride;
};

struct NeighborEmitTiling {
  FoundNeighbors found;
  NeighborOutput distances;
  NeighborOutput indices;
  int64_t rows;
  int64_t cloudRows;  // all of them, if the outputs' rows are evenly spaced
  int64_t rowShare;   // of each core
  bool squared;
  uint32_t cores;
};

}  // namespace geomops
