// The overlap of two rotated boxes, with no branch and no list of corners. docs/rotated.md has the picture.
// python/geomops/_core/_rotated.py takes the same steps.
#pragma once

#include "op_common/elementary.h"
#include "op_common/rotated_format.h"

namespace geomops::lanewise {

// Within these, no area or volume leaves the range of normal floats, even times kLeastScale.
// clang-format off
template <typename V> constexpr auto kShortestSide = ByType<V>(0x1p-30F, 0x1p-300);
template <typename V> constexpr auto kFarthestReach = ByType<V>(0x1p40F, 0x1p300);
template <typename V> constexpr auto kLeastScale = ByType<V>(0x1p-30F, 0x1p-60);
template <typename V> constexpr auto kLeastDivisor = ByType<V>(0x1p-126F, 0x1p-1022);
// Times each box's half width plus half height: twice the area that rounding leaves to boxes that are barely apart.
template <typename V> constexpr auto kNoise = ByType<V>(0x1p-22F, 0x1p-51);
// clang-format on

template <typename V>
using ReachOf = decltype(kFarthestReach<V>);

// Seen from above. An empty box has no size.
template <typename V>
struct RotatedBox {
  Xy<V> center;
  Xy<V> half;  // of the width and the height
  Xy<V> axis;  // the direction of the width
};

// Seen from the side.
template <typename V>
struct Elevation {
  V center;
  V half;
};

// The sizes of an overlap and of its two boxes, each times `scale`. That puts off the one division that it takes.
template <typename V>
struct Overlap {
  V shared;
  V first;
  V second;
  V scale;
};

// Whether a box is not empty. A NaN in `reach` makes it so.
template <typename V>
GEOMOPS_SHARED auto InRange(const V& reach, const V& shortest, ReachOf<V> farthest = kFarthestReach<V>) {
  return Below(Select(Below(reach, farthest), shortest * -1.0F, ZerosLike(reach)), -kShortestSide<V>);
}

// column(c) gives the caller's column c, of `columns`.
template <typename V, typename Column>
GEOMOPS_SHARED RotatedBox<V> FromAbove(const Column& column, uint32_t columns,
                                       ReachOf<V> farthest = kFarthestReach<V>) {
  const auto flat = [&](uint32_t index) { return column(ColumnFromAbove(index, columns)); };
  const Xy<V> center{flat(0), flat(1)};
  const Xy<V> sides{flat(2), flat(3)};
  const V angle = flat(4);
  const auto counts = InRange(Sum(Abs(center) + sides) + angle * 0.0F, Minimum(sides.x, sides.y), farthest);
  const auto orZero = [&](const V& value) { return Select(counts, value, ZerosLike(value)); };
  return {
      {orZero(center.x), orZero(center.y)}, Xy<V>{orZero(sides.x), orZero(sides.y)} * 0.5F, Direction(orZero(angle))};
}

template <typename V, typename Column>
GEOMOPS_SHARED Elevation<V> FromTheSide(const Column& column) {
  const V center = column(kCenterZColumn);
  const V side = column(kSideZColumn);
  const auto counts = InRange(Abs(center) + side, side);
  return {Select(counts, center, ZerosLike(side)), Select(counts, side, ZerosLike(side)) * 0.5F};
}

// field(f) gives each RotatedField.
template <typename V, typename Field>
GEOMOPS_SHARED RotatedBox<V> FromFields(const Field& field) {
  return {{field(kCenterX), field(kCenterY)}, {field(kHalfX), field(kHalfY)}, {field(kAxisX), field(kAxisY)}};
}

// Half the sides of the upright box around a box. `slant` is its axis without the signs.
template <typename V>
GEOMOPS_SHARED Xy<V> Extent(const Xy<V>& half, const Xy<V>& slant) {
  return slant * half.x + Swapped(slant) * half.y;
}

// A line that passes `depth` inside a corner cuts off a triangle, or past the `nearer` corner a trapezoid.
template <typename V>
GEOMOPS_SHARED V Corner(const V& depth, const V& nearer) {
  const V tip = Minimum(depth, nearer);
  return (depth * 2.0F - tip) * tip;
}

// What two parallel lines, `half` from their middle, cut off a window whose own middle is `offset` from theirs; times
// 2 * cosine * sine. The window's width and height span `byWidth` and `byHeight` across the lines.
template <typename V>
GEOMOPS_SHARED V Cuts(const V& byWidth, const V& byHeight, const V& offset, const V& half) {
  const V nearer = Minimum(byWidth, byHeight);
  const V farther = Maximum(byWidth, byHeight);
  const V centered = (nearer + farther) * 0.5F - half;
  const V deep = Maximum(centered + offset, 0.0F);
  const V shallow = Span(centered, offset, /*clamped=*/true);
  // Only the deeper cut can pass the farther corner too. The trapezoid then sticks out of the window by a triangle.
  const V beyond = Minimum(Span(deep, farther, /*clamped=*/true), nearer);
  return Corner(shallow, nearer) + (Corner(deep, nearer) - beyond * beyond);
}

template <typename V>
GEOMOPS_SHARED Overlap<V> Intersect(const RotatedBox<V>& first, const RotatedBox<V>& second) {
  // Into the frame of the second box. The maximum makes the cosine of equal angles exactly 1.
  const Xy<V> center = InFrame(first.center - second.center, second.axis);
  const Xy<V> axis = InFrame(first.axis, second.axis);
  const Xy<V> slant{Maximum(Abs(axis.x), OneMinus(Abs(axis.y))), Abs(axis.y)};

  // The window is the part of the second box that lies within the upright box around the first.
  const Xy<V> extent = Extent(first.half, slant);
  const Xy<V> high = Minimum(extent + center, second.half);
  const Xy<V> minusLow = Minimum(extent - center, second.half);
  const Xy<V> window{Maximum(high.x + minusLow.x, 0.0F), Maximum(high.y + minusLow.y, 0.0F)};
  const Xy<V> offset = Abs(InFrame(center - (high - minusLow) * 0.5F, axis));

  // Each side of the first box cuts a corner off the window, and no two cuts meet there.
  const V scale = Maximum(Product(slant) * 2.0F, kLeastScale<V>);
  const V ends = Cuts(slant.x * window.x, slant.y * window.y, offset.x, first.half.x);
  const V flanks = Cuts(slant.y * window.x, slant.x * window.y, offset.y, first.half.y);
  const V left = Product(window) * scale - (ends + flanks);

  const Xy<V> areas = Xy<V>{Product(first.half), Product(second.half)} * (scale * 4.0F);
  const V noise = Sum(first.half) * Sum(second.half) * kNoise<V> * scale;
  const V shared = Select(Below(noise, left), Minimum(left, Minimum(areas.x, areas.y)), ZerosLike(left));
  return {shared, areas.x, areas.y, scale};
}

template <typename V>
GEOMOPS_SHARED V SharedDepth(const Elevation<V>& first, const Elevation<V>& second) {
  const V depth = Span(first.half + second.half, Abs(first.center - second.center), /*clamped=*/true);
  return Minimum(depth, Minimum(first.half + first.half, second.half + second.half));
}

// From areas to volumes.
template <typename V>
GEOMOPS_SHARED Overlap<V> Extrude(const Overlap<V>& areas, const Elevation<V>& first, const Elevation<V>& second) {
  const Xy<V> sides{first.half + first.half, second.half + second.half};
  return {areas.shared * SharedDepth(first, second), areas.first * sides.x, areas.second * sides.y, areas.scale};
}

template <typename V>
GEOMOPS_SHARED V Union(const Overlap<V>& sizes) {
  return sizes.first + sizes.second - sizes.shared;
}

// first(f) and second(f) give each RotatedField.
template <typename V, typename First, typename Second>
GEOMOPS_SHARED V RotatedIou(const First& first, const Second& second, bool solid, RotatedMode mode) {
  Overlap<V> sizes = Intersect(FromFields<V>(first), FromFields<V>(second));
  if (solid) sizes = Extrude(sizes, {first(kCenterZ), first(kHalfZ)}, {second(kCenterZ), second(kHalfZ)});
  if (mode == RotatedMode::kOverlap) return sizes.shared / sizes.scale;
  const V whole = Maximum(mode == RotatedMode::kIou ? Union(sizes) : sizes.second, kLeastDivisor<V>);
  return Minimum(sizes.shared / whole, 1.0F);  // the chip's quotient of equal numbers may be above 1
}

// Whether the IoU from above exceeds the threshold. There is no division, so every back end decides alike.
template <typename V, typename Kept, typename Candidate, typename Number>
GEOMOPS_SHARED auto Suppresses(const Kept& kept, const Candidate& candidate, Number threshold) {
  const Overlap<V> sizes = Intersect(FromFields<V>(kept), FromFields<V>(candidate));
  return Below(Union(sizes) * threshold, sizes.shared);
}

}  // namespace geomops::lanewise
