// The kernels that rotated NMS has of its own, as the host sees them.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/nms/rotated/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kRotatedNmsFamilies;  // as kNmsFamilies

// In place of LaunchNmsWindow.
template <Family>
void LaunchRotatedNmsWindow(void* workspace, const NmsWindowTiling& window, const RotatedNmsRule& rule, void* stream);

}  // namespace geomops
