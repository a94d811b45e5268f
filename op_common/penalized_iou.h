// GIoU, DIoU and CIoU: the IoU less a penalty. And their gradients, with that of plain IoU.
// python/geomops/_core/_penalized_iou.py takes the same steps.
#pragma once

#include "op_common/elementary.h"
#include "op_common/iou_formula.h"

namespace geomops::lanewise {

template <typename V>
constexpr auto kShapeScale = ByType<V>(0.40528473F, 0.4052847345693511);  // 4 / pi^2

// With all that can be worked out from one box, so that a box which meets many others pays for it once.
template <typename V>
struct Box {
  Xy<V> low;
  Xy<V> high;
  V area;
  Xy<V> center;
  V angle;
};

template <typename V, typename Formula>
GEOMOPS_SHARED Xy<V> WithMargin(const Xy<V>& lengths, const Formula& formula) {
  return formula.mode == IouMode::kIou ? lengths + formula.margin : lengths;
}

template <typename Formula>
GEOMOPS_SHARED bool IsMmdet(const Formula& formula, IouMode mode) {
  return formula.dialect == IouDialect::kMmdet && formula.mode == mode;
}

// mmdetection's GIoU raises the union and the hull to eps. This is `raised` where it does so, and else `otherwise`.
template <typename V, typename Formula>
GEOMOPS_SHARED V WhereRaised(const V& area, const V& raised, const V& otherwise, const Formula& formula) {
  if (!IsMmdet(formula, IouMode::kGiou)) return otherwise;
  return Select(Below(area, ZerosLike(area) + formula.areaEps), raised, otherwise);
}

template <typename V, typename Formula>
GEOMOPS_SHARED V Raised(const V& area, const Formula& formula) {
  return WhereRaised(area, ZerosLike(area) + formula.areaEps, area, formula);
}

template <typename V, typename Formula>
GEOMOPS_SHARED V AsDivisor(const V& area, const Formula& formula) {
  return formula.loss && !IsMmdet(formula, IouMode::kGiou) ? area + formula.areaEps : Raised(area, formula);
}

// The sides whose ratio CIoU takes. A little more height gives a point the shape of an upright line.
template <typename V, typename Formula>
GEOMOPS_SHARED Xy<V> ShapeOf(const Xy<V>& size, const Formula& formula) {
  return {size.x, formula.dialect == IouDialect::kTorchvision ? size.y : size.y + formula.areaEps};
}

template <typename V, typename Formula>
GEOMOPS_SHARED Box<V> BoxOf(const Xy<V>& low, const Xy<V>& high, const Formula& formula) {
  const Xy<V> size = WithMargin(high - low, formula);
  const V area = Product(size);
  const Xy<V> shape = ShapeOf(size, formula);
  return {low, high, area, (low + high) * 0.5F, formula.mode == IouMode::kCiou ? Arctangent(shape.x, shape.y) : area};
}

// The sides of the smallest box around both. In a loss they may be negative, unless it is mmdetection's.
template <typename V, typename Formula>
GEOMOPS_SHARED Xy<V> Hull(const Box<V>& a, const Box<V>& b, const Formula& formula) {
  return Span(Maximum(a.high, b.high), Minimum(a.low, b.low), !formula.loss || formula.dialect == IouDialect::kMmdet);
}

// How far two shapes differ, and the weight that CIoU gives to that.
template <typename V>
struct Mismatch {
  V amount;
  V weight;
};

// mmdetection gives it weight only above an IoU of 0.5. No quotient's rounding decides that.
template <typename V, typename Formula>
GEOMOPS_SHARED Mismatch<V> MismatchOf(const V& turn, const V& iou, const V& shared, const V& divisor,
                                      const Formula& formula) {
  const V amount = turn * turn * kShapeScale<V>;
  const V weight = amount / (OneMinus(iou) + amount + formula.weightEps);
  if (!IsMmdet(formula, IouMode::kCiou)) return {amount, weight};
  return {amount, Select(Below(Abs(divisor), shared * 2.0F), weight, ZerosLike(weight))};
}

// mmdetection's CIoU is at least -1. That binds where an inverted box's centre lies farther off than the hull is long.
template <typename V, typename Formula>
GEOMOPS_SHARED V WhereCapped(const V& distance, const V& diagonal, const V& capped, const V& otherwise,
                             const Formula& formula) {
  return IsMmdet(formula, IouMode::kCiou) ? Select(Below(distance, diagonal), otherwise, capped) : otherwise;
}

template <typename V, typename Formula>
GEOMOPS_SHARED V PenalizedIou(const Box<V>& a, const Box<V>& b, const Formula& formula) {
  const V shared = Product(Span(Minimum(a.high, b.high), Maximum(a.low, b.low), /*clamped=*/true));
  const V either = a.area + b.area - shared;
  const V divisor = AsDivisor(either, formula);
  const V iou = shared / divisor;
  const Xy<V> hull = Hull(a, b, formula);
  V value = iou;
  if (formula.mode == IouMode::kGiou) {
    value = value - (Raised(Product(hull), formula) - Raised(either, formula)) / AsDivisor(Product(hull), formula);
  } else {
    const V distance = SquaredLength(a.center - b.center);
    const V diagonal = SquaredLength(hull) + formula.diagonalEps;
    value = value - WhereCapped(distance, diagonal, diagonal, distance, formula) / diagonal;
  }
  if (formula.mode == IouMode::kCiou) {
    const Mismatch<V> mismatch = MismatchOf(a.angle - b.angle, iou, shared, divisor, formula);
    value = value - mismatch.weight * mismatch.amount;
  }
  return formula.loss ? OneMinus(value) : value;
}

// How the caller's loss changes with each quantity that the measure is made of.
template <typename V>
struct Slopes {
  Xy<V> overlap;
  Xy<V> hull;
  V area;        // of either box
  Xy<V> corner;  // either corner of the first box, through its centre
  V angle;       // of the first box
};

// `incoming` is how the caller's loss changes with our result. As upstream, CIoU's weight counts as a constant.
template <typename V, typename Formula>
GEOMOPS_SHARED Slopes<V> Differentiate(const Box<V>& a, const Box<V>& b, const V& incoming, const Formula& formula) {
  const V slope = formula.loss ? incoming * -1.0F : incoming;
  const V zero = ZerosLike(slope);
  const Xy<V> low = Maximum(a.low, b.low);
  const Xy<V> high = WithMargin(Minimum(a.high, b.high), formula);
  const Xy<V> overlap = Span(high, low, /*clamped=*/true);
  const V either = a.area + b.area - Product(overlap);
  const V divisor = AsDivisor(either, formula);
  const V iou = Product(overlap) / divisor;
  const V byShared = slope / divisor;
  Slopes<V> by{{zero, zero}, {zero, zero}, byShared * iou * -1.0F, {zero, zero}, zero};

  const Xy<V> hull = Hull(a, b, formula) + 0.0F;  // the sign of a zero from Minimum or Maximum depends on the processor
  if (formula.mode == IouMode::kGiou) {
    const V hullArea = AsDivisor(Product(hull), formula);
    const V share = slope / hullArea;
    by.area = WhereRaised(either, zero, by.area + share, formula);
    by.hull = Swapped(hull) * WhereRaised(Product(hull), zero, divisor / hullArea * share * -1.0F, formula);
  } else if (formula.mode != IouMode::kIou) {
    const Xy<V> offset = b.center - a.center;
    const V diagonal = SquaredLength(hull) + formula.diagonalEps;
    const V share = WhereCapped(SquaredLength(offset), diagonal, zero, slope / diagonal, formula);
    by.corner = offset * share;
    by.hull = hull * (SquaredLength(offset) / diagonal * share * 2.0F);
  }
  if (formula.mode == IouMode::kCiou) {
    const V turn = a.angle - b.angle;
    by.angle = MismatchOf(turn, iou, Product(overlap), divisor, formula).weight * (slope * (-2 * kShapeScale<V>)*turn);
  }
  by.overlap = WhereBelow(low, high, Swapped(overlap) * (byShared - by.area), by.overlap);
  return by;
}

// An edge bounds the overlap if `first` < `second`, and the hull if `second` < `first`. As in torch, a tie is shared.
template <typename V>
GEOMOPS_SHARED Xy<V> Outwards(const Xy<V>& first, const Xy<V>& second, const Slopes<V>& by) {
  const Xy<V> tie = (by.overlap + by.hull) * 0.5F;
  return WhereBelow(first, second, by.overlap, WhereBelow(second, first, by.hull, tie));
}

template <typename V>
struct Gradient {
  Xy<V> low;
  Xy<V> high;
};

// In the corners of `own`, which was the first box of Differentiate or the second.
template <typename V, typename Formula>
GEOMOPS_SHARED Gradient<V> GradientOf(const Box<V>& own, const Box<V>& other, bool first, const Slopes<V>& by,
                                      const Formula& formula) {
  const Xy<V> size = WithMargin(own.high - own.low, formula);
  const Xy<V> byCorner = first ? by.corner : by.corner * -1.0F;
  Xy<V> bySize = Swapped(size) * by.area;
  if (formula.mode == IouMode::kCiou) {
    const Xy<V> shape = ShapeOf(size, formula);
    const Xy<V> turning = shape * ((first ? by.angle : by.angle * -1.0F) / SquaredLength(shape));
    bySize = {bySize.x + turning.y, bySize.y - turning.x};
  }
  return {byCorner - Outwards(other.low, own.low, by) - bySize, byCorner + Outwards(own.high, other.high, by) + bySize};
}

}  // namespace geomops::lanewise
