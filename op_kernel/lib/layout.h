// Where the elements of a strided matrix lie in global memory. Shared by the host and the kernels.
#pragma once

#include <cstdint>

#include "op_common/element_type.h"

namespace geomops {

// Strides count elements and are never negative. An input's may be zero or overlap.
struct Layout {
  int64_t rowStride;
  int64_t columnStride;
  ElementType type;
};

}  // namespace geomops
