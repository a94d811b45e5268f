// ProbIoU: how alike two Gaussians are, each with the mean and covariance of a rotated box. docs/rotated.md defines it.
// python/geomops/_core/_probiou.py takes the same steps.
#pragma once

#include "op_common/rotated.h"

namespace geomops::lanewise {

// clang-format off
template <typename V> constexpr auto kProbEps = ByType<V>(1e-7F, 1e-7);
template <typename V> constexpr auto kLeastGap = ByType<V>(1e-7F, 9.9999995e-8);  // 1 - exp(-eps)
template <typename V> constexpr auto kDeviationPerHalf = ByType<V>(0.57735027F, 0.5773502691896258);  // 1 / sqrt(3)
// Within this, no product of four lengths overflows.
template <typename V> constexpr auto kGaussianReach = ByType<V>(0x1p30F, 0x1p250);
// Of a thinner Gaussian, the rounding of an angle would say more than the width.
template <typename V> constexpr auto kThinnest = ByType<V>(0x1p-16F, 0x1p-40);
// clang-format on

// Gaussians whose squared Mahalanobis distance is this or more have a ProbIoU of 0. So they have without this rule,
// unless they are so small that eps outweighs their determinant.
constexpr float kFarApart = 68;

// `half` becomes the two standard deviations. An empty box is put far from all others.
template <typename V>
GEOMOPS_SHARED RotatedBox<V> AsGaussian(const RotatedBox<V>& box) {
  const V thinnest = Maximum(box.half.x, box.half.y) * kThinnest<V>;
  const V x = Select(Below(ZerosLike(thinnest), thinnest), box.center.x, ZerosLike(thinnest) + 4 * kGaussianReach<V>);
  return {{x, box.center.y}, Maximum(box.half, {thinnest, thinnest}) * kDeviationPerHalf<V>, box.axis};
}

// What a mode makes of the caller's columns.
template <typename V, typename Column>
GEOMOPS_SHARED RotatedBox<V> FieldsFor(RotatedMode mode, const Column& column, uint32_t columns) {
  const bool gaussian = mode == RotatedMode::kProbIou;
  const RotatedBox<V> box = FromAbove<V>(column, columns, gaussian ? kGaussianReach<V> : kFarthestReach<V>);
  return gaussian ? AsGaussian(box) : box;
}

// What ProbIoU is made of, with S the sum of the two covariances and d the offset of the centres.
template <typename V>
struct GaussianPair {
  Xy<V> offset;       // d in the frame of the first
  Xy<V> otherOffset;  // and of the second
  Xy<V> turn;         // the axis of the first, in the frame of the second
  V determinant;      // of S
  V distance;         // d' adj(S) d
  V least;            // the determinant that equal shapes would give, plus eps
  V most;             // the determinant, plus eps times that
};

// Each sum has only positive terms, so slim boxes lose nothing to cancellation.
template <typename V>
GEOMOPS_SHARED GaussianPair<V> PairOf(const RotatedBox<V>& first, const RotatedBox<V>& second) {
  const Xy<V> own = first.half * first.half;
  const Xy<V> other = second.half * second.half;
  const Xy<V> offset = InFrame(first.center - second.center, first.axis);
  const Xy<V> otherOffset = InFrame(first.center - second.center, second.axis);
  const Xy<V> turn = InFrame(first.axis, second.axis);
  const V determinant = Sum(Xy<V>{Product(own + other), Product(own + Swapped(other))} * (turn * turn));
  const V distance = Sum(offset * offset * Swapped(own)) + Sum(otherOffset * otherOffset * Swapped(other));
  const V least = Product(first.half * second.half) * 4.0F + kProbEps<V>;
  return {offset, otherOffset, turn, determinant, distance, least, determinant + least * kProbEps<V>};
}

template <typename V>
GEOMOPS_SHARED auto AreNear(const GaussianPair<V>& pair) {
  return Below(pair.distance, pair.determinant * kFarApart);
}

// The Bhattacharyya coefficient, and 1 less it.
template <typename V>
struct Likeness {
  V coefficient;
  V gap;
};

// Squared. It is below kFarApart for a pair that is near, and may be anything for another.
template <typename V>
GEOMOPS_SHARED V Mahalanobis(const GaussianPair<V>& pair) {
  return pair.distance / (pair.determinant + kProbEps<V>);
}

// A root magnifies any error of a small gap. So the gap is made of differences that no division has touched.
template <typename V>
GEOMOPS_SHARED Likeness<V> LikenessOf(const GaussianPair<V>& pair, const V& mahalanobis) {
  const V fall = ExpMinusOne(mahalanobis, -0.25F);
  const V coefficient = (fall + 1.0F) * Root(pair.least / pair.most);
  const V lacking = pair.most - pair.least - fall * (fall + 2.0F) * pair.least;
  return {coefficient, lacking / (pair.most * (coefficient + 1.0F))};
}

template <typename V>
GEOMOPS_SHARED V Hellinger(const Likeness<V>& likeness) {
  return Root(Maximum(likeness.gap, kLeastGap<V>) + kProbEps<V>);
}

// first(f) and second(f) give each RotatedField of a Gaussian.
template <typename V, typename First, typename Second>
GEOMOPS_SHARED V ProbIou(const First& first, const Second& second) {
  const GaussianPair<V> pair = PairOf(FromFields<V>(first), FromFields<V>(second));
  const V hellinger = Hellinger(LikenessOf(pair, Mahalanobis(pair)));
  const V zero = ZerosLike(hellinger);
  return Select(AreNear(pair), Span(zero + 1.0F, hellinger, /*clamped=*/true), zero);
}

// Whether the squared coefficient exceeds `bound`. There is no division and no root, so every back end decides alike.
template <typename V, typename Kept, typename Candidate, typename Number>
GEOMOPS_SHARED auto GaussianSuppresses(const Kept& kept, const Candidate& candidate, Number bound) {
  const GaussianPair<V> pair = PairOf(FromFields<V>(kept), FromFields<V>(candidate));
  const V mahalanobis = Minimum(pair.distance * Reciprocal(pair.determinant + kProbEps<V>), kFarApart);
  const V falling = ExpMinusOne(mahalanobis, -0.25F) + 1.0F;
  return Below(pair.most * bound, Select(AreNear(pair), falling * falling * pair.least, ZerosLike(falling)));
}

}  // namespace geomops::lanewise
