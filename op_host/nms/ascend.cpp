// NMS on the device: the launches that op_kernel/nms/tiling.h describes, over one workspace.
#include <utility>

#include "op_host/nms/tiling.h"
#include "op_kernel/nms/launch.h"

namespace geomops {
namespace {

void Rank(const NmsProblem& problem, const NmsSchedule& schedule, std::byte* workspace, aclrtStream stream) {
  const NmsWorkspace& at = schedule.workspace;
  CountedLists runs{workspace + at.ranking, workspace + at.rankedCounts};
  CountedLists merged{workspace + at.spare, workspace + at.spareCounts};
  if (schedule.merges.size() % 2 == 1) std::swap(runs, merged);

  LaunchNmsSort(problem.scores.data, runs, workspace + at.keptCounts, schedule.sort, stream);
  for (const NmsMergeTiling& merge : schedule.merges) {
    LaunchNmsMerge(runs, merged, merge, stream);
    std::swap(runs, merged);
  }
}

void Run(const NmsProblem& problem, const NmsSchedule& schedule, std::byte* workspace, aclrtStream stream) {
  const NmsWorkspace& at = schedule.workspace;
  const CountedLists ranking{workspace + at.ranking, workspace + at.rankedCounts};
  const CountedLists survivors{workspace + at.spare, workspace + at.spareCounts};
  const CountedLists kept{workspace + at.kept, workspace + at.keptCounts};

  if (!schedule.windows.empty()) {
    void* labels = problem.labels ? problem.labels->data : nullptr;
    LaunchNmsPack(problem.boxes.data, labels, workspace + at.records, schedule.pack, stream);
    Rank(problem, schedule, workspace, stream);
  }
  for (const NmsWindowTiling& window : schedule.windows) {
    LaunchNmsPrune(workspace + at.records, ranking, kept, survivors, window, stream);
    LaunchNmsSelect(ranking.counts, survivors, kept, window, stream);
  }
  LaunchNmsEmit(kept, problem.selected.data, problem.count ? problem.count->data : nullptr, schedule.emit, stream);
}

}  // namespace

Plan MakePlan(const NmsProblem& problem) {
  const NmsSchedule schedule = Tile(problem, QueryChip());
  return {schedule.workspace.bytes,
          [problem, schedule](std::byte* workspace, aclrtStream stream) { Run(problem, schedule, workspace, stream); }};
}

}  // namespace geomops
