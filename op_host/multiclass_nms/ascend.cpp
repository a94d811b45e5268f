// Multiclass NMS on the device: the launches that op_kernel/multiclass_nms/tiling.h describes, over one workspace.
#include "op_host/ascend/dispatch.h"
#include "op_host/multiclass_nms/tiling.h"
#include "op_kernel/lib/rank/launch.h"
#include "op_kernel/lib/suppress/launch.h"
#include "op_kernel/multiclass_nms/launch.h"

namespace geomops {
namespace {

template <Family kFamily>
void Run(const MulticlassNmsProblem& problem, const MulticlassSchedule& schedule, std::byte* workspace,
         aclrtStream stream) {
  void* scores = problem.scores.data;
  for (const auto& allow : schedule.allows) LaunchMulticlassAllow<kFamily>(workspace, allow, stream);
  if (!schedule.stages.empty()) LaunchMulticlassScan<kFamily>(scores, workspace, schedule.scan, stream);
  for (const MulticlassStage& stage : schedule.stages) {
    for (const auto& rank : stage.ranks) LaunchMulticlassRank<kFamily>(scores, workspace, rank, stream);
    for (const auto& merge : stage.merges) LaunchMerge<kFamily>(workspace, merge, stream);
    for (const auto& fetch : stage.windows) {
      LaunchMulticlassFetch<kFamily>(problem.boxes.data, workspace, fetch, stream);
      LaunchWindow<kFamily>(workspace, fetch.window, fetch.rule, stream);
    }
  }
  const MulticlassOutputs outputs{problem.keptBoxes.data, problem.keptScores.data, problem.labels.data,
                                  problem.indices.data, problem.counts.data};
  if (schedule.emit.images > 0) LaunchMulticlassEmit<kFamily>(workspace, outputs, schedule.emit, stream);
}

}  // namespace

Plan MakePlan(const MulticlassNmsProblem& problem) {
  const Chip chip = ChipFor("multiclass NMS", kMulticlassNmsFamilies, {problem.boxes.type, problem.scores.type});
  const MulticlassSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    Run<family>(problem, schedule, workspace, stream);
  };
  return PlanOn(kMulticlassNmsFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace geomops
