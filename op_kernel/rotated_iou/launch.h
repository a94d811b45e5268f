// The kernels of rotated IoU, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/rotated_iou/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kRotatedIouFamilies;

template <Family>
void LaunchRotatedIou(void* banded, void* grouped, void* overlap, const RotatedIouTiling& tiling, void* stream);

template <Family>
void LaunchRotatedGradient(void* first, void* second, void* result, void* incoming, void* firstGradient,
                           void* secondGradient, const RotatedGradientTiling& tiling, void* stream);

}  // namespace geomops
