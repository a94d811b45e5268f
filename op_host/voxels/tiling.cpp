#include "op_host/voxels/tiling.h"

#include <algorithm>

#include "op_host/lib/clouds/groups.h"

namespace geomops {
namespace {

constexpr int64_t kCellBytes = kCellColumns * kWordBytes;
constexpr int64_t kTableBytes = kMostVoxelCores * kBlockBytes;

// What is worth the start of one more core.
constexpr int64_t kCoreFillBytes = 128 * 1024;
constexpr int64_t kCoreListRows = 2 * kListedRows;
constexpr int64_t kCoreRunRows = 64;

uint32_t Cores(const Chip& chip, int64_t items, int64_t share) {
  return std::min(CoresFor(chip, CeilDiv(items, share)), kMostVoxelCores);
}

FillTiling TileFill(const Chip& chip, int64_t bytes, int32_t value) {
  return {bytes, value, Cores(chip, bytes, kCoreFillBytes)};
}

template <size_t Rank>
void AddFill(VoxelSchedule& schedule, const Chip& chip, const View<Rank>& output, int32_t value) {
  int64_t bytes = BytesOf(output.type);
  for (const int64_t extent : output.shape) bytes *= extent;
  if (bytes > 0) schedule.fills.push_back({output.data, TileFill(chip, bytes, value)});
}

CellList TakeList(Workspace& workspace, const Chip& chip, int64_t rows) {
  return {workspace.Take(rows * kCellBytes), workspace.Take(kTableBytes), Narrow(rows),
          Cores(chip, rows, kCoreListRows)};
}

CellSchedule PlanRuns(Workspace& workspace, const Chip& chip, const CellList& list, const Digits& bounds) {
  const int64_t rows = list.rows;
  CellSchedule schedule{};
  CellRuns& runs = schedule.find.runs;
  for (uint32_t pass = 0; pass < bounds.Count(); ++pass) {
    const Ranking ranking = PlanRanking(workspace, {1, rows, kSortedKeys, rows}, chip);
    workspace.MoveTo(ranking.end);
    if (pass == 0) runs.length = ranking.table;
    const int64_t previous = pass > 0 ? schedule.find.rankings[pass - 1] : 0;
    schedule.passes.push_back(
        {{list, runs.length, previous, ranking.runs, pass, Cores(chip, rows, kSortedKeys)}, ranking.merges});
    schedule.find.rankings[pass] = ranking.entries.offset;
  }
  runs.list = list;
  runs.rows = workspace.Take(rows * kWordBytes);
  runs.sorted = workspace.Take(rows * kCellBytes);
  runs.starts = workspace.Take((rows + kMostVoxelCores) * kWordBytes);
  runs.shares = workspace.Take(kTableBytes);
  runs.cores = Cores(chip, rows, kCoreRunRows);
  schedule.find.marks = kNoMarks;
  return schedule;
}

GridAxisTiling TileAxis(const GridAxis& axis) {
  const auto size = static_cast<float>(axis.size);
  const float spread = size * 4097;
  const float high = spread - (spread - size);
  return {static_cast<float>(axis.low), size, high, size - high, 1 / size, axis.cells};
}

}  // namespace

VoxelizeSchedule Tile(const VoxelizeProblem& problem, const Chip& chip) {
  const int64_t points = problem.clouds.Points();
  const auto& [x, y, z] = problem.grid;
  VoxelizeSchedule schedule{};
  if (problem.padded) {
    AddFill(schedule, chip, problem.cells, -1);
    AddFill(schedule, chip, problem.indices, -1);
    AddFill(schedule, chip, problem.sizes, 0);
  }
  schedule.idle = points == 0;
  if (schedule.idle) AddFill(schedule, chip, problem.count, 0);

  Workspace workspace;
  const CloudSet clouds = SetOf(problem.clouds);
  const int64_t marks = workspace.Take(points * kWordBytes);
  const int64_t chosen = workspace.Take(points * kWordBytes);
  schedule.clearMarks = TileFill(chip, points * kWordBytes, -1);
  schedule.list = {clouds, {TileAxis(x), TileAxis(y), TileAxis(z)}, TakeList(workspace, chip, points)};
  const auto mostClouds = static_cast<int32_t>(std::max<int64_t>(clouds.clouds, 1));
  schedule.cells = PlanRuns(workspace, chip, schedule.list.to, {{mostClouds, z.cells, y.cells, x.cells}});
  schedule.cells.find.marks = marks;
  schedule.choose = {clouds, marks, chosen, Narrow(problem.maxVoxels)};
  schedule.emit = {schedule.cells.find.runs, chosen, Narrow(problem.indices.shape[1]),
                   Cores(chip, problem.cells.shape[0] * CeilDiv(problem.indices.shape[1], kCoreRunRows), kCoreRunRows)};
  schedule.workspaceBytes = workspace.Bytes();
  return schedule;
}

VoxelReduceSchedule Tile(const VoxelReduceProblem& problem, const Chip& chip) {
  const auto [rows, channels] = problem.features.shape;
  VoxelReduceSchedule schedule{};
  AddFill(schedule, chip, problem.inverse, -1);
  if (problem.padded) {
    AddFill(schedule, chip, problem.reduced, 0);
    AddFill(schedule, chip, problem.voxels, -1);
    AddFill(schedule, chip, problem.sizes, 0);
    AddFill(schedule, chip, problem.sources, -1);
  }
  schedule.idle = rows == 0;
  if (schedule.idle) AddFill(schedule, chip, problem.count, 0);

  Workspace workspace;
  const Digits bounds{{kCellLimit, kCellLimit, kCellLimit, kCellLimit}};
  schedule.list = {LayoutOf(problem.cells, 0, 1), bounds, TakeList(workspace, chip, rows)};
  schedule.cells = PlanRuns(workspace, chip, schedule.list.to, bounds);
  Layout features = LayoutOf(problem.features, 0, 1);
  if (channels > 1 && features.columnStride != 1) {
    schedule.featureCopy = workspace.Take(rows * channels * kWordBytes);
    features = {channels, 1, ElementType::kFloat32};
  }
  schedule.reduce = {schedule.cells.find.runs, features,          Narrow(channels),
                     problem.reduced.type,     problem.reduction, problem.sources.shape[1] > 0};
  schedule.workspaceBytes = workspace.Bytes();
  return schedule;
}

VoxelNeighborSchedule Tile(const VoxelNeighborProblem& problem, const Chip& chip) {
  const ConvolutionWindow& window = problem.window;
  const auto& [z, y, x] = window.axes;
  const int64_t rows = problem.cells.shape[0];
  VoxelNeighborSchedule schedule{};
  // A submanifold's kernel writes the cell of every input, but no row of the table for one that is left out.
  if (problem.padded && (!window.submanifold || problem.outputs.shape[0] > rows))
    AddFill(schedule, chip, problem.outputs, -1);
  if (problem.padded || window.submanifold) AddFill(schedule, chip, problem.table, -1);
  schedule.idle = rows == 0;
  if (schedule.idle) AddFill(schedule, chip, problem.count, 0);

  Workspace workspace;
  const Digits bounds{{kCellLimit, z.inputs, y.inputs, x.inputs}};
  schedule.list = {LayoutOf(problem.cells, 0, 1), bounds, TakeList(workspace, chip, rows)};
  if (window.submanifold) {
    schedule.cells = PlanRuns(workspace, chip, schedule.list.to, bounds);
  } else {
    const int64_t reached = rows * window.Reach();
    schedule.reach = {window, schedule.list.to, TakeList(workspace, chip, reached),
                      workspace.Take(reached * kReadingWords * kWordBytes)};
    schedule.cells = PlanRuns(workspace, chip, schedule.reach.to, {{kCellLimit, z.outputs, y.outputs, x.outputs}});
  }
  schedule.table = {window, schedule.cells.find.runs, schedule.reach.readings, problem.outputs.shape[0]};
  schedule.workspaceBytes = workspace.Bytes();
  return schedule;
}

}  // namespace geomops
