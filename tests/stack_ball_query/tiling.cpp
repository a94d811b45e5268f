#include "op_host/stack_ball_query/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

// The points are xyz.T of an (N, 3) array.
BallQueryProblem Query(int64_t points, int64_t centers, int64_t samples) {
  const View<1> counts{nullptr, ElementType::kInt64, {2}, {3}};
  return {{nullptr, ElementType::kFloat16, {3, points}, {1, 3}},
          {nullptr, ElementType::kFloat16, {centers, 3}, {3, 1}},
          counts,
          counts,
          {nullptr, ElementType::kInt32, {centers, samples}, {samples, 1}},
          0,
          1};
}

void CheckShares(int64_t centers, const Chip& chip) {
  const BallQueryTiling tiling = Tile(Query(1000, centers, 16), chip);
  const harness::Note sizes("centers ", centers, ", vectorCores ", chip.vectorCores);
  const int64_t group = tiling.groupCenters;
  CHECK(group >= 1 && group <= kBallGroupCenters);               // a group fits on chip
  CHECK(tiling.cores >= 1 && tiling.cores <= chip.vectorCores);  // the cores exist
  CHECK((tiling.cores - 1) * group < centers);                   // every core has a centre

  const int64_t rounds = (centers - 1) / (tiling.cores * group) + 1;
  const int64_t fairCenters = (centers - 1) / chip.vectorCores + 1;
  CHECK(rounds * group <= fairCenters + fairCenters / 32);  // no core has much more than its share
  CHECK(rounds == 1 || group > kBallGroupCenters / 2);      // the points are not loaded for small groups
}

TEST(BallQueryTilingKeepsTheLargestExtents) {
  const BallQueryTiling tiling = Tile(Query(kLargestExtent, kLargestExtent, kLargestExtent), {48});
  CHECK(tiling.pointTotal == kLargestExtent && tiling.centerTotal == kLargestExtent);  // the totals are kept whole
  CHECK(tiling.samples == kLargestExtent && tiling.batches == 2);           // the samples and batches are kept whole
  CHECK(tiling.points == Layout{3, 1, ElementType::kFloat16});              // each point is a row
  CHECK(tiling.pointCounts == Layout{3, 1, ElementType::kInt64});           // the counts keep their stride and type
  CHECK(tiling.indices == Layout{kLargestExtent, 1, ElementType::kInt32});  // the output keeps its strides
}

TEST(BallQueryTilingSharesOutAllTheWork) {
  for (const Chip& chip : kChips) {
    for (int64_t centers = 1; centers <= 20'000; ++centers) CheckShares(centers, chip);
    CheckShares(kLargestExtent, chip);
  }
}

}  // namespace
}  // namespace geomops
