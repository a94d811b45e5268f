#include "op_host/rotated_iou/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

View<2> Dense(int64_t rows, int64_t columns) { return {nullptr, ElementType::kFloat32, {rows, columns}, {columns, 1}}; }

RotatedIouTiling Tiled(int64_t m, int64_t n, const Chip& chip, bool aligned = false) {
  return Tile(RotatedIouProblem{Dense(m, 5), Dense(n, 5), Dense(m, aligned ? 1 : n), RotatedMode::kIou, aligned}, chip);
}

void CheckShares(int64_t m, int64_t n, const Chip& chip, bool aligned) {
  const RotatedIouTiling tiling = Tiled(m, n, chip, aligned);
  const harness::Note sizes("m ", m, ", n ", n, ", vectorCores ", chip.vectorCores);
  const int64_t tiles = tiling.bands * tiling.groups;
  CHECK(tiling.cores >= 1 && tiling.cores <= chip.vectorCores);
  CHECK(tiling.cores * tiling.tilesPerCore >= tiles);       // every tile has a core
  CHECK((tiling.cores - 1) * tiling.tilesPerCore < tiles);  // every core has a tile
  CHECK(tiling.groups * (aligned ? kRotatedAlignedPairs : kRotatedGroupBoxes) >= tiling.groupedCount);
  CHECK(tiling.bands <= tiling.bandedCount && (aligned || tiling.bands * kRotatedBandBoxes >= tiling.bandedCount));
}

TEST(RotatedIouTilingSharesOutAllTheWork) {
  const std::initializer_list<int64_t> extents{1, 7, 32, 33, 64, 65, 513, 46'341, kLargestExtent};
  for (const Chip& chip : kChips) {
    for (const int64_t m : extents) {
      CheckShares(m, m, chip, true);
      for (const int64_t n : extents) CheckShares(m, n, chip, false);
    }
  }
}

TEST(RotatedIouPutsTheLongerSetInLanes) {
  CHECK(Tiled(5000, 20, {48}).pairing == Pairing::kSecondInBands);
  CHECK(Tiled(20, 5000, {48}).pairing == Pairing::kFirstInBands);
  CHECK(Tiled(1000, 1000, {48}).pairing == Pairing::kFirstInBands);
}

}  // namespace
}  // namespace geomops
