#include "op_host/stack_ball_query/tiling.h"

#include <algorithm>
#include <cmath>

#include "op_host/lib/clouds/groups.h"

namespace geomops {
namespace {

Clouds PointsOf(const BallQueryProblem& problem) { return {Batched(Transposed(problem.points)), problem.pointCounts}; }
Clouds CentersOf(const BallQueryProblem& problem) { return {Batched(problem.centers), problem.centerCounts}; }

// Where few centres share a cloud, or all pairs are few, copying the points costs more than compact groups save.
std::optional<DirectBallTiling> TileDirectly(const BallQueryProblem& problem, const Chip& chip, BallSearchTiling search,
                                             int64_t compactGroups) {
  // Times, as the number of points that a compact group passes over meanwhile.
  constexpr double kDirectPoint = 4;
  constexpr double kCopiedPoint = 4;
  constexpr double kLaunch = 40'000;
  constexpr double kCoreStart = 600;
  constexpr double kCenter = 900;
  constexpr double kPair = 1.0 / 3;

  const int64_t centers = problem.centers.shape[0];
  const int64_t batches = std::max<int64_t>(problem.pointCounts.shape[0], 1);
  const int64_t perBatch = CeilDiv(centers, batches);
  const auto cloud = static_cast<double>(problem.points.shape[1]) / static_cast<double>(batches);
  const double tests = static_cast<double>(centers) * (kCenter + cloud * kPair);  // if no point is ruled out
  const auto useful = static_cast<int64_t>(std::sqrt(tests / kCoreStart));
  const int64_t cores = std::clamp<int64_t>(std::max(useful, batches), 1, search.cores);
  const int64_t groups = std::max(cores / batches, CeilDiv(perBatch, kMostGroupCenters));

  const auto onEach = [&](int64_t passes) { return cloud * static_cast<double>(CeilDiv(passes, search.cores)); };
  const double copying = kLaunch + kCopiedPoint * static_cast<double>(problem.points.shape[1]) / chip.vectorCores;
  const bool sparse = perBatch <= 3 * int64_t{kMostGroupCenters} || tests <= kLaunch * search.cores;
  if (!sparse || kDirectPoint * onEach(batches * groups) > copying + onEach(compactGroups)) return {};

  search.cores = Narrow(std::min(cores, batches * groups));
  const auto cellsPerUnit = static_cast<float>(std::min(0.5 / problem.reach, 0x1p60));
  return DirectBallTiling{search,
                          {SetOf(PointsOf(problem)), SetOf(CentersOf(problem))},
                          Narrow(std::max<int64_t>(cores / batches, 1)),
                          cellsPerUnit};
}

}  // namespace

BallQuerySchedule Tile(const BallQueryProblem& problem, const Chip& chip) {
  const int64_t samples = problem.indices.shape[1];
  const auto [prepare, mostGroups, workspaceBytes] =
      PlanGroups(PointsOf(problem), CentersOf(problem), chip, Weights::kWherePaying);
  BallSearchTiling search{};
  search.indices = LayoutOf(problem.indices, 0, 1);
  search.samples = static_cast<uint32_t>(samples);
  search.hollowSquared = Operand(chip, static_cast<float>(problem.hollowSquared));
  search.radiusSquared = Operand(chip, static_cast<float>(problem.radiusSquared));
  search.reach = static_cast<float>(problem.reach);
  const int64_t lastPiece = (samples - 1) % kBallRowPiece + 1;
  search.cores = static_cast<uint32_t>(std::min<int64_t>(mostGroups, StoringCores(chip, problem.indices, lastPiece)));
  return {prepare, search, TileDirectly(problem, chip, search, mostGroups), static_cast<uint64_t>(workspaceBytes)};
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
