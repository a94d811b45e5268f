// The kernels of RoIAlign, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/roi_align/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kRoiAlignFamilies;

template <Family>
void LaunchRoiAlign(void* rois, void* levels, const RoiTiling& tiling, void* stream);

template <Family>
void LaunchRoiAlignBackward(void* rois, void* levels, void* bounds, const RoiTiling& tiling, void* stream);

}  // namespace geomops
