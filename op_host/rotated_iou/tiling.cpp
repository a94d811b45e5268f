#include "op_host/rotated_iou/tiling.h"

#include <algorithm>
#include <mutex>

#include "op_common/rotated_gradient.h"
#include "op_host/lib/formula/rotated_programs.h"
#include "op_host/lib/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kFewestBandBoxes = 8;  // with fewer, a pass is nearly all waiting
constexpr int64_t kWaitPerPass = 12;     // in repeats
constexpr int64_t kTransposing = 3;      // the same, shared among the passes

// In repeats for each pass.
int64_t Work(int64_t banded, int64_t grouped, int64_t perTile) {
  return CeilDiv(grouped, kRotatedGroupBoxes) * (banded + CeilDiv(banded, kRotatedBandBoxes) * perTile);
}

// Few columns would leave most lanes idle.
Pairing PairingOf(const RotatedIouProblem& problem) {
  if (problem.aligned) return Pairing::kAligned;
  const auto [m, n] = problem.overlap.shape;
  const bool transposed = Work(n, m, kWaitPerPass + kTransposing) < Work(m, n, kWaitPerPass);
  return transposed ? Pairing::kSecondInBands : Pairing::kFirstInBands;
}

// No group is under half full, unless it is the only one. Nor is a band. Groups start on a multiple of kLineRows.
uint32_t CoresOf(const RotatedIouProblem& problem, Pairing pairing, const Chip& chip) {
  const int64_t columns = problem.overlap.shape[1];
  const bool wholeRows = pairing != Pairing::kFirstInBands && columns <= kRotatedBandBoxes;
  return StoringCores(chip, problem.overlap, std::min<int64_t>(columns, kRotatedBandBoxes / 2), wholeRows);
}

// Each is recorded once in a process. `record` takes the number of columns.
template <typename Record>
const auto& OnceForEachKind(const RotatedIouProblem& problem, const Record& record) {
  struct Entry {
    std::once_flag once;
    decltype(record(0)) programs;
  };
  static std::array<std::array<Entry, 4>, 2> entries;
  const auto columns = static_cast<uint32_t>(problem.first.shape[1]);
  Entry& entry = entries[columns == kSolidColumns ? 1 : 0][static_cast<size_t>(problem.mode)];
  std::call_once(entry.once, [&] { entry.programs = record(columns); });
  return entry.programs;
}

const RotatedPrograms& ProgramsOf(const RotatedIouProblem& problem) {
  return OnceForEachKind(problem, [mode = problem.mode](uint32_t columns) {
    return RecordRotated(kRotatedIouPools, columns, mode,
                         [&](const RecordedInputs& first, const RecordedInputs& second) {
                           if (mode == RotatedMode::kProbIou) return lanewise::ProbIou<Recorded>(first, second);
                           return lanewise::RotatedIou<Recorded>(first, second, columns == kSolidColumns, mode);
                         });
  });
}

// A tiling that has only its programs.
const RotatedGradientTiling& GradientProgramsOf(const RotatedIouProblem& problem) {
  return OnceForEachKind(problem, [mode = problem.mode](uint32_t columns) {
    Recorder pair(/*parameters=*/0);
    const lanewise::Outcome<Recorded> outcome{pair.Input(kResultPlane), pair.Input(kSlopePlane),
                                              pair.Input(kIsSecondPlane)};
    std::vector<Recorded> slopes(columns, outcome.result);
    lanewise::DifferentiateRotated(InputsFrom(pair, kOwnPlane), InputsFrom(pair, kOtherPlane), outcome, columns, mode,
                                   [&](uint32_t column, const Recorded& slope) { slopes[column] = slope; });
    RotatedGradientTiling tiling{};
    tiling.perBox = RecordFields(kRotatedGradientPool, columns, mode);
    pair.Finish(slopes, kRotatedGradientPool, tiling.perPair);
    return tiling;
  });
}

}  // namespace

RotatedIouTiling Tile(const RotatedIouProblem& problem, const Chip& chip) {
  const Pairing pairing = PairingOf(problem);
  const View<2>& banded = pairing == Pairing::kSecondInBands ? problem.second : problem.first;
  const View<2>& grouped = pairing == Pairing::kSecondInBands ? problem.first : problem.second;
  const int64_t groups = CeilDiv(grouped.shape[0], problem.aligned ? kRotatedAlignedPairs : kRotatedGroupBoxes);
  const int64_t cores = CoresOf(problem, pairing, chip);
  // Thinner bands give the idle cores of a small call something to do, where short runs may be stored.
  const int64_t thin =
      TraitsOf(chip.family).exactCopies ? std::min(cores / groups, banded.shape[0] / kFewestBandBoxes) : 1;
  const int64_t bands = problem.aligned ? 1 : std::max(CeilDiv(banded.shape[0], kRotatedBandBoxes), thin);
  const int64_t tilesPerCore = CeilDiv(bands * groups, cores);
  return {LayoutOf(banded, 0, 1),
          LayoutOf(grouped, 0, 1),
          LayoutOf(problem.overlap, 0, 1),
          banded.shape[0],
          grouped.shape[0],
          bands,
          groups,
          tilesPerCore,
          static_cast<uint32_t>(CeilDiv(bands * groups, tilesPerCore)),
          static_cast<uint32_t>(banded.shape[1]),
          pairing,
          ProgramsOf(problem)};
}

RotatedGradientTiling Tile(const RotatedGradientProblem& problem, const Chip& chip) {
  constexpr int64_t kFewestRows = 256;  // fewer are done before another core has started
  const auto& [forward, incoming, gradients] = problem;
  RotatedGradientTiling tiling = GradientProgramsOf(forward);
  tiling.boxes[0] = LayoutOf(forward.first, 0, 1);
  tiling.boxes[1] = LayoutOf(forward.second, 0, 1);
  tiling.values[0] = LayoutOf(forward.overlap, 0);
  tiling.values[1] = LayoutOf(incoming, 0);
  tiling.columns = static_cast<uint8_t>(forward.first.shape[1]);
  tiling.firstSet = gradients[0].shape[0] > 0 ? 0 : 1;
  tiling.endSet = gradients[1].shape[0] > 0 ? 2 : 1;
  uint32_t cores = chip.vectorCores;
  for (uint32_t set = tiling.firstSet; set < tiling.endSet; ++set) {
    tiling.gradients[set] = LayoutOf(gradients[set], 0, 1);
    cores = std::min(cores, StoringCores(chip, gradients[set], /*shortestRun=*/1, /*byLineRows=*/true));
  }
  tiling.rows = forward.first.shape[0];
  tiling.rowsPerCore = RoundUp(std::max(CeilDiv(tiling.rows, cores), kFewestRows), kLineRows);
  tiling.cores = Narrow(CeilDiv(tiling.rows, tiling.rowsPerCore));
  return tiling;
}

}  // namespace geomops
