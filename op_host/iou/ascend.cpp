// IoU on the device: one launch and no workspace.
#include "op_host/iou/tiling.h"
#include "op_kernel/iou/launch.h"

namespace geomops {

Plan MakePlan(const IouProblem& problem) {
  const IouTiling tiling = Tile(problem, QueryChip());
  return {0, [problem, tiling](std::byte* /*workspace*/, aclrtStream stream) {
            const auto launch = problem.aligned ? LaunchIouAligned : LaunchIouPairwise;
            launch(problem.boxes.data, problem.gtBoxes.data, problem.overlap.data, tiling, stream);
          }};
}

}  // namespace geomops
