// Elementary functions as polynomials, since every library rounds its own differently. The kernels of the chip and of
// the CPU both come from here, and python/geomops/_ops/_elementary.py takes the same steps.
#pragma once

#include "op_common/lanewise.h"

namespace geomops::lanewise {

constexpr float kQuarterPi = 0.78539816F;

// By Horner's rule, from the highest coefficient down.
template <typename V, typename... Rest>
GEOMOPS_SHARED V Polynomial(const V& x, float highest, float next, Rest... rest) {
  V sum = x * highest + next;
  ((sum = sum * x + rest), ...);
  return sum;
}

// atan(y / x), within 2.5e-7. The angle of (|x|, |y|) is pi/4 + atan(t) for a t in [-1, 1], so one polynomial serves.
template <typename V>
GEOMOPS_SHARED V Arctangent(const V& y, const V& x) {
  const V t = (Abs(y) - Abs(x)) / (Abs(y) + Abs(x));
  const V ratio = Polynomial(t * t, -0.0039752414F, 0.021587122F, -0.055531334F, 0.096156195F, -0.138988F, 0.19944723F,
                             -0.3332971F, 0.9999993F);
  const V angle = ratio * t + kQuarterPi;
  return Select(Below(y / x, 0.0F), angle * -1.0F, angle);
}

// To the nearest whole number, for |x| up to 2^22: floats as large as this shift have no fraction.
template <typename V>
GEOMOPS_SHARED V Round(const V& x) {
  constexpr float kShift = 0x1.8p23F;
  return x + kShift + -kShift;
}

template <typename V>
GEOMOPS_SHARED V Clamp(const V& x, float limit) {
  return Maximum(Minimum(x, limit), -limit);
}

// `point` in the frame whose x axis points along the unit vector `axis`.
template <typename V>
GEOMOPS_SHARED Xy<V> InFrame(const Xy<V>& point, const Xy<V>& axis) {
  return {point.x * axis.x + point.y * axis.y, point.y * axis.x - point.x * axis.y};
}

// The cosine and sine of a finite angle, within 1e-7 up to 12,000 radians. Beyond that the angle may be off by two
// steps between floats, and beyond 2^22 it counts as 2^22. The result is always a unit vector.
template <typename V>
GEOMOPS_SHARED Xy<V> Direction(const V& angle) {
  const V limited = Clamp(angle, 0x1p22F);
  const V quarters = Round(limited * 0.63661977F);
  // pi / 2 in three parts. The first two are so short that their products are exact.
  const V rest = Clamp(limited - quarters * 0x1.92p0F - quarters * 0x1.fb4p-12F - quarters * 0x1.4442d2p-24F, 0.79F);
  const V square = rest * rest;
  const Xy<V> direction{Polynomial(square, 2.4434214e-5F, -0.0013887332F, 0.041666646F, -0.5F, 1.0F),
                        Polynomial(square, -0.00019491608F, 0.008331947F, -0.16666651F) * square * rest + rest};

  // Less whole turns, there are -2 to 2 quarters to turn back by, which have an exact cosine and sine.
  const V back = Round(quarters * 0.25F) * 4.0F - quarters;
  const V cosine = OneMinus(Abs(back));
  return InFrame(direction, {cosine, back * (cosine + 1.0F)});
}

}  // namespace geomops::lanewise
