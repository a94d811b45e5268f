// Rotated IoU and its gradients, a tile at a time. A vector of pairs is worked out only if the upright boxes around
// some pair meet.
#include <algorithm>

#include "op_common/rotated_gradient.h"
#include "op_cpu/levels.h"
#include "op_cpu/lib/formula/rotated_boxes.h"
#include "op_cpu/lib/io/elements.h"
#include "op_cpu/threads.h"
#include "op_host/rotated_iou/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kTileBoxes = 2048 / sizeof(Real);  // of each set
constexpr double kNanosecondsPerPair = 6.0 / kLanes;
constexpr double kNanosecondsPerAlignedPair = 72.0 / kLanes;

class BoxTile {
 public:
  const BoxTile& Fill(const View<2>& boxes, int64_t first, RotatedMode mode) {
    count_ = std::min(kTileBoxes, boxes.shape[0] - first);
    if (boxes.shape[1] == kFlatColumns) {
      Read<kFlatColumns>(boxes, first, mode);
    } else {
      Read<kSolidColumns>(boxes, first, mode);
    }
    return *this;
  }

  [[nodiscard]] int64_t Count() const { return count_; }

  [[nodiscard]] auto From(int64_t i) const {
    return [this, i](int field) { return Load(&fields_[field][i]); };
  }

  [[nodiscard]] auto Repeated(int64_t i) const {
    return [this, i](int field) { return Floats(fields_[field][i]); };
  }

 private:
  template <uint32_t kColumns>
  [[gnu::noinline]] void Read(const View<2>& boxes, int64_t first, RotatedMode mode) {
    Planes<kColumns, kTileBoxes> given;
    given.Read(boxes, first, count_);
    const auto* next =
        static_cast<const std::byte*>(boxes.data) + (first + count_) * boxes.stride[0] * geomops::BytesOf(boxes.type);
    for (int64_t i = 0; i < count_; i += kLanes) {
      // The next tile arrives during this one's sines, if rows are dense.
      for (int64_t c = 0; c < kColumns; ++c) __builtin_prefetch(next + (i * kColumns + c * kLanes) * sizeof(Real));
      const auto column = [&](uint32_t index) { return Lanes(Load(&given.at[index][i])); };
      Prepare(fields_, i, column, kColumns, {mode});
      if constexpr (kColumns == kSolidColumns) {
        const auto [center, half] = lanewise::FromTheSide<Lanes>(column);
        center.floats.store_aligned(&fields_[kCenterZ][i]);
        half.floats.store_aligned(&fields_[kHalfZ][i]);
      }
    }
  }

  int64_t count_;
  alignas(64) std::array<std::array<Real, kTileBoxes + 64 / sizeof(Real)>, kBoundedFields> fields_;
};

template <class First, class Second>
[[gnu::noinline]] Floats Measure(const First first, const Second second, const RotatedIouProblem& problem) {
  if (problem.mode == RotatedMode::kProbIou) return lanewise::ProbIou<Lanes>(first, second).floats;
  return lanewise::RotatedIou<Lanes>(first, second, problem.first.shape[1] == kSolidColumns, problem.mode).floats;
}

template <class First, class Second>
[[gnu::always_inline]] inline Floats MeasureIfNear(const First first, const Second second,
                                                   const RotatedIouProblem& problem) {
  const auto near = (first(kLeft) < second(kRight)) & (second(kLeft) < first(kRight)) &
                    (first(kBottom) < second(kTop)) & (second(kBottom) < first(kTop));
  return xsimd::any(near) ? Measure(first, second, problem) : Floats(0);
}

// A tile of each set. They are too large for a small stack, so each thread has its own in the workspace.
using Tiles = std::array<BoxTile, 2>;

void Pairwise(const RotatedIouProblem& problem, int64_t task, Tiles& tiles) {
  const int64_t tilesAcross = CeilDiv(problem.overlap.shape[1], kTileBoxes);
  const int64_t top = task / tilesAcross * kTileBoxes;
  const int64_t left = task % tilesAcross * kTileBoxes;
  const BoxTile& rows = tiles[0].Fill(problem.first, top, problem.mode);
  const BoxTile& columns = tiles[1].Fill(problem.second, left, problem.mode);
  for (int64_t row = 0; row < rows.Count(); ++row) {
    const auto values = [&](int64_t i) { return MeasureIfNear(rows.Repeated(row), columns.From(i), problem); };
    WriteRow(problem.overlap, top + row, left, columns.Count(), values);
  }
}

