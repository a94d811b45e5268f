// The kernel that changes a tensor's layout, as the host sees it. A call enqueues and returns.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/lib/relayout/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kRelayoutFamilies;

template <Family>
void LaunchRelayout(const RelayoutTiling& tiling, void* stream);

}  // namespace geomops
