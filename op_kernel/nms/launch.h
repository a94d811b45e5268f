// The kernels of NMS, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/nms/tiling.h"

namespace geomops {

void LaunchNmsPrepare(void* boxes, void* scores, void* labels, void* workspace, const NmsPrepareTiling& tiling,
                      void* stream);
void LaunchNmsMerge(void* workspace, const NmsMergeTiling& tiling, void* stream);
void LaunchNmsLookUp(void* workspace, const NmsLookupTiling& tiling, void* stream);
void LaunchNmsPartition(void* workspace, const PartitionTiling& tiling, void* stream);
void LaunchNmsWindow(void* workspace, const NmsWindowTiling& window, void* stream);  // prune, compare and select
void LaunchNmsMark(void* workspace, const NmsMarkTiling& tiling, void* stream);
void LaunchNmsEmit(void* workspace, void* selected, void* count, const NmsEmitTiling& tiling, void* stream);

}  // namespace geomops
