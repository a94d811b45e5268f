// IoU on the device: one launch and no workspace.
#include "op_host/ascend/dispatch.h"
#include "op_host/iou/tiling.h"
#include "op_kernel/iou/launch.h"

namespace geomops {

Plan MakePlan(const IouProblem& problem) {
  const Chip chip = ChipFor("IoU", kIouFamilies, {problem.boxes.type});
  const IouTiling tiling = Tile(problem, chip);
  return PlanOn(kIouFamilies, chip, 0, [problem, tiling](auto family, std::byte* /*workspace*/, aclrtStream stream) {
    const auto launch = problem.aligned ? LaunchIouAligned<family> : LaunchIouPairwise<family>;
    launch(problem.boxes.data, problem.gtBoxes.data, problem.overlap.data, tiling, stream);
  });
}

}  // namespace geomops
