// Upright boxes, one by one and a vector at a time. Boxes of any other kind are found by the upright ones around them.
#pragma once

#include <algorithm>

#include "op_cpu/lib/io/elements.h"

namespace geomops::GEOMOPS_LEVEL {

struct Box {
  std::array<Real, 2> low;
  std::array<Real, 2> high;

  [[nodiscard]] Real Side(int axis) const { return high[axis] - low[axis]; }
  [[nodiscard]] double Center(int axis) const { return 0.5 * low[axis] + 0.5 * high[axis]; }
  [[nodiscard]] bool Equals(const Box& other) const { return low == other.low && high == other.high; }
  // NaN for a box that can neither suppress nor be suppressed.
  [[nodiscard]] Real Area() const {
    const Real area = Side(0) * Side(1);
    return ((Side(0) > 0) & (area > 0) & (area < kInfinity)) != 0 ? area : kNan;
  }
};

struct alignas(sizeof(Floats)) BoxLanes {
  static constexpr Real kSuppressed = kInfinity;  // in place of the area

  void Set(int64_t lane, const Box& box) {
    x0[lane] = box.low[0];
    y0[lane] = box.low[1];
    x1[lane] = box.high[0];
    y1[lane] = box.high[1];
    area[lane] = box.Area();
  }

  [[nodiscard]] Box At(int64_t lane) const { return {{x0[lane], y0[lane]}, {x1[lane], y1[lane]}}; }

  // The length that each has in common with `box` along an axis, which is negative if they are apart.
  [[nodiscard]] Floats Overlap(const Box& box, int axis) const {
    return xsimd::min(Load((axis == 0 ? x1 : y1).data()), Floats(box.high[axis])) -
           xsimd::max(Load((axis == 0 ? x0 : y0).data()), Floats(box.low[axis]));
  }

  // Those that are still there, and have more than an edge in common with `box`.
  [[nodiscard]] auto Meet(const Box& box) const {
    return (xsimd::min(Overlap(box, 0), Overlap(box, 1)) > Real{0}) & (Load(area.data()) < kSuppressed);
  }

  std::array<Real, kLanes> x0, y0, x1, y1, area;
};

// Calls take(i, value) for the rows indexOf(i) from i = `begin` to `end`, of `count`. value(c) gives column c.
template <class IndexOf, class Take>
void ForEachBox(const View<2>& rows, int64_t begin, int64_t end, int64_t count, const IndexOf& indexOf,
                const Take& take) {
  constexpr int64_t kAhead = 48;
  const std::array<int64_t, 2> stride = rows.stride;
  WithFloats(rows, [&](const auto* data) {
    for (int64_t i = begin; i < end; ++i) {
      const auto* box = data + indexOf(i) * stride[0];
      __builtin_prefetch(data + indexOf(std::min(i + kAhead, count - 1)) * stride[0]);
      take(i, [&](int64_t column) { return Widen(box[column * stride[1]]); });
    }
  });
}

}  // namespace geomops::GEOMOPS_LEVEL
