#include "op_host/points_in_boxes/tiling.h"

#include <algorithm>

#include "op_host/lib/formula/recorder.h"
#include "op_host/lib/once.h"
#include "op_host/lib/tiling.h"
#include "op_host/points_in_boxes/fields.h"

namespace geomops {
namespace {

constexpr int64_t kFewestTilePoints = 32;  // with fewer, a pass is mostly waiting

// The margin is its first number.
InBoxesProgram RecordFields() {
  Recorder recorder(/*parameters=*/1);
  const auto column = [&](uint32_t index) { return recorder.Input(index); };
  const auto fields = lanewise::SolidBoxFields<Recorded>(column, Parameter{0});
  InBoxesProgram program{};
  recorder.Finish({fields.begin(), fields.end()}, kInBoxesPool, program);
  return program;
}

CloudLayout CloudLayoutOf(const View<3>& view) { return {view.stride[0], LayoutOf(view, 1, 2)}; }

// The kernels cut nothing into pieces of less than half a band or a group. Neither does the tiling.
uint32_t MostCores(const PointsInBoxesProblem& problem, bool wholeRows, const Chip& chip) {
  const auto [data, type, shape, stride] = problem.out;
  const int64_t rows = std::min({shape[1], kFewestTilePoints, int64_t{kInBoxesBand / 2}});
  if (!problem.WantsAll()) return StoringCores(chip, {data, type, {shape[0], shape[1]}, {stride[0], stride[1]}}, rows);
  const int64_t shortestRun = wholeRows ? rows * shape[2] : std::min<int64_t>(shape[2], kInBoxesGroup / 2);
  return StoringCores(chip, {data, type, {shape[1], shape[2]}, {stride[1], stride[2]}}, shortestRun);
}

}  // namespace

InBoxesTiling Tile(const PointsInBoxesProblem& problem, const Chip& chip) {
  const int64_t clouds = problem.points.shape[0];
  InBoxesTiling tiling{};
  tiling.points = CloudLayoutOf(problem.points);
  tiling.boxes = CloudLayoutOf(problem.boxes);
  tiling.out = CloudLayoutOf(problem.out);
  tiling.pointCount = problem.points.shape[1];
  tiling.boxCount = problem.boxes.shape[1];
  tiling.wholeRows = tiling.boxCount <= kInBoxesGroup && tiling.out.matrix.rowStride == tiling.boxCount &&
                     tiling.out.matrix.columnStride == 1;
  tiling.fields = Once([] { return RecordFields(); });
  tiling.fields.numbers[0] = static_cast<float>(problem.margin);

  // More tiles than the fewest that fit, if that gives every core as many.
  const int64_t cores = MostCores(problem, tiling.wholeRows, chip);
  const int64_t fewest = CeilDiv(tiling.pointCount, kInBoxesTile);
  const int64_t even = RoundUp(clouds * fewest, cores) / clouds;
  tiling.cloudTiles = std::max(fewest, std::min(even, tiling.pointCount / kFewestTilePoints));
  tiling.tiles = clouds * tiling.cloudTiles;
  tiling.coreTiles = CeilDiv(tiling.tiles, cores);
  tiling.cores = static_cast<uint32_t>(CeilDiv(tiling.tiles, tiling.coreTiles));
  return tiling;
}

}  // namespace geomops
