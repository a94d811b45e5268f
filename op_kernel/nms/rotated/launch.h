// The kernels that suppress rotated boxes, as the host sees them. A call enqueues and returns.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/nms/rotated/rotated_rule.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kRotatedRuleFamilies;

// Prune, compare and select.
template <Family>
void LaunchWindow(void* workspace, const WindowTiling& window, const RotatedRule& rule, void* stream);

}  // namespace geomops
