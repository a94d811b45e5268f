// The kernels as the host sees them. Each call enqueues on the stream and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/iou_tiling.h"
#include "op_kernel/stack_ball_query_tiling.h"

namespace geomops {

void LaunchIouPairwise(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
void LaunchIouAligned(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
void LaunchStackBallQuery(void* points, void* centers, void* pointCounts, void* centerCounts, void* indices,
                          const BallQueryTiling& tiling, void* stream);

}  // namespace geomops
