#include "op_host/nearest_neighbors/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

View<3> Rows(ElementType type, int64_t clouds, int64_t rows, int64_t columns) {
  return {nullptr, type, {clouds, rows, columns}, {rows * columns, columns, 1}};
}

NeighborProblem Search(int64_t clouds, int64_t points, int64_t centers, int64_t k) {
  return {{Rows(ElementType::kFloat32, clouds, points, 3), {}},
          {Rows(ElementType::kFloat32, clouds, centers, 3), {}},
          Rows(ElementType::kFloat32, clouds, centers, k),
          Rows(ElementType::kInt32, clouds, centers, k),
          false};
}

TEST(NeighborListsFitOnChip) {
  for (const Chip& chip : kChips) {
    for (int64_t k = 1; k <= kMostNeighbors; ++k) {
      const auto [prepare, search, emit, workspaceBytes] = Tile(Search(2, 5000, kMostCloudPoints / 2, k), chip);
      CHECK(search.found.pitch >= k && prepare.groupCenters * search.found.pitch <= kGroupNeighbors);
      CHECK(emit.cores <= chip.vectorCores && emit.cores * emit.rowShare >= kMostCloudPoints);
      CHECK(workspaceBytes >= static_cast<uint64_t>(8 * k * kMostCloudPoints));
    }
  }
}

TEST(ThePointsOfDenseCloudsHaveNumbersOf32Bits) {
  const int64_t size = 9;  // which wastes the most
  for (const auto& [clouds, points] : {std::pair{kMostClouds, int64_t{1}}, {kMostCloudPoints / size, size}}) {
    CHECK(Tile(Search(clouds, points, 1, 1), {48}).prepare.stacks.points.end <= UINT32_MAX);
  }
}

TEST(NeighborsKeepCoresOffEachOthersLines) {
  NeighborProblem problem = Search(2, 100, 1024, 3);
  CHECK_EQ(Tile(problem, {8, Family::k310P}).emit.cores, 8U);
  ++problem.indices.stride[0];
  CHECK_EQ(Tile(problem, {8, Family::k310P}).emit.cores, 1U);
}

}  // namespace
}  // namespace geomops
