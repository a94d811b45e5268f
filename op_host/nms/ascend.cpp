// NMS on the device: the launches that op_kernel/nms/tiling.h describes, over one workspace.
#include "op_common/rotated.h"
#include "op_host/ascend/dispatch.h"
#include "op_host/lib/formula/rotated_programs.h"
#include "op_host/lib/once.h"
#include "op_host/lib/suppress/upright_rule.h"
#include "op_host/nms/tiling.h"
#include "op_kernel/lib/rank/launch.h"
#include "op_kernel/lib/suppress/launch.h"
#include "op_kernel/nms/launch.h"
#include "op_kernel/nms/rotated/launch.h"

namespace geomops {
namespace {

RotatedRule RotatedRuleOf(float threshold, uint8_t labelWords) {
  const RotatedPrograms& programs = Once([] {
    return RecordRotated(kRotatedRulePools, kFlatColumns,
                         [](const RecordedInputs& kept, const RecordedInputs& candidate) {
                           return lanewise::Suppresses<Recorded>(kept, candidate, Parameter{0});
                         });
  });
  RotatedRule rule{labelWords, programs};
  rule.programs.perPair.numbers[0] = threshold;
  return rule;
}

template <Family kFamily, typename Rule>
void Run(const NmsProblem& problem, const NmsSchedule& schedule, const Rule& rule, std::byte* workspace,
         aclrtStream stream) {
  if (!schedule.windows.empty()) {
    void* labels = problem.labels ? problem.labels->data : nullptr;
    LaunchNmsPrepare<kFamily>(problem.boxes.data, problem.scores.data, labels, workspace, schedule.prepare, stream);
  }
  for (const MergeTiling& merge : schedule.merges) LaunchMerge<kFamily>(workspace, merge, stream);
  if (schedule.split) {
    LaunchNmsLookUp<kFamily>(workspace, schedule.split->hashes, stream);
    for (const auto& partition : schedule.split->partitions) LaunchPartition<kFamily>(workspace, partition, stream);
  }
  for (const WindowTiling& window : schedule.windows) LaunchWindow<kFamily>(workspace, window, rule, stream);
  if (schedule.split) {
    LaunchNmsMark<kFamily>(workspace, schedule.split->mark, stream);
    LaunchNmsLookUp<kFamily>(workspace, schedule.split->marks, stream);
    LaunchPartition<kFamily>(workspace, schedule.split->join, stream);
  }
  LaunchNmsEmit<kFamily>(workspace, problem.selected.data, problem.count ? problem.count->data : nullptr, schedule.emit,
                         stream);
}

template <typename Rule>
Plan PlanWith(const Rule& rule, const NmsProblem& problem) {
  const Chip chip = ChipFor("NMS", kNmsFamilies, {problem.boxes.type, problem.scores.type});
  const NmsSchedule schedule = Tile(problem, Rule::kPairCost, chip);
  const auto run = [problem, schedule, rule](auto family, std::byte* workspace, aclrtStream stream) {
    Run<family>(problem, schedule, rule, workspace, stream);
  };
  return PlanOn(kNmsFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace

Plan MakePlan(const NmsProblem& problem) {
  const auto labelWords = static_cast<uint8_t>(problem.labels ? BytesOf(problem.labels->type) / sizeof(int32_t) : 0);
  if (problem.format == BoxFormat::kRotated) return PlanWith(RotatedRuleOf(problem.iouThreshold, labelWords), problem);
  return PlanWith(UprightRuleOf(problem.iouThreshold, labelWords), problem);
}

}  // namespace geomops
