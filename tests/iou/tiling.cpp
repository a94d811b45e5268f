#include "op_host/iou/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

View<2> Dense(int64_t rows, int64_t columns) { return {nullptr, ElementType::kFloat32, {rows, columns}, {columns, 1}}; }

IouProblem Pairwise(int64_t m, int64_t n) { return {Dense(m, 4), Dense(n, 4), Dense(m, n), {}, false}; }

IouProblem Aligned(int64_t m) { return {Dense(m, 4), Dense(m, 4), Dense(m, 1), {}, true}; }

void CheckShares(const IouProblem& problem, const Chip& chip) {
  const auto [m, n] = problem.overlap.shape;
  const IouTiling tiling = Tile(problem, chip);
  const harness::Note sizes("m ", m, ", n ", n, ", vectorCores ", chip.vectorCores);
  CHECK(tiling.rows == m && tiling.columns == n);                              // the shape is kept whole
  CHECK(tiling.stripColumns >= 1 && tiling.stripColumns <= kIouStripColumns);  // a strip fits on chip
  CHECK(tiling.cores >= 1 && tiling.cores <= chip.vectorCores);                // the cores exist

  const int64_t strips = (n + tiling.stripColumns - 1) / tiling.stripColumns;
  CHECK(tiling.cores * tiling.rowsPerCore >= strips * m);       // every row has a core
  CHECK((tiling.cores - 1) * tiling.rowsPerCore < strips * m);  // every core has a row
  if (m * n >= 1'000'000) {
    const int64_t fairPairs = m * n / chip.vectorCores;
    // No core has much more than its share.
    CHECK(tiling.rowsPerCore * tiling.stripColumns <= fairPairs + fairPairs / 8);
  }
}

TEST(IouTilingKeepsWideStrides) {
  constexpr int64_t kWide = int64_t{1} << 33;
  IouProblem problem = Pairwise(3, 5);
  problem.boxes.stride = {kWide, 0};
  problem.gtBoxes.stride = {1, kWide + 1};
  problem.overlap.stride = {kWide + 2, 7};
  const IouTiling tiling = Tile(problem, {48});
  CHECK(tiling.boxes == Layout{kWide, 0, ElementType::kFloat32});        // the boxes' strides are kept
  CHECK(tiling.gtBoxes == Layout{1, kWide + 1, ElementType::kFloat32});  // the ground truth's strides are kept
  CHECK(tiling.overlap == Layout{kWide + 2, 7, ElementType::kFloat32});  // the output's strides are kept
}

TEST(IouTilingKeepsCoresOffEachOthersLines) {
  const Chip chip{8, Family::k310P};
  const auto cores = [&](int64_t columns, std::array<int64_t, 2> stride, uintptr_t address) {
    IouProblem problem = Pairwise(10'000, columns);
    problem.overlap.stride = stride;
    problem.overlap.data = reinterpret_cast<void*>(address);
    CHECK_EQ(Tile(problem, {8}).cores, 8);
    return Tile(problem, chip).cores;
  };
  CHECK_EQ(cores(8, {8, 1}, 4), 8);  // rows of a block are copied
  CHECK_EQ(cores(7, {7, 1}, 64), 8);
  CHECK_EQ(cores(7, {7, 1}, 32), 1);
  CHECK_EQ(cores(100, {200, 2}, 64), 8);
  CHECK_EQ(cores(100, {1, 10'000}, 64), 1);
}

TEST(IouTilingSharesOutAllTheWork) {
  // 46,341 squared is the first square past 2^31.
  const std::initializer_list<int64_t> extents{1,    2,    47,   48,   49,     100,     257,           1023,
                                               1024, 1025, 2049, 4096, 46'341, 200'000, kLargestExtent};
  for (const Chip& chip : kChips) {
    for (const int64_t m : extents) {
      CheckShares(Aligned(m), chip);
      for (const int64_t n : extents) CheckShares(Pairwise(m, n), chip);
    }
  }
  CHECK(Tile(Pairwise(10, 10), {48}).cores == 1);  // a small call starts one core
}

}  // namespace
}  // namespace geomops
