// Farthest point sampling on the device: the launches that op_kernel/farthest_point_sample/tiling.h describes.
#include "op_host/ascend/dispatch.h"
#include "op_host/farthest_point_sample/tiling.h"
#include "op_kernel/farthest_point_sample/launch.h"

namespace geomops {

Plan MakePlan(const SamplingProblem& problem) {
  const Chip chip = ChipFor("farthest point sampling", kSamplingFamilies, {problem.clouds.points.type});
  const SamplingSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    SamplingTiling tiling = schedule.tiling;
    void* const counts = problem.clouds.CountData();
    LaunchSamplingStart<family>(problem.clouds.points.data, counts, workspace, problem.indices.data, tiling, stream);
    for (; tiling.round < tiling.rounds; ++tiling.round) {
      LaunchSamplingRound<family>(counts, workspace, problem.indices.data, tiling, stream);
    }
  };
  return PlanOn(kSamplingFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace geomops
