// Nearest neighbours on the device: the three launches that op_kernel/nearest_neighbors/tiling.h describes.
#include "op_host/ascend/dispatch.h"
#include "op_host/nearest_neighbors/tiling.h"
#include "op_kernel/nearest_neighbors/launch.h"

namespace geomops {

Plan MakePlan(const NeighborProblem& problem) {
  const Chip chip = ChipFor("the search for neighbours", kNeighborFamilies, {problem.points.points.type});
  const NeighborSchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    LaunchPrepareGroups<family>(problem.points.points.data, problem.centers.points.data, problem.points.CountData(),
                                problem.centers.CountData(), workspace, schedule.prepare, stream);
    LaunchNeighborSearch<family>(workspace, schedule.search, stream);
    LaunchNeighborEmit<family>(workspace, problem.distances.data, problem.indices.data, schedule.emit, stream);
  };
  return PlanOn(kNeighborFamilies, chip, schedule.workspaceBytes, run);
}

}  // namespace geomops
