#include "op_host/roi_align/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

View<4> Images(int64_t count, int64_t channels, int64_t side, bool last) {
  const int64_t area = side * side;
  View<4> view{nullptr, ElementType::kFloat32, {count, channels, side, side}, {channels * area, area, side, 1}};
  if (last) view.stride = {channels * area, 1, side * channels, channels};
  return view;
}

RoiAlignProblem Pooling(int64_t regions, int64_t channels, int64_t side, bool last, bool backward) {
  return {{{Images(2, channels, side, last), 1}},
          {nullptr, ElementType::kFloat32, {regions, 5}, {5, 1}},
          std::nullopt,
          Images(regions, channels, 7, last),
          {7, 7, 0, true, false},
          backward};
}

TEST(RoiAlignTilingCoversAllChannelsAndTiles) {
  for (const Chip& chip : kChips) {
    for (int64_t channels = 1; channels <= 1 << 24; channels = channels < 1100 ? channels + 1 : 2 * channels - 1) {
      const harness::Note sizes("channels ", channels, ", vectorCores ", chip.vectorCores);
      const RoiTiling tiling = Tile(Pooling(kLargestExtent, channels, 4097, false, true), chip).tiling;
      CHECK(tiling.lanes % 8 == 0 && tiling.lanes <= kRoiMostLanes && tiling.channels >= channels);
      CHECK_EQ(CeilDiv(tiling.channels, tiling.lanes), tiling.chunks);
      CHECK(tiling.tileSide * tiling.tileSide * tiling.lanes <= kRoiTileFloats);
      const int64_t across = CeilDiv(4097, tiling.tileSide);
      CHECK(tiling.tasks == 2 * across * across * tiling.chunks && tiling.cores == chip.vectorCores);
    }
  }
}

TEST(RoiAlignSharesSmallMapsAmongTheCores) {
  for (const int64_t channels : {1, 256}) CHECK_EQ(Tile(Pooling(100, channels, 13, true, true), {48}).tiling.cores, 48);
}

TEST(RoiAlignCopiesNothingThatLiesAsTheKernelsWantIt) {
  const Chip chip{48};
  CHECK_EQ(Tile(Pooling(1000, 256, 200, true, false), chip).workspace.Bytes(), 0);
  CHECK_EQ(Tile(Pooling(1024, 256, 200, true, true), chip).workspace.Bytes(), 16 * 1024);
  CHECK_EQ(Tile(Pooling(1000, 256, 200, false, false), chip).workspace.Bytes(), 1024 * (2 * 200 * 200 + 1000 * 49));
  CHECK(!Tile(Pooling(64, 1, 801, false, false), chip).operands[0].copyOffset);
}

}  // namespace
}  // namespace geomops
