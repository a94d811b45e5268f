// RoIAlign on the device: inputs are copied into the kernels' layout where need be, and outputs out of it.
#include "op_host/ascend/dispatch.h"
#include "op_host/lib/relayout/tiling.h"
#include "op_host/roi_align/tiling.h"
#include "op_kernel/lib/relayout/launch.h"
#include "op_kernel/roi_align/launch.h"

namespace geomops {
namespace {

static_assert(roi::kMostMaps <= kRelayoutMostCopies);

template <Family kFamily>
void Run(const RoiAlignProblem& problem, const RoiAlignLayout& layout, const Chip& chip, std::byte* workspace,
         aclrtStream stream) {
  RoiTiling tiling = layout.tiling;
  std::vector<Relayout> before;
  std::vector<Relayout> after;
  for (int32_t index = 0; index <= tiling.mapCount; ++index) {
    auto [given, used, isOutput, copyOffset] = layout.operands[index];
    if (copyOffset) {
      used.data = workspace + *copyOffset;
      isOutput ? after.push_back({used, given}) : before.push_back({given, used});
    }
    (index < tiling.mapCount ? tiling.maps[index].pixels : tiling.bins).address =
        reinterpret_cast<uintptr_t>(used.data);
  }

  if (!before.empty()) LaunchRelayout<kFamily>(TileRelayouts(before, chip), stream);
  void* const levels = problem.levels ? problem.levels->data : nullptr;
  if (problem.backward) {
    LaunchRoiAlignBackward<kFamily>(problem.rois.data, levels, workspace + layout.boundsOffset, tiling, stream);
  } else {
    LaunchRoiAlign<kFamily>(problem.rois.data, levels, tiling, stream);
  }
  if (!after.empty()) LaunchRelayout<kFamily>(TileRelayouts(after, chip), stream);
}

}  // namespace

Plan MakePlan(const RoiAlignProblem& problem) {
  const Chip chip = ChipFor("RoIAlign", kRoiAlignFamilies, {problem.bins.type});
  const RoiAlignLayout layout = Tile(problem, chip);
  const auto run = [problem, layout, chip](auto family, std::byte* workspace, aclrtStream stream) {
    Run<family>(problem, layout, chip, workspace, stream);
  };
  return PlanOn(kRoiAlignFamilies, chip, layout.workspace.Bytes(), run);
}

}  // namespace geomops
