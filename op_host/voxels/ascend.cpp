// The operators on voxels on the device: the launches that op_kernel/voxels/tiling.h describes.
#include "op_host/ascend/dispatch.h"
#include "op_host/lib/relayout/tiling.h"
#include "op_host/voxels/tiling.h"
#include "op_kernel/lib/relayout/launch.h"
#include "op_kernel/voxels/launch.h"

namespace geomops {
namespace {

// Returns whether there is more to do.
template <Family kFamily>
bool LaunchFills(const VoxelSchedule& schedule, aclrtStream stream) {
  for (const ArrayFill& fill : schedule.fills) LaunchFillArray<kFamily>(fill.array, fill.tiling, stream);
  return !schedule.idle;
}

template <Family kFamily>
void LaunchRuns(std::byte* workspace, const CellSchedule& schedule, aclrtStream stream) {
  for (const CellSortPass& pass : schedule.passes) {
    LaunchSortCells<kFamily>(workspace, pass.sort, stream);
    for (const MergeTiling& merge : pass.merges) LaunchMerge<kFamily>(workspace, merge, stream);
  }
  LaunchFindRuns<kFamily>(workspace, schedule.find, stream);
}

Relayout ToDense(const View<2>& from, void* to) {
  const auto [rows, columns] = from.shape;
  return {{from.data, from.type, {1, 1, rows, columns}, {0, 0, from.stride[0], from.stride[1]}},
          {to, ElementType::kFloat32, {1, 1, rows, columns}, {0, 0, columns, 1}}};
}

}  // namespace

Plan MakePlan(const VoxelizeProblem& problem) {
  const Chip chip = ChipFor("voxelize", kVoxelFamilies, {problem.clouds.points.type});
  const VoxelizeSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    if (!LaunchFills<family>(schedule, stream)) return;
    void* counts = problem.clouds.CountData();
    LaunchFillArray<family>(workspace + schedule.choose.marks, schedule.clearMarks, stream);
    LaunchPointCells<family>(problem.clouds.points.data, counts, workspace, schedule.list, stream);
    LaunchRuns<family>(workspace, schedule.cells, stream);
    LaunchVoxelChoice<family>(counts, workspace, problem.count.data, schedule.choose, stream);
    LaunchVoxelEmit<family>(workspace, problem.cells.data, problem.indices.data, problem.sizes.data, problem.count.data,
                            schedule.emit, stream);
  };
  return PlanOn(kVoxelFamilies, chip, schedule.workspaceBytes, run);
}

Plan MakePlan(const VoxelReduceProblem& problem) {
  const Chip chip = ChipFor("voxel_reduce", kVoxelFamilies, {problem.features.type});
  const VoxelReduceSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule, chip](auto family, std::byte* workspace, aclrtStream stream) {
    if (!LaunchFills<family>(schedule, stream)) return;
    void* features = schedule.featureCopy ? workspace + *schedule.featureCopy : problem.features.data;
    if (schedule.featureCopy)
      LaunchRelayout<family>(TileRelayouts({ToDense(problem.features, features)}, chip), stream);
    LaunchGivenCells<family>(problem.cells.data, workspace, schedule.list, stream);
    LaunchRuns<family>(workspace, schedule.cells, stream);
    LaunchVoxelReduce<family>(features, workspace, problem.reduced.data, problem.voxels.data, problem.inverse.data,
                              problem.sizes.data, problem.sources.data, problem.count.data, schedule.reduce, stream);
  };
  return PlanOn(kVoxelFamilies, chip, schedule.workspaceBytes, run);
}

Plan MakePlan(const VoxelNeighborProblem& problem) {
  const Chip chip = ChipFor("voxel_neighbors", kVoxelFamilies, {});
  const VoxelNeighborSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    if (!LaunchFills<family>(schedule, stream)) return;
    LaunchGivenCells<family>(problem.cells.data, workspace, schedule.list, stream);
    if (!problem.window.submanifold) LaunchReachedCells<family>(workspace, schedule.reach, stream);
    LaunchRuns<family>(workspace, schedule.cells, stream);
    LaunchVoxelTable<family>(workspace, problem.outputs.data, problem.table.data, problem.count.data, schedule.table,
                             stream);
  };
  return PlanOn(kVoxelFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace geomops
