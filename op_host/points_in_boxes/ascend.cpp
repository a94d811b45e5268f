// Points in boxes on the device: one launch, and no workspace.
#include "op_host/ascend/dispatch.h"
#include "op_host/points_in_boxes/tiling.h"
#include "op_kernel/points_in_boxes/launch.h"

namespace geomops {

Plan MakePlan(const PointsInBoxesProblem& problem) {
  const Chip chip = ChipFor("points in boxes", kInBoxesFamilies, {problem.points.type});
  const auto run = [problem, tiling = Tile(problem, chip)](auto family, std::byte* /*workspace*/, aclrtStream stream) {
    const auto launch = problem.WantsAll() ? LaunchInAllBoxes<family> : LaunchInFirstBox<family>;
    launch(problem.points.data, problem.boxes.data, problem.out.data, tiling, stream);
  };
  return PlanOn(kInBoxesFamilies, chip, 0, run);
}

}  // namespace geomops
