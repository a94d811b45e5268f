// The kernels of ball query, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/lib/clouds/launch.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kBallFamilies;  // plain/ serves the others

template <Family>
void LaunchBallSearch(void* workspace, void* indices, const GroupWorkspace& at, const BallSearchTiling& tiling,
                      void* stream);

template <Family>
void LaunchDirectBallQuery(void* points, void* centers, void* pointCounts, void* centerCounts, void* indices,
                           const DirectBallTiling& tiling, void* stream);

}  // namespace geomops
