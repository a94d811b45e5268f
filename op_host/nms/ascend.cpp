// NMS on the device: the launches that op_kernel/nms/tiling.h describes, over one workspace.
#include "op_host/ascend/dispatch.h"
#include "op_host/lib/formula/rotated_programs.h"
#include "op_host/nms/tiling.h"
#include "op_kernel/nms/launch.h"
#include "op_kernel/nms/rotated/launch.h"

namespace geomops {
namespace {

RotatedNmsRule ForRotatedBoxes(const NmsRule& upright) {
  static const RotatedPrograms kPrograms = RecordRotatedNms(kRotatedNmsPools);
  RotatedNmsRule rule{upright.labelWords, kPrograms};
  rule.programs.perPair.numbers[0] = upright.threshold;
  return rule;
}

template <Family kFamily>
void Run(const NmsProblem& problem, const NmsSchedule& schedule, std::byte* workspace, aclrtStream stream) {
  if (!schedule.windows.empty()) {
    void* labels = problem.labels ? problem.labels->data : nullptr;
    LaunchNmsPrepare<kFamily>(problem.boxes.data, problem.scores.data, labels, workspace, schedule.prepare, stream);
  }
  for (const NmsMergeTiling& merge : schedule.merges) LaunchNmsMerge<kFamily>(workspace, merge, stream);
  if (schedule.split) {
    LaunchNmsLookUp<kFamily>(workspace, schedule.split->hashes, stream);
    for (const PartitionTiling& partition : schedule.split->partitions)
      LaunchNmsPartition<kFamily>(workspace, partition, stream);
  }
  for (const NmsWindowTiling& window : schedule.windows) {
    if (problem.format == BoxFormat::kRotated) {
      LaunchRotatedNmsWindow<kFamily>(workspace, window, ForRotatedBoxes(window.rule), stream);
    } else {
      LaunchNmsWindow<kFamily>(workspace, window, stream);
    }
  }
  if (schedule.split) {
    LaunchNmsMark<kFamily>(workspace, schedule.split->mark, stream);
    LaunchNmsLookUp<kFamily>(workspace, schedule.split->marks, stream);
    LaunchNmsPartition<kFamily>(workspace, schedule.split->join, stream);
  }
  LaunchNmsEmit<kFamily>(workspace, problem.selected.data, problem.count ? problem.count->data : nullptr, schedule.emit,
                         stream);
}

}  // namespace

Plan MakePlan(const NmsProblem& problem) {
  const Chip chip = ChipFor("NMS", kNmsFamilies, {problem.boxes.type, problem.scores.type});
  const NmsSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    Run<family>(problem, schedule, workspace, stream);
  };
  return PlanOn(kNmsFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace geomops
