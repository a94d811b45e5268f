#include "op_host/nearest_neighbors/tiling.h"

#include <algorithm>

#include "op_host/lib/clouds/groups.h"

namespace geomops {
namespace {

bool RowsAreEvenlySpaced(const View<3>& output) {
  return output.shape[0] == 1 || output.stride[0] == output.shape[1] * output.stride[1];
}

uint32_t EmittingCores(const Chip& chip, const View<3>& output) {
  const View<2> rows{
      output.data, output.type, {output.shape[1], output.shape[2]}, {output.stride[1], output.stride[2]}};
  return StoringCores(chip, rows, output.shape[2], /*byLineRows=*/RowsAreEvenlySpaced(output));
}

NeighborEmitTiling TileEmit(const NeighborProblem& problem, const Chip& chip, const FoundNeighbors& found) {
  NeighborEmitTiling emit{};
  emit.found = found;
  emit.distances = {LayoutOf(problem.distances, 1, 2), problem.distances.stride[0]};
  emit.indices = {LayoutOf(problem.indices, 1, 2), problem.indices.stride[0]};
  emit.rows = problem.centers.Points();
  const bool even = RowsAreEvenlySpaced(problem.distances) && RowsAreEvenlySpaced(problem.indices);
  emit.cloudRows = even ? emit.rows : problem.indices.shape[1];
  const uint32_t cores = std::min(EmittingCores(chip, problem.distances), EmittingCores(chip, problem.indices));
  emit.rowShare = RoundUp(CeilDiv(emit.rows, cores), kLineRows);
  emit.squared = problem.squared;
  emit.cores = static_cast<uint32_t>(CeilDiv(emit.rows, emit.rowShare));
  return emit;
}

}  // namespace

NeighborSchedule Tile(const NeighborProblem& problem, const Chip& chip) {
  const auto k = static_cast<uint32_t>(problem.indices.shape[2]);
  const uint32_t pitch = RoundUp(k, 8);
  const GroupSchedule groups =
      PlanGroups(problem.points, problem.centers, chip, Weights::kNone, kGroupNeighbors / pitch);
  const int64_t matrixBytes = problem.centers.Points() * pitch * BytesOf(ElementType::kFloat32);
  const FoundNeighbors found{groups.workspaceBytes, groups.workspaceBytes + matrixBytes, k, pitch};
  return {groups.tiling,
          {groups.tiling.workspace, found, CoresFor(chip, groups.mostGroups)},
          TileEmit(problem, chip, found),
          static_cast<uint64_t>(found.indices + matrixBytes)};
}

}  // namespace geomops
