// Where clouds of points lie in global memory. Shared by the host and the kernels.
#pragma once

#include <cstdint>

#include "op_kernel/lib/layout.h"

namespace geomops {

// Either all clouds have one size, or they are stacked one after another, with a count for each.
// Points are numbered through all the clouds. Dense clouds may leave a gap in the numbers, to start on a block.
struct CloudSet {
  Layout rows;  // one for each point
  Layout counts;
  bool stacked;
  int64_t clouds;
  int64_t size;    // of each dense cloud, or of the whole stack
  int64_t pitch;   // numbers from one dense cloud to the next; for a stack, at least its size
  int64_t stride;  // the same in elements
  int64_t end;     // of the numbers
};

// Clouds, and the centres that search each.
struct Stacks {
  CloudSet points;
  CloudSet centers;
};

}  // namespace geomops
