// Rotated IoU, a tile at a time. A vector of pairs is worked out only if the upright boxes around some pair meet.
#include <algorithm>

#include "op_cpu/levels.h"
#include "op_cpu/lib/formula/rotated_boxes.h"
#include "op_cpu/lib/io/elements.h"
#include "op_cpu/threads.h"
#include "op_host/rotated_iou/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kTileBoxes = 512;  // of each set
constexpr double kNanosecondsPerPair = 0.5;
constexpr double kNanosecondsPerAlignedPair = 8;

class BoxTile {
 public:
  BoxTile(const View<2>& boxes, int64_t first) : count_(std::min(kTileBoxes, boxes.shape[0] - first)) {
    if (boxes.shape[1] == kFlatColumns) {
      Read<kFlatColumns>(boxes, first);
    } else {
      Read<kSolidColumns>(boxes, first);
    }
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
  void Read(const View<2>& boxes, int64_t first) {
    Planes<kColumns, kTileBoxes> given;
    given.Read(boxes, first, count_);
    for (int64_t i = 0; i < count_; i += kLanes) {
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
  alignas(64) std::array<std::array<float, kTileBoxes + 16>, kBoundedFields> fields_;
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

void Pairwise(const RotatedIouProblem& problem) {
  const auto [m, n] = problem.overlap.shape;
  const int64_t tilesAcross = CeilDiv(n, kTileBoxes);
  const int64_t tiles = CeilDiv(m, kTileBoxes) * tilesAcross;
  const int threads = ThreadsFor(static_cast<double>(m * n) * kNanosecondsPerPair, tiles);
  ParallelFor(threads, tiles, [&](int64_t tile, int /*thread*/) {
    const int64_t top = tile / tilesAcross * kTileBoxes;
    const int64_t left = tile % tilesAcross * kTileBoxes;
    const BoxTile rows(problem.first, top);
    const BoxTile columns(problem.second, left);
    for (int64_t row = 0; row < rows.Count(); ++row) {
      const auto values = [&](int64_t i) { return MeasureIfNear(rows.Repeated(row), columns.From(i), problem); };
      WriteRow(problem.overlap, top + row, left, columns.Count(), values);
    }
  });
}

void Aligned(const RotatedIouProblem& problem) {
  const int64_t pairs = problem.overlap.shape[0];
  const int64_t tiles = CeilDiv(pairs, kTileBoxes);
  const int threads = ThreadsFor(static_cast<double>(pairs) * kNanosecondsPerAlignedPair, tiles);
  ParallelFor(threads, tiles, [&](int64_t tile, int /*thread*/) {
    const BoxTile first(problem.first, tile * kTileBoxes);
    const BoxTile second(problem.second, tile * kTileBoxes);
    const auto values = [&](int64_t i) { return MeasureIfNear(first.From(i), second.From(i), problem); };
    WriteRow(Transposed(problem.overlap), 0, tile * kTileBoxes, first.Count(), values);
  });
}

}  // namespace

template <>
Plan MakePlan(const RotatedIouProblem& problem) {
  return {0, [problem](std::byte* /*workspace*/, aclrtStream /*stream*/) {
            problem.aligned ? Aligned(problem) : Pairwise(problem);
          }};
}

}  // namespace geomops::GEOMOPS_LEVEL
