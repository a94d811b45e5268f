// IoU on the device: one launch and no workspace.
#include "op_host/ascend/dispatch.h"
#include "op_host/iou/tiling.h"
#include "op_kernel/iou/launch.h"

namespace geomops {

Plan MakePlan(const IouProblem& problem) {
  const Chip chip = ChipFor("IoU", kIouFamilies, {problem.boxes.type});
  void* const boxes = problem.boxes.data;
  void* const gtBoxes = problem.gtBoxes.data;
  void* const overlap = problem.overlap.data;
  if (!IsPenalized(problem.formula.mode)) {
    const IouTiling tiling = Tile(problem, chip);
    return PlanOn(kIouFamilies, chip, 0, [=, aligned = problem.aligned](auto family, std::byte*, aclrtStream stream) {
      (aligned ? LaunchIouAligned<family> : LaunchIouPairwise<family>)(boxes, gtBoxes, overlap, tiling, stream);
    });
  }
  if (problem.aligned) {
    const AlignedProgramTiling tiling = TileAlignedProgram(problem, chip);
    return PlanOn(kIouFamilies, chip, 0, [=](auto family, std::byte*, aclrtStream stream) {
      LaunchIouPenalizedAligned<family>(boxes, gtBoxes, overlap, overlap, overlap, tiling, stream);
    });
  }
  const PairwiseProgramTiling tiling = TilePairwiseProgram(problem, chip);
  return PlanOn(kIouFamilies, chip, 0, [=](auto family, std::byte*, aclrtStream stream) {
    LaunchIouPenalizedPairwise<family>(boxes, gtBoxes, overlap, tiling, stream);
  });
}

Plan MakePlan(const IouGradientProblem& problem) {
  const Chip chip = ChipFor("IoU", kIouFamilies, {problem.forward.boxes.type});
  const AlignedProgramTiling tiling = TileAlignedProgram(problem, chip);
  return PlanOn(kIouFamilies, chip, 0, [problem, tiling](auto family, std::byte*, aclrtStream stream) {
    const auto& [forward, gradients] = problem;
    // The results are the gradients that are wanted, in order.
    void* const last = gradients[gradients[1].shape[0] > 0 ? 1 : 0].data;
    void* const first = gradients[0].shape[0] > 0 ? gradients[0].data : last;
    LaunchIouPenalizedAligned<family>(forward.boxes.data, forward.gtBoxes.data, forward.overlap.data, first, last,
                                      tiling, stream);
  });
}

}  // namespace geomops
