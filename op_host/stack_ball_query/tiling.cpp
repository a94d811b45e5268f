#include "op_host/stack_ball_query/tiling.h"

#include <algorithm>

#include "op_host/lib/clouds/groups.h"

namespace geomops {
namespace {

Clouds PointsOf(const BallQueryProblem& problem) { return {Batched(Transposed(problem.points)), problem.pointCounts}; }
Clouds CentersOf(const BallQueryProblem& problem) { return {Batched(problem.centers), problem.centerCounts}; }

}  // namespace

BallQuerySchedule Tile(const BallQueryProblem& problem, const Chip& chip) {
  const int64_t samples = problem.indices.shape[1];
  const auto [prepare, mostGroups, workspaceBytes] = PlanGroups(PointsOf(problem), CentersOf(problem), chip);
  BallSearchTiling search{};
  search.workspace = prepare.workspace;
  search.indices = LayoutOf(problem.indices, 0, 1);
  search.samples = static_cast<uint32_t>(samples);
  search.hollowSquared = Operand(chip, static_cast<float>(problem.hollowSquared));
  search.radiusSquared = Operand(chip, static_cast<float>(problem.radiusSquared));
  search.reach = static_cast<float>(problem.reach);
  const int64_t lastPiece = (samples - 1) % kBallRowPiece + 1;
  search.cores = static_cast<uint32_t>(std::min<int64_t>(mostGroups, StoringCores(chip, problem.indices, lastPiece)));
  return {prepare, search, static_cast<uint64_t>(workspaceBytes)};
}

PlainBallTiling TilePlainly(const BallQueryProblem& problem, const Chip& chip) {
  const auto [centers, samples] = problem.indices.shape;
  const uint32_t cores = StoringCores(chip, problem.indices, /*shortestRun=*/1, /*byLineRows=*/true);
  PlainBallTiling tiling{};
  tiling.stacks = {SetOf(PointsOf(problem)), SetOf(CentersOf(problem))};
  tiling.indices = LayoutOf(problem.indices, 0, 1);
  tiling.centerShare = RoundUp(CeilDiv(centers, cores), kLineRows);
  tiling.samples = static_cast<uint32_t>(samples);
  tiling.hollowSquared = static_cast<float>(problem.hollowSquared);
  tiling.radiusSquared = Operand(chip, static_cast<float>(problem.radiusSquared));
  tiling.cores = static_cast<uint32_t>(CeilDiv(centers, tiling.centerShare));
  return tiling;
}

}  // namespace geomops
