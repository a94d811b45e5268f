// A vector of rotated boxes, as the operands of op_common/rotated.h, and the upright boxes that rule most pairs out.
#pragma once

#include "op_common/probiou.h"
#include "op_cpu/lib/formula/lanes.h"

namespace geomops::GEOMOPS_LEVEL {

// The fields of a box from above, and then those of an upright box around it.
enum BoundField : uint8_t { kLeft = kRotatedFields, kBottom, kRight, kTop, kBoundedFields };

// How boxes are measured, and for Gaussians how many standard deviations their bounds reach.
struct RotatedKind {
  RotatedMode mode;
  Real deviations = kFarDeviations;
};

constexpr Real kSmallDeviation = kSmallGaussianSide * 0.29F;  // over the root of 12

// Fills `fields[f][at]` onwards, but for the elevation. column(c) gives a vector of the caller's column c.
//
// The bounds have room for every rounding, their own too. So if two are apart or only touch, the measure is 0; or with
// fewer `deviations`, at most the threshold that they were made for.
template <class Fields, class Column>
void Prepare(Fields& fields, int64_t at, const Column& column, uint32_t columns, RotatedKind kind) {
  const auto box = lanewise::FieldsFor<Lanes>(kind.mode, column, columns);
  constexpr Real kTwoSteps = 2 * std::numeric_limits<Real>::epsilon();
  auto extent = Extent(box.half, Abs(box.axis)) + Sum(box.half) * 0x1p-16F;
  if (kind.mode == RotatedMode::kProbIou) {
    const auto isSmall = Below(Minimum(box.half.x, box.half.y), kSmallDeviation);
    extent = extent * Select(isSmall, Lanes(kFarDeviations), Lanes(kind.deviations));
  }
  // An empty box gets empty bounds.
  extent = extent + Abs(box.center) * Select(Below(0.0F, box.half.x), Lanes(kTwoSteps), Lanes(0.0F));
  const auto store = [&](int field, const lanewise::Xy<Lanes>& pair) {
    pair.x.floats.store_unaligned(&fields[field][at]);
    pair.y.floats.store_unaligned(&fields[field + 1][at]);
  };
  store(kCenterX, box.center);
  store(kHalfX, box.half);
  store(kAxisX, box.axis);
  store(kLeft, box.center - extent);
  store(kRight, box.center + extent);
}

}  // namespace geomops::GEOMOPS_LEVEL
