// IoU, a tile at a time. Vectors run along the rows of the output, or down its columns where that is cheaper.
#include <algorithm>
#include <utility>

#include "op_cpu/elements.h"
#include "op_cpu/levels.h"
#include "op_cpu/threads.h"
#include "op_host/iou/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kTileRows = 128;
constexpr int64_t kTileColumns = 1024;  // 20 KiB of planes, which stay in the first-level cache
constexpr int64_t kAlignedRows = 32;    // few, so that arithmetic overlaps the wait for memory
constexpr double kNanosecondsPerPair = 0.2;
constexpr double kNanosecondsPerAlignedPair = 2;

struct Boxes {
  Floats x0, y0, x1, y1, area;
};

// One of the two sets of boxes.
struct Side {
  View<2> boxes;
  float eps;
  bool inDenominator;
};

template <int64_t kCapacity>
class BoxTile {
 public:
  BoxTile(const Side& side, int64_t first, int64_t count) {
    corners_.Read(side.boxes, first, count);
    auto& [x0, y0, x1, y1] = corners_.at;
    const float eps = side.eps;
    const bool inDenominator = side.inDenominator;
    for (int64_t i = 0; i < RoundUp(count, kLanes); ++i) {
      const float area = ((x1[i] - x0[i]) + eps) * ((y1[i] - y0[i]) + eps);
      // Rounding keeps order, so adding eps to each corner first equals adding it to the smaller of two.
      x1[i] += eps;
      y1[i] += eps;
      // Vector min and max may drop a NaN, so it travels in the area. Adding -0 changes no other value.
      const bool hasNan = std::isunordered(x0[i], y0[i]) | std::isunordered(x1[i], y1[i]);
      const float nanOrNothing = hasNan ? kNan : -0.0F;
      area_[i] = inDenominator ? area : nanOrNothing;
    }
  }

  [[nodiscard]] Boxes From(int64_t i) const {
    const auto& [x0, y0, x1, y1] = corners_.at;
    return {Load(&x0[i]), Load(&y0[i]), Load(&x1[i]), Load(&y1[i]), Load(&area_[i])};
  }

  [[nodiscard]] Boxes Repeated(int64_t i) const {
    const auto& [x0, y0, x1, y1] = corners_.at;
    return {x0[i], y0[i], x1[i], y1[i], area_[i]};
  }

 private:
  Planes<4, kCapacity> corners_;
  alignas(64) std::array<float, kCapacity> area_;
};

[[gnu::always_inline]] inline Floats Overlap(const Boxes& a, const Boxes& b, bool overUnion) {
  // xsimd::max returns a NaN in its first operand, here the result of infinity minus infinity.
  const Floats width = xsimd::max(xsimd::min(a.x1, b.x1) - xsimd::max(a.x0, b.x0), Floats(0));
  const Floats height = xsimd::max(xsimd::min(a.y1, b.y1) - xsimd::max(a.y0, b.y0), Floats(0));
  const Floats intersection = width * height;
  const Floats areas = a.area + b.area;
  return Divide(intersection, overUnion ? areas - intersection : areas);
}

// Writes `count` elements of a row of `out`. values(i) gives a vector of them from the i-th on.
template <class Values>
void WriteRow(const View<2>& out, int64_t row, int64_t column, int64_t count, const Values& values) {
  const int64_t step = out.stride[1];
  const int64_t offset = row * out.stride[0] + column * step;
  if (out.type == ElementType::kFloat32 && step == 1 && count >= kLanes) {
    float* to = static_cast<float*>(out.data) + offset;
    const int64_t ahead = std::max(out.stride[0], kPrefetchFloats);  // the next row, unless that is too near
    for (int64_t i = 0; i < count - kLanes; i += kLanes) {
      __builtin_prefetch(to + i + ahead, 1);
      values(i).store_unaligned(to + i);
    }
    values(count - kLanes).store_unaligned(to + count - kLanes);  // may overlap the vector before it
    return;
  }
  std::array<float, kTileColumns> wide;
  for (int64_t i = 0; i < count; i += kLanes) values(i).store_unaligned(&wide[i]);
  WithFloats(out, [&](auto* data) {
    for (int64_t i = 0; i < count; ++i) Narrow(wide[i], data[offset + i * step]);
  });
}

void Pairwise(Side down, Side across, View<2> out, bool overUnion) {
  const bool columnMajor = out.stride[0] < out.stride[1] && out.shape[0] >= kLanes;
  if (columnMajor || out.shape[1] < std::min(kLanes, out.shape[0])) {
    std::swap(down, across);
    out = Transposed(out);
  }
  const int64_t tilesAcross = CeilDiv(out.shape[1], kTileColumns);
  const int64_t tiles = CeilDiv(out.shape[0], kTileRows) * tilesAcross;
  const int threads = ThreadsFor(static_cast<double>(out.shape[0] * out.shape[1]) * kNanosecondsPerPair, tiles);
  ParallelFor(threads, tiles, [&](int64_t tile, int /*thread*/) {
    const int64_t top = tile / tilesAcross * kTileRows;
    const int64_t left = tile % tilesAcross * kTileColumns;
    const int64_t height = std::min(kTileRows, out.shape[0] - top);
    const int64_t width = std::min(kTileColumns, out.shape[1] - left);
    const BoxTile<kTileRows> rows(down, top, height);
    const BoxTile<kTileColumns> columns(across, left, width);
    for (int64_t row = 0; row < height; ++row) {
      const auto values = [&columns, box = rows.Repeated(row), overUnion](int64_t i) {
        return Overlap(box, columns.From(i), overUnion);
      };
      WriteRow(out, top + row, left, width, values);
    }
  });
}

void Aligned(const Side& first, const Side& second, const View<2>& out, bool overUnion) {
  const int64_t pairs = out.shape[0];
  const int64_t tiles = CeilDiv(pairs, kAlignedRows);
  const int threads = ThreadsFor(static_cast<double>(pairs) * kNanosecondsPerAlignedPair, tiles);
  ParallelFor(threads, tiles, [&](int64_t tile, int /*thread*/) {
    const int64_t top = tile * kAlignedRows;
    const int64_t height = std::min(kAlignedRows, pairs - top);
    const BoxTile<kAlignedRows> a(first, top, height);
    const BoxTile<kAlignedRows> b(second, top, height);
    const auto values = [&a, &b, overUnion](int64_t i) { return Overlap(a.From(i), b.From(i), overUnion); };
    WriteRow(Transposed(out), 0, top, height, values);
  });
}

}  // namespace

template <>
Plan MakePlan(const IouProblem& problem) {
  const auto run = [problem](std::byte* /*workspace*/, aclrtStream /*stream*/) {
    const bool overUnion = !problem.overForeground;
    const Side boxes{problem.boxes, problem.eps, overUnion};
    const Side gtBoxes{problem.gtBoxes, problem.eps, true};
    if (problem.aligned) return Aligned(boxes, gtBoxes, problem.overlap, overUnion);
    return Pairwise(boxes, gtBoxes, problem.overlap, overUnion);
  };
  return {0, run};
}

}  // namespace geomops::GEOMOPS_LEVEL
