#include "op_host/iou/tiling.h"

#include <algorithm>

#include "op_host/ascend/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kStripQuantum = 32;  // keeps strips on a block, where the output's rows are
constexpr int64_t kMinCoreRows = 256;  // fewer short rows than this are done before another core has started
static_assert(kIouStripColumns % kStripQuantum == 0);

// Equal strips make a row of any of them the same amount of work.
int64_t StripColumns(int64_t columns) {
  const int64_t even = CeilDiv(columns, CeilDiv(columns, kIouStripColumns));
  return std::min(columns, RoundUp(even, kStripQuantum));
}

}  // namespace

IouTiling Tile(const IouProblem& problem, const Chip& chip) {
  const auto [rows, columns] = problem.overlap.shape;
  const int64_t stripColumns = StripColumns(columns);
  const int64_t strips = CeilDiv(columns, stripColumns);
  const int64_t stripRows = strips * rows;
  const int64_t lastStripColumns = columns - (strips - 1) * stripColumns;
  const uint32_t cores = StoringCores(chip, problem.overlap, lastStripColumns, /*byLineRows=*/strips == 1);
  const int64_t rowQuantum = strips > 1 || TraitsOf(chip.family).exactCopies ? 1 : kLineRows;
  const int64_t fewestRows = std::min(kIouTilePairs / stripColumns, kMinCoreRows);
  const int64_t rowsPerCore = RoundUp(std::max(CeilDiv(stripRows, cores), fewestRows), rowQuantum);

  IouTiling tiling{};
  tiling.boxes = LayoutOf(problem.boxes, 0, 1);
  tiling.gtBoxes = LayoutOf(problem.gtBoxes, 0, 1);
  tiling.overlap = LayoutOf(problem.overlap, 0, 1);
  tiling.rows = rows;
  tiling.columns = columns;
  tiling.rowsPerCore = rowsPerCore;
  tiling.stripColumns = static_cast<uint32_t>(stripColumns);
  tiling.cores = static_cast<uint32_t>(CeilDiv(stripRows, rowsPerCore));
  tiling.eps = problem.eps;
  tiling.overForeground = problem.overForeground;
  return tiling;
}

}  // namespace geomops
