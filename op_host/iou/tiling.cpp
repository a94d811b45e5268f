#include "op_host/iou/tiling.h"

#include <algorithm>

#include "op_host/iou/programs.h"
#include "op_host/lib/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kStripQuantum = 32;  // keeps strips on a block, where the output's rows are
constexpr int64_t kMinCoreRows = 256;  // fewer short rows than this are done before another core has started
static_assert(kIouStripColumns % kStripQuantum == 0 && kPenalizedStripColumns % kStripQuantum == 0);

// Equal strips make a row of any of them the same amount of work.
int64_t StripColumns(const IouProblem& problem) {
  const int64_t columns = problem.overlap.shape[1];
  const uint32_t most = IsPenalized(problem.formula.mode) ? kPenalizedStripColumns : kIouStripColumns;
  return std::min(columns, RoundUp(CeilDiv(columns, CeilDiv(columns, most)), kStripQuantum));
}

IouTiling TileOn(uint32_t cores, const IouProblem& problem, const Chip& chip) {
  const auto [rows, columns] = problem.overlap.shape;
  const int64_t stripColumns = StripColumns(problem);
  const int64_t strips = CeilDiv(columns, stripColumns);
  const int64_t rowQuantum = strips > 1 || TraitsOf(chip.family).exactCopies ? 1 : kLineRows;
  const int64_t fewestRows = std::min(kIouTilePairs / stripColumns, kMinCoreRows);
  const int64_t rowsPerCore = RoundUp(std::max(CeilDiv(strips * rows, cores), fewestRows), rowQuantum);

  IouTiling tiling{};
  tiling.boxes = LayoutOf(problem.boxes, 0, 1);
  tiling.gtBoxes = LayoutOf(problem.gtBoxes, 0, 1);
  tiling.overlap = LayoutOf(problem.overlap, 0, 1);
  tiling.rows = rows;
  tiling.columns = columns;
  tiling.rowsPerCore = rowsPerCore;
  tiling.stripColumns = static_cast<uint32_t>(stripColumns);
  tiling.cores = static_cast<uint32_t>(CeilDiv(strips * rows, rowsPerCore));
  tiling.formula = RoundedTo<float>(problem.formula);
  return tiling;
}

}  // namespace

IouTiling Tile(const IouProblem& problem, const Chip& chip) {
  const int64_t columns = problem.overlap.shape[1];
  const int64_t stripColumns = StripColumns(problem);
  const int64_t lastStripColumns = (columns - 1) % stripColumns + 1;
  const bool oneStrip = stripColumns == columns;
  return TileOn(StoringCores(chip, problem.overlap, lastStripColumns, /*byLineRows=*/oneStrip), problem, chip);
}

PairwiseProgramTiling TilePairwiseProgram(const IouProblem& problem, const Chip& chip) {
  return {Tile(problem, chip), PerBoxProgram(problem.formula), PerPairProgram(problem.formula)};
}

AlignedProgramTiling TileAlignedProgram(const IouProblem& problem, const Chip& chip) {
  const IouTiling shares = Tile(problem, chip);
  return {shares, false, 1, {shares.overlap}, AlignedProgramOf(problem.formula, false, false)};
}

AlignedProgramTiling TileAlignedProgram(const IouGradientProblem& problem, const Chip& chip) {
  const auto& [forward, gradients] = problem;
  const AlignedProgram program =
      AlignedProgramOf(forward.formula, gradients[0].shape[0] > 0, gradients[1].shape[0] > 0);
  AlignedProgramTiling tiling{{}, true, 0, {}, program};
  uint32_t cores = chip.vectorCores;
  for (const View<2>& gradient : gradients) {
    if (gradient.shape[0] == 0) continue;
    tiling.results[tiling.resultCount++] = LayoutOf(gradient, 0, 1);
    cores = std::min(cores, StoringCores(chip, gradient, /*shortestRun=*/1, /*byLineRows=*/true));
  }
  tiling.shares = TileOn(cores, forward, chip);
  return tiling;
}

}  // namespace geomops
