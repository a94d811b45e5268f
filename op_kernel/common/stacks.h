// Clouds of different sizes, stacked one after another, with the centres that search them. Shared by the host and the
// kernels.
#pragma once

#include <cstdint>

#include "op_kernel/common/layout.h"

namespace geomops {

struct Stacks {
  Layout pointCounts;
  Layout centerCounts;
  int64_t batches;
  int64_t points;  // of all batches
  int64_t centers;
};

}  // namespace geomops
