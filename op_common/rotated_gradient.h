// The gradient of a measure of two rotated boxes in one of them, `own`. Swapping them gives the other's.
// python/geomops/_core/_rotated_gradient.py takes the same steps.
//
// As a side moves outwards, the shared area grows by the length of it that lies in the other box. So each side is
// clipped to that box, and no corner of the intersection is needed.
#pragma once

#include <initializer_list>

#include "op_common/probiou.h"

namespace geomops::lanewise {

// Sides are parallel if their sine is below this; and on one line if also their distance is, as a share of the boxes.
template <typename V>
constexpr auto kTie = ByType<V>(0x1p-21F, 0x1p-50);
template <typename V>
constexpr auto kEndless = ByType<V>(0x1p100F, 0x1p900);
template <typename V>
constexpr auto kLeastSize = ByType<V>(0x1p-100F, 0x1p-1000);  // below that of any box

template <typename V>
struct RotatedGradient {
  Xy<V> center;
  Xy<V> sides;
  V angle;
  V centerZ;
  V sideZ;
};

// What the forward pass gave, and how the caller's loss changes with that.
template <typename V>
struct Outcome {
  V result;
  V incoming;
  V isSecond;  // 1 if `own` is of the second set, and else 0
};

// The other box in the frame of `own`, described from the side that is nearest to the x axis. In each pair, x serves
// the sides of `own` that face along x.
template <typename V>
struct Slabs {
  Xy<V> center;
  Xy<V> steep;   // how fast the middle of the slab that runs along a side moves along that side, as the side moves out
  Xy<V> along;   // half the length that this slab cuts from the side's line
  Xy<V> gentle;  // the same two for the slab that crosses the side
  Xy<V> across;
  Xy<V> inside;  // a parallel side is inside its slab below this distance from the centre, and outside beyond the next
  Xy<V> outside;
};

template <typename V>
GEOMOPS_SHARED Slabs<V> SlabsOf(const RotatedBox<V>& own, const RotatedBox<V>& other) {
  const Xy<V> given = InFrame(other.axis, own.axis);
  const auto turned = Below(Abs(given.x), Abs(given.y));
  const Xy<V> axis = Where(turned, Xy<V>{given.y, given.x * -1.0F}, given);
  const Xy<V> half = Where(turned, Swapped(other.half), other.half);

  const auto parallel = Below(Abs(axis.y), kTie<V>);
  const V endless = ZerosLike(axis.x) + kEndless<V>;
  const V sine = Select(parallel, axis.x, axis.y);  // any that is not 0
  const V cotangent = axis.x / sine;
  const V tangent = axis.y / axis.x;
  const V room = Sum(own.half + half) * kTie<V>;
  const Xy<V> always{endless, endless};
  return {InFrame(other.center - own.center, own.axis),
          {cotangent * -1.0F, cotangent},
          Where(parallel, always, Xy<V>{half.x / Abs(sine), half.y / Abs(sine)}),
          {tangent, tangent * -1.0F},
          {half.y / Abs(axis.x), half.x / Abs(axis.x)},
          Where(parallel, half - room, always),
          Where(parallel, half + room, always)};
}

// The part of a side that lies in the other box. A side on one line with one of that box counts half.
template <typename V>
struct Clipped {
  Xy<V> length;
  Xy<V> middle;  // doubled, from the centre of the other box
};

// Of the two sides that lie `out` from the centre of the other box.
template <typename V>
GEOMOPS_SHARED Clipped<V> Clip(const Xy<V>& out, const Xy<V>& start, const Xy<V>& end, const Slabs<V>& slabs) {
  const Xy<V> steep = out * slabs.steep;
  const Xy<V> gentle = out * slabs.gentle;
  const Xy<V> low = Maximum(Maximum(steep - slabs.along, gentle - slabs.across), start);
  const Xy<V> high = Minimum(Minimum(steep + slabs.along, gentle + slabs.across), end);
  const Xy<V> length = Span(high, low, /*clamped=*/true);
  const Xy<V> none{ZerosLike(out.x), ZerosLike(out.x)};
  const Xy<V> atEdge = WhereBelow(Abs(out), slabs.outside, length * 0.5F, none);
  return {WhereBelow(Abs(out), slabs.inside, length, atEdge), low + high};
}

// Of the shared area. `center` is in the frame of `own`, and `sides` is doubled.
template <typename V>
GEOMOPS_SHARED RotatedGradient<V> OfSharedArea(const RotatedBox<V>& own, const RotatedBox<V>& other) {
  const Slabs<V> slabs = SlabsOf(own, other);
  const Xy<V> ahead = own.half - slabs.center;
  const Xy<V> behind = own.half * -1.0F - slabs.center;
  const Clipped<V> front = Clip(ahead, Swapped(behind), Swapped(ahead), slabs);
  const Clipped<V> back = Clip(behind, Swapped(behind), Swapped(ahead), slabs);
  const Xy<V> shift = front.length - back.length;
  const Xy<V> moment = (front.length * front.middle - back.length * back.middle) * 0.5F + shift * Swapped(slabs.center);
  return {shift, front.length + back.length, moment.y - moment.x, ZerosLike(shift.x), ZerosLike(shift.x)};
}

// 1 where a < b, a half where they are equal, and else 0.
template <typename V>
GEOMOPS_SHARED V ShareBelow(const V& a, const V& b) {
  const V zero = ZerosLike(a);
  return Select(Below(a, b), zero + 1.0F, Select(Below(b, a), zero, zero + 0.5F));
}

template <typename V>
GEOMOPS_SHARED Xy<V> OutOfFrame(const Xy<V>& point, const Xy<V>& axis) {
  return {point.x * axis.x - point.y * axis.y, point.y * axis.x + point.x * axis.y};
}

// The result says how much is shared, which saves working it out again. Where it is 0, so is the gradient.
template <typename V, typename Own, typename Other>
GEOMOPS_SHARED RotatedGradient<V> OverlapGradient(const Own& own, const Other& other, const Outcome<V>& outcome,
                                                  bool solid, RotatedMode mode) {
  const RotatedBox<V> box = FromFields<V>(own);
  const RotatedBox<V> otherBox = FromFields<V>(other);
  const V zero = ZerosLike(outcome.result);
  const V area = Product(box.half) * 4.0F;
  Xy<V> sizes{area, Product(otherBox.half) * 4.0F};
  const auto heightOf = [](const auto& field) { return V(field(kHalfZ)) + field(kHalfZ); };
  if (solid) sizes = sizes * Xy<V>{heightOf(own), heightOf(other)};

  // How the loss changes with what is shared, and how it falls with the size of `own`.
  V byShared = Select(Below(zero, outcome.result), outcome.incoming, zero);
  V bySize = zero;
  V shared = outcome.result;
  if (mode == RotatedMode::kIou) {
    const V growth = outcome.result + 1.0F;
    const V either = Maximum(Sum(sizes) / growth, kLeastSize<V>);
    bySize = byShared / either * outcome.result;
    byShared = byShared / either * growth;
    shared = shared * either;
  } else if (mode == RotatedMode::kIof) {
    const V whole = Maximum(Select(Below(zero, outcome.isSecond), sizes.x, sizes.y), kLeastSize<V>);
    byShared = byShared / whole;
    bySize = byShared * outcome.result * outcome.isSecond;
    shared = shared * whole;
  }

  RotatedGradient<V> by = OfSharedArea(box, otherBox);
  if (solid) {
    const V offset = V(own(kCenterZ)) - other(kCenterZ);
    const V excess = V(own(kHalfZ)) - other(kHalfZ);
    const Xy<V> ends{ShareBelow(excess, offset * -1.0F), ShareBelow(excess, offset)};  // its top and bottom, if inside
    const V depth = SharedDepth<V>({own(kCenterZ), own(kHalfZ)}, {other(kCenterZ), other(kHalfZ)});
    const V byDepth = byShared * (shared / Maximum(depth, kLeastSize<V>));
    by.centerZ = byDepth * (ends.x - ends.y) + 0.0F;
    by.sideZ = byDepth * Sum(ends) * 0.5F - bySize * area + 0.0F;
    byShared = byShared * depth;
    bySize = bySize * heightOf(own);
  }
  // Adding 0 clears the sign of a zero, which from Minimum or Maximum depends on the processor.
  return {OutOfFrame(by.center, box.axis) * byShared + 0.0F,
          by.sides * (byShared * 0.5F) - Swapped(box.half) * (bySize * 2.0F) + 0.0F, by.angle * byShared + 0.0F,
          by.centerZ, by.sideZ};
}

// This works the result out again: near 1 it is too coarse to say how far apart the Gaussians are.
template <typename V>
GEOMOPS_SHARED RotatedGradient<V> ProbIouGradient(const RotatedBox<V>& own, const RotatedBox<V>& other,
                                                  const Outcome<V>& outcome) {
  const GaussianPair<V> pair = PairOf(own, other);
  const V mahalanobis = Minimum(Mahalanobis(pair), kFarApart);
  const Likeness<V> likeness = LikenessOf(pair, mahalanobis);
  const V zero = ZerosLike(outcome.result);
  const V counted = Select(Below(zero, outcome.result), outcome.incoming, zero);
  // Half the slope in the Bhattacharyya distance.
  const V slope =
      Select(Below(likeness.gap, kLeastGap<V>), zero, counted * likeness.coefficient / Hellinger(likeness) * -0.25F);
  const V byDistance = slope / (pair.determinant + kProbEps<V>)*0.5F;
  const V byDeterminant = slope / pair.most - byDistance * mahalanobis;
  const V byLeast = slope * (pair.determinant / pair.most) / pair.least * -1.0F;

  const Xy<V> variance = own.half * own.half;
  const Xy<V> otherVariance = other.half * other.half;
  const Xy<V> squares = pair.turn * pair.turn;
  const Xy<V> widening =
      Swapped(variance + otherVariance) * squares.x + (Swapped(variance) + otherVariance) * squares.y;
  const Xy<V> byVariance = Swapped(pair.offset * pair.offset) * byDistance + widening * byDeterminant;
  const Xy<V> bySides = own.half * byVariance + Swapped(own.half) * (Product(other.half) * byLeast * 2.0F);
  const Xy<V> pull = OutOfFrame(pair.offset * Swapped(variance), own.axis) +
                     OutOfFrame(pair.otherOffset * Swapped(otherVariance), other.axis);
  const V twist =
      Product(pair.turn) * (otherVariance.x - otherVariance.y) * byDeterminant - Product(pair.offset) * byDistance;
  return {pull * (byDistance * 2.0F) + 0.0F, bySides * kDeviationPerHalf<V> + 0.0F,
          twist * (variance.x - variance.y) * 2.0F + 0.0F, zero, zero};
}

// own(f) and other(f) give each RotatedField. Calls take(column, slope) for each of the caller's columns.
template <typename V, typename Own, typename Other, typename Take>
GEOMOPS_SHARED void DifferentiateRotated(const Own& own, const Other& other, const Outcome<V>& outcome,
                                         uint32_t columns, RotatedMode mode, const Take& take) {
  const RotatedGradient<V> by = mode == RotatedMode::kProbIou
                                    ? ProbIouGradient(FromFields<V>(own), FromFields<V>(other), outcome)
                                    : OverlapGradient(own, other, outcome, columns == kSolidColumns, mode);
  uint32_t flat = 0;
  for (const V& slope : {by.center.x, by.center.y, by.sides.x, by.sides.y, by.angle}) {
    take(ColumnFromAbove(flat++, columns), slope);
  }
  if (columns == kFlatColumns) return;
  take(kCenterZColumn, by.centerZ);
  take(kSideZColumn, by.sideZ);
}

}  // namespace geomops::lanewise
