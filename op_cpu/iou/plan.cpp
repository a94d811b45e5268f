// IoU, a tile at a time. Vectors run along the rows of the output, or down its columns where that is cheaper.
#include <algorithm>
#include <utility>

#include "op_cpu/iou/tiles.h"
#include "op_cpu/levels.h"
#include "op_cpu/threads.h"
#include "op_host/iou/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kTileRows = 128;
constexpr int64_t kAlignedRows = 32;  // few, so that arithmetic overlaps the wait for memory
constexpr double kNanosecondsPerPair = 2.4 / kLanes;
constexpr double kNanosecondsPerPenalizedPair = 6.0 / kLanes;
constexpr double kNanosecondsPerAlignedPair = 1.5;
constexpr double kNanosecondsPerGradient = 56.0 / kLanes;

// A tile of columns has at most 20 KiB of planes, which stay in the first-level cache and fit on a small stack.
template <template <int64_t> class Tile, int64_t kTileColumns>
void Pairwise(Side down, Side across, View<2> out) {
  const bool columnMajor = out.stride[0] < out.stride[1] && out.shape[0] >= kLanes;
  if (columnMajor || out.shape[1] < std::min(kLanes, out.shape[0])) {
    std::swap(down, across);
    out = Transposed(out);
  }
  // Stores that straddle cache lines slow a wide output down. So its first tile is narrower, and the others start on
  // one.
  const auto pastLine = static_cast<int64_t>(reinterpret_cast<uintptr_t>(out.data) % 64 / sizeof(float));
  const int64_t skew = out.shape[1] > 8 * kTileColumns ? pastLine : 0;
  const int64_t tilesAcross = CeilDiv(out.shape[1] + skew, kTileColumns);
  const int64_t tiles = CeilDiv(out.shape[0], kTileRows) * tilesAcross;
  const double nanosecondsEach = IsPenalized(down.formula.mode) ? kNanosecondsPerPenalizedPair : kNanosecondsPerPair;
  const int threads = ThreadsFor(static_cast<double>(out.shape[0] * out.shape[1]) * nanosecondsEach, tiles);
  ParallelFor(threads, tiles, [&](int64_t tile, int /*thread*/) {
    const int64_t top = tile / tilesAcross * kTileRows;
    const int64_t right = (tile % tilesAcross + 1) * kTileColumns - skew;
    const int64_t left = std::max<int64_t>(right - kTileColumns, 0);
    const int64_t height = std::min(kTileRows, out.shape[0] - top);
    const int64_t width = std::min(right, out.shape[1]) - left;
    const Tile<kTileRows> rows(down, top, height);
    const Tile<kTileColumns> columns(across, left, width);
    for (int64_t row = 0; row < height; ++row) {
      const auto values = [&columns, box = rows.Repeated(row), formula = down.formula](int64_t i) {
        return Tile<kTileRows>::Overlap(box, columns.From(i), formula);
      };
      WriteRow(out, top + row, left, width, values);
    }
  });
}

// Calls work(first, count) for each tile of aligned pairs.
template <class Work>
void ForAlignedTiles(int64_t pairs, double nanosecondsEach, const Work& work) {
  constexpr int64_t kTaskRows = 32 * kAlignedRows;
  const int64_t tasks = CeilDiv(pairs, kTaskRows);
  ParallelFor(ThreadsFor(static_cast<double>(pairs) * nanosecondsEach, tasks), tasks,
              [&](int64_t task, int /*thread*/) {
                const int64_t end = std::min((task + 1) * kTaskRows, pairs);
                for (int64_t first = task * kTaskRows; first < end; first += kAlignedRows)
                  work(first, std::min(kAlignedRows, end - first));
              });
}

template <class Tile>
void Aligned(const Side& first, const Side& second, const View<2>& out) {
  ForAlignedTiles(out.shape[0], kNanosecondsPerAlignedPair, [&](int64_t top, int64_t height) {
    const Tile a(first, top, height);
    const Tile b(second, top, height);
    const auto values = [&](int64_t i) { return Tile::Overlap(a.From(i), b.From(i), first.formula); };
    WriteRow(Transposed(out), 0, top, height, values);
  });
}

void Gradients(const IouGradientProblem& problem, int64_t top, int64_t height) {
  const Formula formula = RoundedTo<Real>(problem.forward.formula);
  const CornerTile<kAlignedRows> a({problem.forward.boxes, formula, true}, top, height);
  const CornerTile<kAlignedRows> b({problem.forward.gtBoxes, formula, true}, top, height);
  Planes<1, kAlignedRows> incoming;
  incoming.Read(problem.forward.overlap, top, height);
  std::array<Planes<4, kAlignedRows>, 2> gradients;
  for (int64_t i = 0; i < height; i += kLanes) {
    const std::array boxes{a.From(i), b.From(i)};
    const auto slopes = Differentiate(boxes[0], boxes[1], Lanes(Load(&incoming.at[0][i])), formula);
    for (const size_t set : {0, 1}) {
      if (problem.gradients[set].shape[0] == 0) continue;
      const auto [low, high] = GradientOf(boxes[set], boxes[1 - set], set == 0, slopes, formula);
      const std::array columns{low.x, low.y, high.x, high.y};
      for (size_t column = 0; column < 4; ++column) columns[column].floats.store_aligned(&gradients[set].at[column][i]);
    }
  }
  for (const size_t set : {0, 1}) {
    if (problem.gradients[set].shape[0] > 0) gradients[set].Write(problem.gradients[set], top, height);
  }
}

}  // namespace

template <>
Plan MakePlan(const IouProblem& problem) {
  const auto run = [problem](std::byte* /*workspace*/, aclrtStream /*stream*/) {
    const Formula formula = RoundedTo<Real>(problem.formula);
    const Side boxes{problem.boxes, formula, formula.mode != IouMode::kIof};
    const Side gtBoxes{problem.gtBoxes, formula, true};
    const bool penalized = IsPenalized(formula.mode);
    if (!problem.aligned)
      return (penalized ? Pairwise<MeasuredTile, kLongestRow / 2> : Pairwise<PlainTile, kLongestRow>)(boxes, gtBoxes,
                                                                                                      problem.overlap);
    (penalized ? Aligned<CornerTile<kAlignedRows>> : Aligned<PlainTile<kAlignedRows>>)(boxes, gtBoxes, problem.overlap);
  };
  return {0, run};
}

template <>
Plan MakePlan(const IouGradientProblem& problem) {
  const auto run = [problem](std::byte* /*workspace*/, aclrtStream /*stream*/) {
    ForAlignedTiles(problem.forward.boxes.shape[0], kNanosecondsPerGradient,
                    [&](int64_t top, int64_t height) { Gradients(problem, top, height); });
  };
  return {0, run};
}

}  // namespace geomops::GEOMOPS_LEVEL
