// Farthest point sampling on the device: the launches that op_kernel/farthest_point_sample/tiling.h describes.
#include "op_host/ascend/dispatch.h"
#include "op_host/farthest_point_sample/tiling.h"
#include "op_kernel/farthest_point_sample/launch.h"

namespace geomops {

Plan MakePlan(const SamplingProblem& problem) {
  const Chip chip = ChipFor("farthest point sampling", kSamplingFamilies, {problem.clouds.points.type});
  const SamplingSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    void* const counts = problem.clouds.CountData();
    void* const indices = problem.indices.data;
    LaunchSamplingStart<family>(problem.clouds.points.data, counts, workspace, indices, schedule.start, stream);
    for (uint32_t round = 0; round < schedule.start.rounds; ++round) {
      LaunchSamplingRound<family>(counts, workspace, indices, schedule.Round(round), stream);
    }
  };
  return PlanOn(kSamplingFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace geomops
