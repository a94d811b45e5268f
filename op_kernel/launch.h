// The kernels as the host sees them. Each call enqueues on the stream and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/iou_tiling.h"
#include "op_kernel/nms_tiling.h"
#include "op_kernel/stack_ball_query_tiling.h"

namespace geomops {

void LaunchIouPairwise(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
void LaunchIouAligned(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
void LaunchStackBallQuery(void* points, void* centers, void* pointCounts, void* centerCounts, void* indices,
                          const BallQueryTiling& tiling, void* stream);

// Lists at a fixed pitch, and how full each is.
struct CountedLists {
  void* items;
  void* counts;
};

void LaunchNmsPack(void* boxes, void* labels, void* records, const NmsPackTiling& tiling, void* stream);
void LaunchNmsSort(void* scores, CountedLists runs, void* keptCounts, const NmsSortTiling& tiling, void* stream);
void LaunchNmsMerge(CountedLists runs, CountedLists merged, const NmsMergeTiling& tiling, void* stream);
void LaunchNmsPrune(void* records, CountedLists ranking, CountedLists kept, CountedLists survivors,
                    const NmsWindowTiling& tiling, void* stream);
void LaunchNmsSelect(void* rankedCounts, CountedLists survivors, CountedLists kept, const NmsWindowTiling& tiling,
                     void* stream);
void LaunchNmsEmit(CountedLists kept, void* selected, void* count, const NmsEmitTiling& tiling, void* stream);

}  // namespace geomops
