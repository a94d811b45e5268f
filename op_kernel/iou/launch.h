// The kernels of IoU, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/iou/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kIouFamilies;

template <Family>
void LaunchIouPairwise(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
template <Family>
void LaunchIouAligned(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
template <Family>
void LaunchIouPenalizedPairwise(void* boxes, void* gtBoxes, void* overlap, const PairwiseProgramTiling& tiling,
                                void* stream);
// The kernel leaves alone the pointers that the tiling has no use for.
template <Family>
void LaunchIouPenalizedAligned(void* boxes, void* gtBoxes, void* incoming, void* firstResult, void* secondResult,
                               const AlignedProgramTiling& tiling, void* stream);

}  // namespace geomops
