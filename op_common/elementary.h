// Elementary functions as polynomials, since every library rounds its own differently. The kernels of the chip and of
// the CPU both come from here, and python/geomops/_core/_elementary.py takes the same steps.
#pragma once

#include "op_common/lanewise.h"

namespace geomops::lanewise {

// By Horner's rule, from the highest coefficient down.
template <typename V, typename Number, typename... Rest>
GEOMOPS_SHARED V Polynomial(const V& x, Number highest, Number next, Rest... rest) {
  V sum = x * highest + next;
  ((sum = sum * x + rest), ...);
  return sum;
}

// atan(t) / t, from the square of a t in [-1, 1].
template <typename V>
GEOMOPS_SHARED V ArctangentRatio(const V& square) {
  if constexpr (kHoldsDoubles<V>) {
    return Polynomial(square, -1.93423475928923e-05, 0.00021423810738603946, -0.0011252544302234645,
                      0.003751138483965141, -0.00899108054265826, 0.01671959606350739, -0.02556862364437174,
                      0.03387126702700675, -0.040811247503178855, 0.04668745304848529, -0.052374234719188166,
                      0.058768281144872724, -0.06665764910689723, 0.07692198997458294, -0.09090899793217341,
                      0.11111110578002083, -0.14285714266926733, 0.1999999999964796, -0.333333333333307, 1.0);
  } else {
    return Polynomial(square, -0.0039752414F, 0.021587122F, -0.055531334F, 0.096156195F, -0.138988F, 0.19944723F,
                      -0.3332971F, 0.9999993F);
  }
}

// atan(y / x), within 2.5e-7, or 5e-16 in doubles. The angle of (|x|, |y|) is pi/4 + atan(t) for a t in [-1, 1], so one
// polynomial serves.
template <typename V>
GEOMOPS_SHARED V Arctangent(const V& y, const V& x) {
  const V t = (Abs(y) - Abs(x)) / (Abs(y) + Abs(x));
  const V angle = ArctangentRatio(t * t) * t + ByType<V>(0.78539816F, 0.7853981633974483);
  return Select(Below(y / x, 0.0F), angle * -1.0F, angle);
}

// exp(x * factor) - 1, for a product in [-17, 0]: Taylor's series of a sixteenth, doubled four times. It is within
// 3e-7, or 1e-15 in doubles, and as many digits are right near 0.
template <typename V>
GEOMOPS_SHARED V ExpMinusOne(const V& x, float factor) {
  constexpr int kDegree = kHoldsDoubles<V> ? 14 : 5;
  double coefficients[kDegree + 1] = {1};
  for (int power = 1; power <= kDegree; ++power) coefficients[power] = coefficients[power - 1] * factor / 16 / power;
  const auto coefficient = [&](int power) {
    return ByType<V>(static_cast<float>(coefficients[power]), coefficients[power]);
  };
  const auto terms = [&](int highest, int step, const V& by) {
    V sum = by * coefficient(highest);
    for (int power = highest - step; power > step; power -= step) sum = (sum + coefficient(power)) * by;
    return sum + coefficient((highest - 1) % step + 1);
  };
  // The long series has its odd and its even terms apart, so that neither waits for the other.
  V sum = (kHoldsDoubles<V> ? terms(kDegree - 1, 2, x * x) + terms(kDegree, 2, x * x) * x : terms(kDegree, 1, x)) * x;
  for (int doubling = 0; doubling < 4; ++doubling) sum = sum * (sum + 2.0F);
  return sum;
}

// 1 / x within 2 ULP, for x in [2^-125, 2^125], with the same bits on every chip. A float times the one with its bits
// inverted lies in [-4.5, -4], and Newton's steps do the rest. Only the CPU has doubles, and it divides exactly.
template <typename V>
GEOMOPS_SHARED V Reciprocal(const V& x) {
  if constexpr (kHoldsDoubles<V>) {
    return V(1.0F) / x;
  } else {
    V minus = Inverted(x) * 0.23529412F;
    for (int step = 0; step < 3; ++step) minus = minus * (minus * x + 2.0F);
    return minus * -1.0F;
  }
}

template <typename V>
constexpr auto kLargestToRound = ByType<V>(0x1p22F, 0x1p51);

// To the nearest whole number: numbers as large as this shift have no fraction.
template <typename V>
GEOMOPS_SHARED V Round(const V& x) {
  constexpr auto kShift = 3 * kLargestToRound<V>;
  return x + kShift + -kShift;
}

template <typename V, typename Number>
GEOMOPS_SHARED V Clamp(const V& x, Number limit) {
  return Maximum(Minimum(x, limit), -limit);
}

// `point` in the frame whose x axis points along the unit vector `axis`.
template <typename V>
GEOMOPS_SHARED Xy<V> InFrame(const Xy<V>& point, const Xy<V>& axis) {
  return {point.x * axis.x + point.y * axis.y, point.y * axis.x - point.x * axis.y};
}

// `angle` less so many quarter turns. All parts of pi / 2 but the last are so short that their products are exact.
template <typename V>
GEOMOPS_SHARED V LessQuarters(const V& angle, const V& quarters) {
  if constexpr (kHoldsDoubles<V>) {
    return angle - quarters * 0x1.921fb4p0 - quarters * 0x1.4442dp-24 - quarters * 0x1.846988p-48 -
           quarters * 0x1.8cc51701b839ap-72;
  } else {
    return angle - quarters * 0x1.92p0F - quarters * 0x1.fb4p-12F - quarters * 0x1.4442d2p-24F;
  }
}

// The cosine and sine of an angle up to 0.79. For doubles these are Taylor's series.
template <typename V>
GEOMOPS_SHARED Xy<V> NearDirection(const V& angle) {
  const V square = angle * angle;
  if constexpr (kHoldsDoubles<V>) {
    const V cosine = Polynomial(square, 1.0 / 20922789888000, -1.0 / 87178291200, 1.0 / 479001600, -1.0 / 3628800,
                                1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1.0);
    const V excess = Polynomial(square, 1.0 / 355687428096000, -1.0 / 1307674368000, 1.0 / 6227020800, -1.0 / 39916800,
                                1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6);
    return {cosine, excess * square * angle + angle};
  } else {
    return {Polynomial(square, 2.4434214e-5F, -0.0013887332F, 0.041666646F, -0.5F, 1.0F),
            Polynomial(square, -0.00019491608F, 0.008331947F, -0.16666651F) * square * angle + angle};
  }
}

// The cosine and sine of a finite angle: within 1e-7 up to 12,000 radians, or in doubles 3e-16 up to 1e9. Beyond that
// the angle may be off by two steps of its type, and it counts as kLargestToRound at most. The result is always a unit
// vector.
template <typename V>
GEOMOPS_SHARED Xy<V> Direction(const V& angle) {
  const V limited = Clamp(angle, kLargestToRound<V>);
  const V quarters = Round(limited * ByType<V>(0.63661977F, 0.6366197723675814));
  const Xy<V> direction = NearDirection(Clamp(LessQuarters(limited, quarters), 0.79F));

  // Less whole turns, there are -2 to 2 quarters to turn back by, which have an exact cosine and sine.
  const V back = Round(quarters * 0.25F) * 4.0F - quarters;
  const V cosine = OneMinus(Abs(back));
  return InFrame(direction, {cosine, back * (cosine + 1.0F)});
}

}  // namespace geomops::lanewise
