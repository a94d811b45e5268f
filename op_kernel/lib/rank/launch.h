// The kernels of ranking, as the host sees them. A call enqueues and returns. Sorting has no launch here: operators do
// it in the kernel that reads or makes their keys.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kRankFamilies;

template <Family>
void LaunchMerge(void* workspace, const MergeTiling& tiling, void* stream);
template <Family>
void LaunchPartition(void* workspace, const PartitionTiling& tiling, void* stream);

}  // namespace geomops
