// Puts the points of a cloud in an order in which neighbours in the list are neighbours in space.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/sort.h"

namespace geomops::GEOMOPS_LEVEL {

using Point = std::array<float, 4>;  // the fourth is 0, and makes it a vector

class SpaceOrder {
 public:
  SpaceOrder(Arena& arena, int64_t capacity)
      : points_(arena.Take<Point>(capacity)),
        order_(arena.Take<Ranked>(capacity)),
        spare_(arena.Take<Ranked>(capacity)) {}

  static constexpr int64_t kAllCopies = INT64_MAX;

  // Leaves out the points that are not finite. Without `sort`, the others stay in the order of their indices.
  // Of a crowd of equal points, such as padding, it may leave out all but the first `copies`.
  void Read(const View<2>& rows, bool sort, int64_t copies = kAllCopies) {
    int64_t count = 0;
    WithFloats(rows, [&](const auto* data) {
      const int64_t step = rows.stride[1];
      for (int32_t i = 0; i < rows.shape[0]; ++i, data += rows.stride[0]) {
        const float x = Widen(data[0]), y = Widen(data[step]), z = Widen(data[2 * step]);
        points_[i] = {x, y, z, 0};
        order_[count].index = i;
        count += x * 0 + y * 0 + z * 0 == 0 ? 1 : 0;  // else it is NaN
      }
    });
    if (sort && count > kCrowd && Sort(order_, count, copies)) {
      count = std::remove_if(order_, order_ + count, [](const Ranked& item) { return item.index < 0; }) - order_;
    }
    count_ = count;
  }

  [[nodiscard]] int64_t Count() const { return count_; }
  [[nodiscard]] int32_t IndexAt(int64_t place) const { return order_[place].index; }
  [[nodiscard]] const Point& operator[](int32_t index) const { return points_[index]; }

 private:
  using Quad = xsimd::make_sized_batch_t<float, 4>;
  static constexpr int64_t kCrowd = 64;
  static constexpr int64_t kBlock = 64;
  using Cells = std::array<std::array<int32_t, kBlock>, 3>;

  // Along a Hilbert curve through the cells of a cube around the points. The points of a crowded cell get a cube of
  // their own, so an outlier costs one more sort. Surplus copies get the index -1; returns whether there are any.
  bool Sort(Ranked* items, int64_t count, int64_t copies) {
    const auto at = [&](int64_t i) { return Quad::load_aligned(points_[items[i].index].data()); };
    Quad low(kInfinity);
    Quad high(-kInfinity);
    for (int64_t i = 0; i < count; ++i) {
      low = xsimd::min(low, at(i));
      high = xsimd::max(high, at(i));
    }
    if (xsimd::all(low == high)) {
      for (int64_t i = copies; i < count; ++i) items[i].index = -1;
      return copies < count;
    }
    const int bits = count < 2048 ? 5 : count < 32768 ? 7 : 10;  // of each axis: two or three passes of the sort
    const Quad origin = low * 0.5F;                              // halved, so that no difference overflows
    const float scale = (static_cast<float>(1 << bits) - 0.5F) / xsimd::reduce_max(high * 0.5F - origin);
    if (!std::isfinite(scale)) return false;

    for (int64_t first = 0; first < count; first += kBlock) {
      const int64_t size = std::min(count - first, kBlock);
      alignas(64) Cells cells;
      for (int64_t i = 0; i < kBlock; i += 4) {
        std::array<Quad, 4> square;
        for (int64_t j = 0; j < 4; ++j) square[j] = (at(first + std::min(i + j, size - 1)) * 0.5F - origin) * scale;
        xsimd::transpose(square.begin(), square.end());
        for (int axis = 0; axis < 3; ++axis) xsimd::to_int(square[axis]).store_aligned(&cells[axis][i]);
      }
      ToHilbertPlaces(cells, bits);
      for (int64_t i = 0; i < size; ++i) items[first + i].value = BitCast<float>(cells[0][i] + (1 << 23));
    }
    const Ranked* sorted = SortFalling(items, spare_, count);
    if (sorted != items) std::copy_n(sorted, count, items);

    bool surplus = false;
    for (int64_t first = 0; first + kCrowd < count; ++first) {
      if (items[first].value != items[first + kCrowd].value) continue;
      int64_t end = first + kCrowd;
      while (end < count && items[end].value == items[first].value) ++end;
      surplus |= Sort(items + first, end - first, copies);
      first = end - 1;
    }
    return surplus;
  }

  // J. Skilling, "Programming the Hilbert curve" (2004): turn each cell into its parent's frame, then undo a Gray code.
  // The places replace the first axis. Each step goes over the whole block, as it must wait for the last.
  static void ToHilbertPlaces(Cells& cells, int bits) {
    for (int32_t bit = 1 << (bits - 1); bit > 1; bit >>= 1) {
      for (int64_t i = 0; i < kBlock; ++i) {
        for (auto& axis : cells) {
          const int32_t swapping = (axis[i] & bit) == 0 ? bit - 1 : 0;
          const int32_t swapped = (cells[0][i] ^ axis[i]) & swapping;
          axis[i] ^= swapped;
          cells[0][i] ^= swapped ^ swapping ^ (bit - 1);
        }
      }
    }
    for (int64_t i = 0; i < kBlock; ++i) {
      int32_t place = 0;
      for (const auto& axis : cells) {
        int32_t spread = (axis[i] | axis[i] << 16) & 0x030000FF;
        spread = (spread | spread << 8) & 0x0300F00F;
        spread = (spread | spread << 4) & 0x030C30C3;
        place = place << 1 | ((spread | spread << 2) & 0x09249249);
      }
      for (int shift : {1, 2, 4, 8, 16}) place ^= place >> shift;
      cells[0][i] = place;
    }
  }

  Point* points_;  // by index
  Ranked* order_;
  Ranked* spare_;
  int64_t count_ = 0;
};

}  // namespace geomops::GEOMOPS_LEVEL
