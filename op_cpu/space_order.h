// Puts the points of a cloud in an order in which neighbours in the list are neighbours in space.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/elements.h"
#include "op_cpu/sort.h"

namespace geomops::GEOMOPS_LEVEL {

using Point = std::array<float, 4>;  // the fourth is 0, and makes it a vector

class SpaceOrder {
 public:
  SpaceOrder(Arena& arena, int64_t capacity)
      : points_(arena.Take<Point>(capacity)),
        order_(arena.Take<Ranked>(capacity)),
        spare_(arena.Take<Ranked>(capacity)) {}

  // Leaves out the points that are not finite. Without `sort`, the others stay in the order of their indices.
  void Read(const View<2>& rows, bool sort) {
    int64_t count = 0;
    WithFloats(rows, [&](const auto* data) {
      const int64_t step = rows.stride[1];
      for (int32_t i = 0; i < rows.shape[0]; ++i, data += rows.stride[0]) {
        const float x = Widen(data[0]), y = Widen(data[step]), z = Widen(data[2 * step]);
        points_[i] = {x, y, z, 0};
        order_[count].index = i;
        count += (x - x) + (y - y) + (z - z) == 0 ? 1 : 0;
      }
    });
    count_ = count;
    if (sort && count > kCrowd) Sort(order_, count);
  }

  [[nodiscard]] int64_t Count() const { return count_; }
  [[nodiscard]] int32_t IndexAt(int64_t place) const { return order_[place].index; }
  [[nodiscard]] const Point& operator[](int32_t index) const { return points_[index]; }

 private:
  using Quad = xsimd::make_sized_batch_t<float, 4>;
  static constexpr int64_t kCrowd = 64;
  static constexpr int64_t kBlock = 64;

  // Along a Hilbert curve through the cells of a cube around the points. The points of a crowded cell get a cube of
  // their own, so an outlier costs one more sort.
  void Sort(Ranked* items, int64_t count) {
    Quad low(kInfinity);
    Quad high(-kInfinity);
    for (int64_t i = 0; i < count; ++i) {
      const Quad point = Quad::load_aligned(points_[items[i].index].data());
      low = xsimd::min(low, point);
      high = xsimd::max(high, point);
    }
    const int bits = count < 2048 ? 5 : count < 32768 ? 7 : 10;  // of each axis: two or three passes of the sort
    const Quad origin = low * 0.5F;                              // halved, so that no difference overflows
    const float scale = (static_cast<float>(1 << bits) - 0.5F) / xsimd::reduce_max(high * 0.5F - origin);
    if (!std::isfinite(scale)) return;

    for (int64_t first = 0; first < count; first += kBlock) {
      const int64_t size = std::min(count - first, kBlock);
      alignas(64) std::array<std::array<int32_t, kBlock>, 3> cells{};
      for (int64_t i = 0; i < size; ++i) {
        alignas(16) std::array<int32_t, 4> cell;
        const Quad point = Quad::load_aligned(points_[items[first + i].index].data());
        xsimd::to_int((point * 0.5F - origin) * scale).store_aligned(cell.data());
        for (int axis = 0; axis < 3; ++axis) cells[axis][i] = cell[axis];
      }
      for (int64_t i = 0; i < kBlock; i += kLanes) {
        const auto load = [&](int axis) { return Ints::load_aligned(&cells[axis][i]); };
        HilbertPlace({load(0), load(1), load(2)}, bits).store_aligned(&cells[0][i]);
      }
      for (int64_t i = 0; i < size; ++i) items[first + i].value = BitCast<float>(cells[0][i] + (1 << 23));
    }
    const Ranked* sorted = SortFalling(items, spare_, count);
    if (sorted != items) std::copy_n(sorted, count, items);

    for (int64_t first = 0; first + kCrowd < count; ++first) {
      if (items[first].value != items[first + kCrowd].value) continue;
      int64_t end = first + kCrowd;
      while (end < count && items[end].value == items[first].value) ++end;
      Sort(items + first, end - first);
      first = end - 1;
    }
  }

  // J. Skilling, "Programming the Hilbert curve" (2004): turn each cell into its parent's frame, then undo a Gray code.
  static Ints HilbertPlace(std::array<Ints, 3> cell, int bits) {
    for (int32_t bit = 1 << (bits - 1); bit > 1; bit >>= 1) {
      for (Ints& axis : cell) {
        const Ints swapping = xsimd::bitwise_cast((axis & bit) == 0) & (bit - 1);
        const Ints swapped = (cell[0] ^ axis) & swapping;
        axis ^= swapped;
        cell[0] ^= swapped ^ swapping ^ (bit - 1);
      }
    }
    Ints place(0);
    for (Ints axis : cell) {
      axis = (axis | axis << 16) & 0x030000FF;
      axis = (axis | axis << 8) & 0x0300F00F;
      axis = (axis | axis << 4) & 0x030C30C3;
      place = place << 1 | ((axis | axis << 2) & 0x09249249);
    }
    for (int shift = 1; shift < 32; shift *= 2) place ^= place >> shift;
    return place;
  }

  Point* points_;  // by index
  Ranked* order_;
  Ranked* spare_;
  int64_t count_ = 0;
};

}  // namespace geomops::GEOMOPS_LEVEL
