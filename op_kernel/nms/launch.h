// The kernels of NMS, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/nms/tiling.h"

namespace geomops {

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
