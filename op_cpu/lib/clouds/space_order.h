// Puts the points of a cloud in an order in which neighbours in the list are neighbours in space.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/interrupts.h"
#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/sort.h"

namespace geomops::GEOMOPS_LEVEL {

using Point = std::array<Real, 4>;  // the fourth is 0, and makes it a vector

// The upright box around some points. The compiler's own vector type has four doubles at every level.
struct PointBounds {
  using Quad [[gnu::vector_size(sizeof(Point))]] = Real;

  void Add(const PointBounds& other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }

  void Add(const Point& point) {
    Quad at;
    std::memcpy(&at, point.data(), sizeof(at));
    Add(PointBounds{at, at});
  }

  Quad low{kInfinity, kInfinity, kInfinity, kInfinity};
  Quad high = -low;
};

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
        const Real x = Widen(data[0]), y = Widen(data[step]), z = Widen(data[2 * step]);
        points_[i] = {x, y, z, 0};
        order_[count].index = i;
        count += x * 0 + y * 0 + z * 0 == 0 ? 1 : 0;  // else it is NaN
      }
    });
    if (sort && count > kCrowd && Sort(order_, count, copies, /*depth=*/0)) {
      count = std::remove_if(order_, order_ + count, [](const Ranked& item) { return item.index < 0; }) - order_;
    }
    count_ = count;
  }

  [[nodiscard]] int64_t Count() const { return count_; }
  [[nodiscard]] int32_t IndexAt(int64_t place) const { return order_[place].index; }
  [[nodiscard]] const Point& operator[](int32_t index) const { return points_[index]; }

 private:
  static constexpr int64_t kCrowd = 64;
  static constexpr int64_t kBlock = 64;
  static constexpr int kDeepest = 32;  // cubes within cubes, each of which takes some stack
  using Cells = std::array<std::array<int32_t, kBlock>, 3>;

  // Along a Hilbert curve through the cells of a cube around the points. The points of a crowded cell get a cube of
  // their own, so an outlier costs one more sort. Surplus copies get the index -1; returns whether there are any.
  bool Sort(Ranked* items, int64_t count, int64_t copies, int depth) {
    PointBounds bounds;
    for (int64_t i = 0; i < count; ++i) bounds.Add(points_[items[i].index]);
    const auto isFlat = [&](int axis) { return bounds.low[axis] == bounds.high[axis]; };
    if (isFlat(0) && isFlat(1) && isFlat(2)) {
      for (int64_t i = copies; i < count; ++i) items[i].index = -1;
      return copies < count;
    }
    if (depth == kDeepest || !PlaceOnCurve(items, count, bounds)) return false;
    const Ranked* sorted = SortFalling(items, spare_, count);
    if (sorted != items) std::copy_n(sorted, count, items);

    bool surplus = false;
    for (int64_t first = 0; first + kCrowd < count; ++first) {
      if (items[first].value != items[first + kCrowd].value) continue;
      int64_t end = first + kCrowd;
      while (end < count && items[end].value == items[first].value) ++end;
      surplus |= Sort(items + first, end - first, copies, depth + 1);
      first = end - 1;
    }
    return surplus;
  }

  // Gives each item the place of its cell as its value. False if the cube is too small to be cut.
  [[gnu::noinline]] bool PlaceOnCurve(Ranked* items, int64_t count, const PointBounds& bounds) const {
    using Quad = PointBounds::Quad;
    using CellQuad [[gnu::vector_size(16)]] = int32_t;
    constexpr Real kHalf = 0.5;  // positions are halved, so that no difference overflows
    const int bits = count < 2048 ? 5 : count < 32768 ? 7 : 10;  // of each axis: two or three passes of the sort
    const Quad origin = bounds.low * kHalf;
    const Quad sides = bounds.high * kHalf - origin;
    const Real scale = (static_cast<Real>(1 << bits) - kHalf) / std::max({sides[0], sides[1], sides[2]});
    if (!std::isfinite(scale)) return false;

    for (int64_t first = 0; first < count; first += kBlock) {
      StopIfInterruptedEvery<1024>(first / kBlock);
      const int64_t size = std::min(count - first, kBlock);
      alignas(64) std::array<std::array<int32_t, 4>, kBlock> ofPoints;
      for (int64_t i = 0; i < kBlock; ++i) {
        Quad at;
        std::memcpy(&at, points_[items[first + std::min(i, size - 1)].index].data(), sizeof(at));
        ofPoints[i] = BitCast<std::array<int32_t, 4>>(__builtin_convertvector((at * kHalf - origin) * scale, CellQuad));
      }
      alignas(64) Cells cells;
      for (int64_t i = 0; i < kBlock; ++i) {
        for (int axis = 0; axis < 3; ++axis) cells[axis][i] = ofPoints[i][axis];
      }
      ToHilbertPlaces(cells, bits);
      for (int64_t i = 0; i < size; ++i) items[first + i].value = BitCast<float>(cells[0][i] + (1 << 23));
    }
    return true;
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
