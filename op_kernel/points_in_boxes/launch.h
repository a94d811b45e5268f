// The kernels of points in boxes, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/points_in_boxes/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kInBoxesFamilies;

template <Family>
void LaunchInFirstBox(void* points, void* boxes, void* out, const InBoxesTiling& tiling, void* stream);

template <Family>
void LaunchInAllBoxes(void* points, void* boxes, void* out, const InBoxesTiling& tiling, void* stream);

}  // namespace geomops
