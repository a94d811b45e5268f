// The kernels that find nearest neighbours, as the host sees them. A call enqueues and returns. Pointers are to global
// memory.
#pragma once

#include "op_kernel/lib/clouds/launch.h"
#include "op_kernel/nearest_neighbors/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kNeighborFamilies;

template <Family>
void LaunchNeighborSearch(void* workspace, const NeighborSearchTiling& tiling, void* stream);

template <Family>
void LaunchNeighborEmit(void* workspace, void* distances, void* indices, const NeighborEmitTiling& tiling,
                        void* stream);

}  // namespace geomops