void Aligned(const RotatedIouProblem& problem, int64_t task, Tiles& tiles) {
  const BoxTile& first = tiles[0].Fill(problem.first, task * kTileBoxes, problem.mode);
  const BoxTile& second = tiles[1].Fill(problem.second, task * kTileBoxes, problem.mode);
  const auto values = [&](int64_t i) { return MeasureIfNear(first.From(i), second.From(i), problem); };
  WriteRow(Transposed(problem.overlap), 0, task * kTileBoxes, first.Count(), values);
}

using Slopes = Planes<kSolidColumns, kTileBoxes>;

[[gnu::noinline]] void Differentiate(const BoxTile& own, const BoxTile& other, int64_t i,
                                     const lanewise::Outcome<Lanes>& outcome, const RotatedIouProblem& problem,
                                     Slopes& slopes) {
  lanewise::DifferentiateRotated(
      own.From(i), other.From(i), outcome, static_cast<uint32_t>(problem.first.shape[1]), problem.mode,
      [&](uint32_t column, Lanes slope) { slope.floats.store_aligned(&slopes.at[column][i]); });
}

void Backward(const RotatedGradientProblem& problem, int64_t task, Tiles& tiles) {
  const RotatedIouProblem& forward = problem.forward;
  const int64_t first = task * kTileBoxes;
  const int64_t count = tiles[0].Fill(forward.first, first, forward.mode).Count();
  tiles[1].Fill(forward.second, first, forward.mode);
  Planes<1, kTileBoxes> result;
  Planes<1, kTileBoxes> incoming;
  result.Read(forward.overlap, first, count);
  incoming.Read(problem.incoming, first, count);
  Slopes slopes;
  for (int set = 0; set < 2; ++set) {
    const View<2>& gradient = problem.gradients[set];
    if (gradient.shape[0] == 0) continue;
    for (int64_t i = 0; i < count; i += kLanes) {
      Differentiate(tiles[set], tiles[1 - set], i,
                    {Load(&result.at[0][i]), Load(&incoming.at[0][i]), static_cast<Real>(set)}, forward, slopes);
    }
    WithFloats(gradient, [&](auto* data) {
      const auto [rowStride, columnStride] = gradient.stride;
      for (int64_t column = 0; column < gradient.shape[1]; ++column) {
        auto* const to = data + first * rowStride + column * columnStride;
        for (int64_t row = 0; row < count; ++row) Narrow(slopes.at[column][row], to[row * rowStride]);
      }
    });
  }
}

template <class Problem>
Plan PlanTasks(const Problem& problem, int64_t tasks, double nanoseconds,
               void (*work)(const Problem&, int64_t, Tiles&)) {
  const int threads = ThreadsFor(nanoseconds, tasks);
  const auto run = [=](std::byte* workspace, aclrtStream /*stream*/) {
    Tiles* const tiles = Arena(workspace).Take<Tiles>(threads);
    ParallelFor(threads, tasks, [&](int64_t task, int thread) { work(problem, task, tiles[thread]); });
  };
  Arena measure;
  measure.Take<Tiles>(threads);
  return {static_cast<uint64_t>(measure.Bytes()), run};
}

}  // namespace

template <>
Plan MakePlan(const RotatedIouProblem& problem) {
  const auto [m, n] = problem.overlap.shape;
  const double nanosecondsEach = problem.aligned ? kNanosecondsPerAlignedPair : kNanosecondsPerPair;
  return PlanTasks(problem, CeilDiv(m, kTileBoxes) * CeilDiv(n, kTileBoxes),
                   static_cast<double>(m * n) * nanosecondsEach, problem.aligned ? Aligned : Pairwise);
}

template <>
Plan MakePlan(const RotatedGradientProblem& problem) {
  const int64_t pairs = problem.incoming.shape[0];
  return PlanTasks(problem, CeilDiv(pairs, kTileBoxes), 2 * kNanosecondsPerAlignedPair * static_cast<double>(pairs),
                   Backward);
}

}  // namespace geomops::GEOMOPS_LEVEL
