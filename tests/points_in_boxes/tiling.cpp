#include "op_host/points_in_boxes/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

PointsInBoxesProblem Search(int64_t clouds, int64_t points, int64_t boxes, ElementType outType) {
  const int64_t columns = outType == ElementType::kBool ? boxes : 1;
  return {{nullptr, ElementType::kFloat16, {clouds, points, 3}, {0, 4, 1}},
          {nullptr, ElementType::kFloat16, {clouds, boxes, 7}, {0, 8, 1}},
          {nullptr, outType, {clouds, points, columns}, {points * columns, columns, 1}},
          0};
}

TEST(InBoxesTilingSharesOutAllTheWork) {
  for (const Chip& chip : kChips) {
    for (const int64_t clouds : {int64_t{1}, int64_t{3}, int64_t{100}, kLargestExtent}) {
      for (int64_t points = 1; points <= kLargestExtent; points = points < 3000 ? points + 1 : 2 * points + 1) {
        const InBoxesTiling tiling = Tile(Search(clouds, points, kLargestExtent, ElementType::kInt32), chip);
        const harness::Note sizes("clouds ", clouds, ", points ", points, ", vectorCores ", chip.vectorCores);
        CHECK(tiling.cores >= 1 && tiling.cores <= chip.vectorCores && tiling.boxCount == kLargestExtent);
        CHECK(tiling.cloudTiles <= points && CeilDiv(points, tiling.cloudTiles) <= kInBoxesTile);
        CHECK(tiling.tiles == clouds * tiling.cloudTiles && CeilDiv(tiling.tiles, tiling.coreTiles) == tiling.cores);
      }
    }
  }
}

TEST(InBoxesTilingKeepsThe310PsCoresForDenseOutputs) {
  const Chip chip{8, Family::k310P};
  for (const int64_t boxes : {1, 7, 64, 65, 513}) {
    for (const ElementType type : {ElementType::kInt32, ElementType::kBool}) {
      PointsInBoxesProblem problem = Search(1, 4097, boxes, type);
      CHECK_EQ(Tile(problem, chip).cores, 8);
      problem.out.stride = {0, 2 * boxes, 2};
      CHECK_EQ(Tile(problem, chip).cores, 1);
    }
  }
}

}  // namespace
}  // namespace geomops
