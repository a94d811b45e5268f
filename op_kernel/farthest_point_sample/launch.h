// The kernel of farthest point sampling, as the host sees it. A call enqueues and returns. Pointers are to global
// memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/farthest_point_sample/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kSamplingFamilies;

template <Family>
void LaunchSampling(void* points, void* counts, void* workspace, void* indices, const SamplingTiling& tiling,
                    void* stream);

}  // namespace geomops
