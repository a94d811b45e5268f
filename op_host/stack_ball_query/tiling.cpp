#include "op_host/stack_ball_query/tiling.h"

#include <algorithm>

#include "op_host/ascend/tiling.h"

namespace geomops {

// Large groups load the points least often. They shrink only so far that every core gets the same number of them.
// Dealing them in turn spreads the costly centres, which tend to be neighbours, over all cores.
BallQueryTiling Tile(const BallQueryProblem& problem, const Chip& chip) {
  const auto [centers, samples] = problem.indices.shape;
  const int64_t centersPerCore = CeilDiv(centers, chip.vectorCores);
  const int64_t groupCenters = CeilDiv(centersPerCore, CeilDiv(centersPerCore, kBallGroupCenters));

  BallQueryTiling tiling{};
  tiling.points = LayoutOf(problem.points, 1, 0);
  tiling.centers = LayoutOf(problem.centers, 0, 1);
  tiling.pointCounts = LayoutOf(problem.pointCounts, 0);
  tiling.centerCounts = LayoutOf(problem.centerCounts, 0);
  tiling.indices = LayoutOf(problem.indices, 0, 1);
  tiling.pointTotal = problem.points.shape[1];
  tiling.centerTotal = centers;
  tiling.batches = problem.pointCounts.shape[0];
  tiling.samples = static_cast<uint32_t>(samples);
  tiling.groupCenters = static_cast<uint32_t>(groupCenters);
  tiling.cores = static_cast<uint32_t>(std::min<int64_t>(CeilDiv(centers, groupCenters), chip.vectorCores));
  tiling.hollowSquared = problem.hollowSquared;
  tiling.radiusSquared = problem.radiusSquared;
  return tiling;
}

}  // namespace geomops
