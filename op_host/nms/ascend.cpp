// NMS on the device: the launches that op_kernel/nms/tiling.h describes, over one workspace.
#include "op_host/nms/tiling.h"
#include "op_kernel/nms/launch.h"

namespace geomops {
namespace {

void Run(const NmsProblem& problem, const NmsSchedule& schedule, std::byte* workspace, aclrtStream stream) {
  if (!schedule.windows.empty()) {
    void* labels = problem.labels ? problem.labels->data : nullptr;
    LaunchNmsPrepare(problem.boxes.data, problem.scores.data, labels, workspace, schedule.prepare, stream);
  }
  for (const NmsMergeTiling& merge : schedule.merges) LaunchNmsMerge(workspace, merge, stream);
  if (schedule.split) {
    LaunchNmsLookUp(workspace, schedule.split->hashes, stream);
    for (const PartitionTiling& partition : schedule.split->partitions)
      LaunchNmsPartition(workspace, partition, stream);
  }
  for (const NmsWindowTiling& window : schedule.windows) LaunchNmsWindow(workspace, window, stream);
  if (schedule.split) {
    LaunchNmsMark(workspace, schedule.split->mark, stream);
    LaunchNmsLookUp(workspace, schedule.split->marks, stream);
    LaunchNmsPartition(workspace, schedule.split->join, stream);
  }
  LaunchNmsEmit(workspace, problem.selected.data, problem.count ? problem.count->data : nullptr, schedule.emit, stream);
}

}  // namespace

Plan MakePlan(const NmsProblem& problem) {
  const NmsSchedule schedule = Tile(problem, QueryChip());
  return {schedule.workspaceBytes,
          [problem, schedule](std::byte* workspace, aclrtStream stream) { Run(problem, schedule, workspace, stream); }};
}

}  // namespace geomops
