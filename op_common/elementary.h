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

}  // namespace geomops::lanewise
