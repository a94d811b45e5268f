// The kernels of IoU, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/iou/tiling.h"

namespace geomops {

void LaunchIouPairwise(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);
void LaunchIouAligned(void* boxes, void* gtBoxes, void* overlap, const IouTiling& tiling, void* stream);

}  // namespace geomops
