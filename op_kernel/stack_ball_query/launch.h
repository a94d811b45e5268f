// The kernels of ball query, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops {

void LaunchBallPrepare(void* points, void* centers, void* pointCounts, void* centerCounts, void* workspace,
                       const BallPrepareTiling& tiling, void* stream);

void LaunchBallSearch(void* workspace, void* indices, const BallSearchTiling& tiling, void* stream);

}  // namespace geomops
