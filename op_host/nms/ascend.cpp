// NMS on the device: the launches that op_kernel/nms/tiling.h describes, over one workspace.
#include <algorithm>
#include <cmath>
#include <type_traits>

#include "op_common/probiou.h"
#include "op_host/ascend/dispatch.h"
#include "op_host/lib/formula/rotated_programs.h"
#include "op_host/lib/once.h"
#include "op_host/lib/suppress/upright_rule.h"
#include "op_host/nms/tiling.h"
#include "op_kernel/lib/rank/launch.h"
#include "op_kernel/lib/suppress/launch.h"
#include "op_kernel/nms/launch.h"
#include "op_kernel/nms/rotated/launch.h"
#include "op_kernel/nms/sweep/launch.h"

namespace geomops {
namespace {

template <RotatedMode kOverlap>
RotatedPrograms RecordRule() {
  return RecordRotated(kRotatedRulePools, kFlatColumns, kOverlap,
                       [](const RecordedInputs& kept, const RecordedInputs& candidate) {
                         if (kOverlap == RotatedMode::kProbIou)
                           return lanewise::GaussianSuppresses<Recorded>(kept, candidate, Parameter{0});
                         return lanewise::Suppresses<Recorded>(kept, candidate, Parameter{0});
                       });
}

RotatedRule RotatedRuleOf(const NmsProblem& problem, uint8_t labelWords) {
  const auto threshold = static_cast<float>(problem.iouThreshold);
  RotatedRule rule{};
  rule.labelWords = labelWords;
  rule.greedy = problem.greedy;
  if (problem.overlap == RotatedMode::kProbIou) {
    rule.coreShare = problem.deviations / std::sqrt(12.0F);
    rule.smallSide = kSmallGaussianSide;
    rule.programs = Once([] { return RecordRule<RotatedMode::kProbIou>(); });
  } else {
    rule.coreShare = 0.5005F * std::min(1 - threshold + 0x1p-7F, 1.0F);  // with slack for the formula's roundings
    rule.programs = Once([] { return RecordRule<RotatedMode::kIou>(); });
  }
  rule.programs.perPair.numbers[0] = threshold;
  return rule;
}

template <Family kFamily>
void LaunchPick(std::byte* workspace, const NmsPick& pick, aclrtStream stream) {
  LaunchNmsLookUp<kFamily>(workspace, pick.lookup, stream);
  LaunchPartition<kFamily>(workspace, pick.partition, stream);
}

template <Family kFamily>
void LaunchRanking(const NmsInputs& inputs, const NmsSchedule& schedule, std::byte* workspace, aclrtStream stream) {
  if (schedule.prepare) LaunchNmsPrepare<kFamily>(inputs, workspace, *schedule.prepare, stream);
  for (const MergeTiling& merge : schedule.merges) LaunchMerge<kFamily>(workspace, merge, stream);
  if (!schedule.split) return;
  LaunchNmsLookUp<kFamily>(workspace, schedule.split->hashes, stream);
  for (const auto& partition : schedule.split->partitions) LaunchPartition<kFamily>(workspace, partition, stream);
}

template <Family kFamily, typename Rule>
void LaunchWindows(const NmsSchedule& schedule, const Rule& rule, std::byte* workspace, aclrtStream stream) {
  for (size_t index = 0; index < schedule.windows.size(); ++index) {
    WindowTiling window = schedule.windows[index];
    if (schedule.finishes && index + 1 == schedule.windows.size()) window.selectCores = 0;
    LaunchWindow<kFamily>(workspace, window, rule, stream);
    if (index > 0 || !schedule.sweep) continue;
    LaunchWindow<kFamily>(workspace, schedule.sweep->arrange, rule, stream);
    LaunchSweep<kFamily>(workspace, schedule.sweep->tiling, stream);
    LaunchPick<kFamily>(workspace, schedule.sweep->undecided, stream);
  }
}

template <Family kFamily, typename Rule>
void Run(const NmsProblem& problem, const NmsSchedule& schedule, const Rule& rule, std::byte* workspace,
         aclrtStream stream) {
  void* const labels = problem.labels ? problem.labels->data : problem.scores.data;  // see kSweptScore
  const NmsInputs inputs{problem.boxes.data, problem.scores.data, labels};
  void* const selected = problem.selected.data;
  void* const count = problem.count ? problem.count->data : nullptr;

  if (schedule.few) LaunchNmsFew<kFamily>(inputs, workspace, selected, count, *schedule.few, schedule.emit, stream);
  if (schedule.few && schedule.few->selects) return;
  LaunchRanking<kFamily>(inputs, schedule, workspace, stream);
  LaunchWindows<kFamily>(schedule, rule, workspace, stream);
  if (schedule.join) {
    LaunchNmsMark<kFamily>(workspace, schedule.join->mark, stream);
    LaunchPick<kFamily>(workspace, schedule.join->kept, stream);
  }
  if (!schedule.finishes) {
    LaunchNmsEmit<kFamily>(workspace, selected, count, schedule.emit, stream);
  } else if constexpr (std::is_same_v<Rule, UprightRule>) {
    LaunchNmsFinish<kFamily>(workspace, selected, count, schedule.windows.back(), rule, schedule.emit, stream);
  }
}

template <typename Rule>
Plan PlanWith(const Rule& rule, const NmsProblem& problem) {
  const Chip chip = ChipFor("NMS", kNmsFamilies, {problem.boxes.type, problem.scores.type});
  const NmsSchedule schedule = Tile(problem, rule, chip);
  const auto run = [problem, schedule, rule](auto family, std::byte* workspace, aclrtStream stream) {
    Run<family>(problem, schedule, rule, workspace, stream);
  };
  return PlanOn(kNmsFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace

Plan MakePlan(const NmsProblem& problem) {
  const auto labelWords = static_cast<uint8_t>(problem.labels ? BytesOf(problem.labels->type) / sizeof(int32_t) : 0);
  if (problem.format == BoxFormat::kRotated) return PlanWith(RotatedRuleOf(problem, labelWords), problem);
  return PlanWith(UprightRuleOf(problem.iouThreshold, labelWords), problem);
}

}  // namespace geomops
