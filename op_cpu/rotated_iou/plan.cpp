// Rotated IoU, a tile at a time. A vector of pairs is worked out only if the upright boxes around some pair meet.
#include <algorithm>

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
  const BoxTile& Fill(const View<2>& boxes, int64_t first) {
    count_ = std::min(kTileBoxes, boxes.shape[0] - first);
    if (boxes.shape[1] == kFlatColumns) {
      Read<kFlatColumns>(boxes, first);
    } else {
      Read<kSolidColumns>(boxes, first);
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
  [[gnu::noinline]] void Read(const View<2>& boxes, int64_t first) {
    Planes<kColumns, kTileBoxes> given;
    given.Read(boxes, first, count_);
    const auto* next =
        static_cast<const std::byte*>(boxes.data) + (first + count_) * boxes.stride[0] * geomops::BytesOf(boxes.type);
    for (int64_t i = 0; i < count_; i += kLanes) {
      // The next tile arrives during this one's sines, if rows are dense.
      for (int64_t c = 0; c < kColumns; ++c) __builtin_prefetch(next + (i * kColumns + c * kLanes) * sizeof(Real));
      const auto column = [&](uint32_t index) { return Lanes(Load(&given.at[index][i])); };
      Prepare(fields_, i, column, kColumns);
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
  const BoxTile& rows = tiles[0].Fill(problem.first, top);
  const BoxTile& columns = tiles[1].Fill(problem.second, left);
  for (int64_t row = 0; row < rows.Count(); ++row) {
    const auto values = [&](int64_t i) { return MeasureIfNear(rows.Repeated(row), columns.From(i), problem); };
    WriteRow(problem.overlap, top + row, left, columns.Count(), values);
  }
}

void Aligned(const RotatedIouProblem& problem, int64_t task, Tiles& tiles) {
  const BoxTile& first = tiles[0].Fill(problem.first, task * kTileBoxes);
  const BoxTile& second = tiles[1].Fill(problem.second, task * kTileBoxes);
  const auto values = [&](int64_t i) { return MeasureIfNear(first.From(i), second.From(i), problem); };
  WriteRow(Transposed(problem.overlap), 0, task * kTileBoxes, first.Count(), values);
}

}  // namespace

template <>
Plan MakePlan(const RotatedIouProblem& problem) {
  const auto [m, n] = problem.overlap.shape;
  const int64_t tasks = CeilDiv(m, kTileBoxes) * CeilDiv(n, kTileBoxes);
  const double nanosecondsEach = problem.aligned ? kNanosecondsPerAlignedPair : kNanosecondsPerPair;
  const int threads = ThreadsFor(static_cast<double>(m * n) * nanosecondsEach, tasks);
  const auto run = [=](std::byte* workspace, aclrtStream /*stream*/) {
    Tiles* const tiles = Arena(workspace).Take<Tiles>(threads);
    ParallelFor(threads, tasks, [&](int64_t task, int thread) {
      (problem.aligned ? Aligned : Pairwise)(problem, task, tiles[thread]);
    });
  };
  Arena measure;
  measure.Take<Tiles>(threads);
  return {static_cast<uint64_t>(measure.Bytes()), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
