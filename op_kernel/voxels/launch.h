// The kernels for voxels, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/lib/rank/launch.h"
#include "op_kernel/voxels/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950> kVoxelFamilies;

template <Family>
void LaunchFillArray(void* array, const FillTiling& tiling, void* stream);
template <Family>
void LaunchGivenCells(void* cells, void* workspace, const GivenCellTiling& tiling, void* stream);
template <Family>
void LaunchPointCells(void* xyz, void* counts, void* workspace, const PointCellTiling& tiling, void* stream);
template <Family>
void LaunchReachedCells(void* workspace, const ReachTiling& tiling, void* stream);
template <Family>
void LaunchSortCells(void* workspace, const CellSortTiling& tiling, void* stream);
template <Family>
void LaunchFindRuns(void* workspace, const CellRunTiling& tiling, void* stream);
template <Family>
void LaunchVoxelChoice(void* counts, void* workspace, void* count, const VoxelChoiceTiling& tiling, void* stream);
template <Family>
void LaunchVoxelEmit(void* workspace, void* cells, void* indices, void* sizes, void* count,
                     const VoxelEmitTiling& tiling, void* stream);
template <Family>
void LaunchVoxelReduce(void* features, void* workspace, void* reduced, void* cells, void* inverse, void* sizes,
                       void* sources, void* count, const VoxelReduceTiling& tiling, void* stream);
template <Family>
void LaunchVoxelTable(void* workspace, void* cells, void* table, void* count, const VoxelTableTiling& tiling,
                      void* stream);

}  // namespace geomops
