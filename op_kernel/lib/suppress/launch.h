// The kernels that suppress upright boxes, as the host sees them. A call enqueues and returns.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/suppress/upright_rule.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kUprightRuleFamilies;

// Prune, compare and select.
template <Family>
void LaunchWindow(void* workspace, const WindowTiling& window, const UprightRule& rule, void* stream);

}  // namespace geomops
