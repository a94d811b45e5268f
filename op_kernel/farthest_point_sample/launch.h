// The kernels of farthest point sampling, as the host sees them. A call enqueues and returns. Pointers are to global
// memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/farthest_point_sample/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kSamplingFamilies;

template <Family>
void LaunchSamplingStart(void* points, void* counts, void* workspace, void* indices, const SamplingTiling& tiling,
                         void* stream);

template <Family>
void LaunchSamplingRound(void* counts, void* workspace, void* indices, const SamplingTiling& tiling, void* stream);

}  // namespace geomops
