// The kernels of NMS's sweep, as the host sees them. A call enqueues and returns.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/nms/sweep/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kSweepFamilies;

// Find and drop.
template <Family>
void LaunchSweep(void* workspace, const SweepTiling& tiling, void* stream);

}  // namespace geomops
