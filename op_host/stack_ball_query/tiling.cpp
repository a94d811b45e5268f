#include "op_host/stack_ball_query/tiling.h"

#include <algorithm>

#include "op_host/ascend/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kWordBytes = 4;
constexpr int64_t kBlockWords = 8;
constexpr int64_t kLineWords = 128;  // global memory moves in lines of 512 bytes
constexpr int64_t kLeastPointShare = 512;
constexpr int64_t kGroupStartPoints = 8192;  // starting a group takes about as long as reading so many points
constexpr int64_t kSmallestCloud = 512;      // keeps a group, and its room in the workspace, near the size of a batch

// A batch's groups each read all its points, and each centre tests its group's part of them. The sum is least where the
// size is about the root of the batch's centres; more, if the batch is so small that starting a group counts.
// Groups differ much in cost, so each core should get one or two. Sorting moves whole blocks: below 8, the size is 1.
uint32_t GroupCenters(int64_t points, int64_t centers, int64_t batches, const Chip& chip) {
  if (centers <= chip.vectorCores) return 1;
  batches = std::max<int64_t>(batches, 1);
  const int64_t cloud = std::max(points / batches, kSmallestCloud);
  const int64_t bestSquared = centers / batches * (cloud + kGroupStartPoints) / cloud;
  int64_t size = kBallGroupCenters;
  while (size > kBlockWords && (size * size > bestSquared || size * chip.vectorCores > centers)) size /= 2;
  return static_cast<uint32_t>(size);
}

Stacks StacksOf(const BallQueryProblem& problem) {
  return {LayoutOf(problem.pointCounts, 0), LayoutOf(problem.centerCounts, 0), problem.pointCounts.shape[0],
          problem.points.shape[1], problem.centers.shape[0]};
}

}  // namespace

BallQuerySchedule Tile(const BallQueryProblem& problem, const Chip& chip) {
  const auto [centers, samples] = problem.indices.shape;
  const int64_t points = problem.points.shape[1];
  const int64_t batches = problem.pointCounts.shape[0];
  const uint32_t groupCenters = GroupCenters(points, centers, batches, chip);
  // Each batch may end in a short group, and so may the centres that the counts leave over.
  const int64_t mostGroups = std::min(CeilDiv(centers, groupCenters) + batches, centers);

  BallWorkspace at{};
  at.pointPitch = RoundUp(points, kLineWords);
  at.groupPitch = RoundUp(groupCenters, uint32_t{kBlockWords});
  at.groupTotal = 3 * at.pointPitch * kWordBytes;
  at.groupTable = at.groupTotal + kBlockWords * kWordBytes;
  at.groups = at.groupTable + mostGroups * kBlockWords * kWordBytes;

  BallQuerySchedule schedule{};
  schedule.workspaceBytes = at.groups + mostGroups * 4 * at.groupPitch * kWordBytes;

  BallPrepareTiling& prepare = schedule.prepare;
  prepare.stacks = StacksOf(problem);
  prepare.workspace = at;
  prepare.points = LayoutOf(problem.points, 1, 0);
  prepare.centers = LayoutOf(problem.centers, 0, 1);
  prepare.pointShare = std::max(RoundUp(CeilDiv(points, chip.vectorCores), kLineWords), kLeastPointShare);
  prepare.centerShare = groupCenters;  // a power of two of groups is most often a single branch of the tree
  while (prepare.centerShare * chip.vectorCores < centers) prepare.centerShare *= 2;
  prepare.groupCenters = groupCenters;
  prepare.windowGroups = groupCenters == 1 ? 1 : SortCapacity(chip.family, kBallWindowCenters) / groupCenters;
  prepare.cores =
      static_cast<uint32_t>(std::max(CeilDiv(points, prepare.pointShare), CeilDiv(centers, prepare.centerShare)));

  BallSearchTiling& search = schedule.search;
  search.workspace = at;
  search.indices = LayoutOf(problem.indices, 0, 1);
  search.samples = static_cast<uint32_t>(samples);
  search.hollowSquared = Operand(chip, problem.hollowSquared);
  search.radiusSquared = Operand(chip, problem.radiusSquared);
  search.reach = problem.reach;
  const int64_t lastPiece = (samples - 1) % kBallRowPiece + 1;
  search.cores = static_cast<uint32_t>(std::min<int64_t>(mostGroups, StoringCores(chip, problem.indices, lastPiece)));
  return schedule;
}

PlainBallTiling TilePlainly(const BallQueryProblem& problem, const Chip& chip) {
  const auto [centers, samples] = problem.indices.shape;
  const uint32_t cores = StoringCores(chip, problem.indices, /*shortestRun=*/1, /*byLineRows=*/true);
  PlainBallTiling tiling{};
  tiling.stacks = StacksOf(problem);
  tiling.points = LayoutOf(problem.points, 1, 0);
  tiling.centers = LayoutOf(problem.centers, 0, 1);
  tiling.indices = LayoutOf(problem.indices, 0, 1);
  tiling.centerShare = RoundUp(CeilDiv(centers, cores), kLineRows);
  tiling.samples = static_cast<uint32_t>(samples);
  tiling.hollowSquared = problem.hollowSquared;
  tiling.radiusSquared = Operand(chip, problem.radiusSquared);
  tiling.cores = static_cast<uint32_t>(CeilDiv(centers, tiling.centerShare));
  return tiling;
}

}  // namespace geomops
