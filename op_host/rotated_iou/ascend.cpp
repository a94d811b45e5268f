// Rotated IoU on the device: one launch each way, and no workspace.
#include "op_host/ascend/dispatch.h"
#include "op_host/rotated_iou/tiling.h"
#include "op_kernel/rotated_iou/launch.h"

namespace geomops {

Plan MakePlan(const RotatedIouProblem& problem) {
  const Chip chip = ChipFor("rotated IoU", kRotatedIouFamilies, {problem.first.type});
  const RotatedIouTiling tiling = Tile(problem, chip);
  return PlanOn(kRotatedIouFamilies, chip, 0, [problem, tiling](auto family, std::byte*, aclrtStream stream) {
    const bool swapped = tiling.pairing == Pairing::kSecondInBands;
    LaunchRotatedIou<family>((swapped ? problem.second : problem.first).data,
                             (swapped ? problem.first : problem.second).data, problem.overlap.data, tiling, stream);
  });
}

Plan MakePlan(const RotatedGradientProblem& problem) {
  const Chip chip = ChipFor("rotated IoU", kRotatedIouFamilies, {problem.forward.first.type});
  const RotatedGradientTiling tiling = Tile(problem, chip);
  return PlanOn(kRotatedIouFamilies, chip, 0, [problem, tiling](auto family, std::byte*, aclrtStream stream) {
    const auto& [forward, incoming, gradients] = problem;
    LaunchRotatedGradient<family>(forward.first.data, forward.second.data, forward.overlap.data, incoming.data,
                                  gradients[0].data, gradients[1].data, tiling, stream);
  });
}

}  // namespace geomops
