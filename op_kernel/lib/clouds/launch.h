// The kernel that gathers centres into groups, as the host sees it. A call enqueues and returns. Pointers are to global
// memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/lib/clouds/group_tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kGroupFamilies;

template <Family>
void LaunchPrepareGroups(void* points, void* centers, void* pointCounts, void* centerCounts, void* workspace,
                         const GroupTiling& tiling, void* stream);

}  // namespace geomops
