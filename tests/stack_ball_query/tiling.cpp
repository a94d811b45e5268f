#include "op_host/stack_ball_query/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

// The points are xyz.T of an (N, 3) array.
BallQueryProblem Query(int64_t points, int64_t centers, int64_t batches) {
  const View<1> counts{nullptr, ElementType::kInt64, {batches}, {3}};
  return {{nullptr, ElementType::kFloat16, {3, points}, {1, 3}},
          {nullptr, ElementType::kFloat16, {centers, 3}, {3, 1}},
          counts,
          counts,
          {nullptr, ElementType::kInt32, {centers, kLargestExtent}, {kLargestExtent, 1}},
          0,
          1,
          1};
}

void CheckShares(int64_t points, int64_t centers, int64_t batches, const Chip& chip) {
  const auto [prepare, search, direct, workspaceBytes] = Tile(Query(points, centers, batches), chip);
  const harness::Note sizes("points ", points, ", centers ", centers, ", batches ", batches, ", vectorCores ",
                            chip.vectorCores);
  for (const uint32_t cores : {prepare.cores, search.cores}) CHECK(cores >= 1 && cores <= chip.vectorCores);
  if (direct) CHECK(direct->search.cores >= 1 && direct->search.cores <= search.cores && direct->fewestGroups >= 1);
  const int64_t items = centers + prepare.weights * batches;
  CHECK(prepare.cores * prepare.pointShare >= points && prepare.cores * prepare.centerShare >= items);
  CHECK(prepare.pointShare % 8 == 0);  // no two cores write one block

  const int64_t group = prepare.groupCenters;
  CHECK(group >= 1 && group <= kMostGroupCenters && group <= prepare.workspace.groupPitch);
  CHECK(prepare.tileGroups >= 1 && prepare.tileGroups * group <= kSortedCenters);
  CHECK(prepare.tileGroups == 1 || group % 8 == 0);  // every part that is sorted starts on a block
  const int64_t groups = std::min(CeilDiv(items, group) + batches, items);
  CHECK(prepare.workspace.groups + groups * 16 * prepare.workspace.groupPitch <= static_cast<int64_t>(workspaceBytes));
  CHECK(workspaceBytes <= static_cast<uint64_t>(12 * points + 224 * centers + 4096));
}

TEST(BallQueryTilingKeepsTheLargestExtents) {
  const BallQuerySchedule schedule = Tile(Query(kLargestExtent, kLargestExtent, 2), {48});
  const Stacks& stacks = schedule.prepare.stacks;
  CHECK(stacks.points.end == kLargestExtent && stacks.centers.end == kLargestExtent && stacks.points.clouds == 2);
  CHECK(schedule.search.samples == kLargestExtent);
  CHECK(schedule.workspaceBytes >= (12 + 16) * static_cast<uint64_t>(kLargestExtent));
  CHECK(stacks.points.rows == Layout{3, 1, ElementType::kFloat16});  // each point is a row
  CHECK(stacks.points.counts == Layout{3, 1, ElementType::kInt64});  // the counts keep their stride and type
  CHECK(schedule.search.indices == Layout{kLargestExtent, 1, ElementType::kInt32});  // the output keeps its strides
}

TEST(BallQueryTilingKeepsCoresOffEachOthersLines) {
  BallQueryProblem problem = Query(1000, 4096, 1);
  for (const auto& [samples, cores] : {std::pair{7, 1}, {8, 8}, {64, 8}, {71, 1}, {72, 8}}) {
    problem.indices.shape[1] = problem.indices.stride[0] = samples;
    CHECK_EQ(Tile(problem, {8, Family::k310P}).search.cores, cores);
    CHECK_EQ(TilePlainly(problem, {32, Family::k910A}).cores, 32);
  }
  problem.indices.stride = {1, 4096};
  CHECK_EQ(TilePlainly(problem, {32, Family::k910A}).cores, 1);
}

TEST(BallQueryTilingSharesOutAllTheWork) {
  for (const Chip& chip : kChips) {
    for (const int64_t batches : {int64_t{0}, int64_t{1}, int64_t{3}, int64_t{300}, kLargestExtent}) {
      for (int64_t centers = 1; centers <= 5000; ++centers) CheckShares(centers % 7 * 25'001, centers, batches, chip);
      CheckShares(kLargestExtent, kLargestExtent, batches, chip);
    }
  }
}

}  // namespace
}  // namespace geomops
