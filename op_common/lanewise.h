// For formulas that are written once, and run on the vector core and on the CPU in the same steps.
//
// Such a formula is a template over a type of many floats: Lanes (op_cpu/lib/formula/lanes.h), which computes at once,
// or Recorded (op_host/lib/formula/recorder.h), which becomes a kernel's passes. Either has + - * /, Minimum, Maximum,
// Span, Abs, Root, Inverted, Below, Select and ZerosLike. Only + *, Minimum, Maximum and Below take a plain number, as
// their second operand.
#pragma once

#include "op_common/integers.h"

namespace geomops::lanewise {

// Whether V holds doubles, as only the CPU's can.
template <typename V>
inline constexpr bool kHoldsDoubles = false;

// A constant that follows the type.
template <typename V>
GEOMOPS_SHARED constexpr auto ByType([[maybe_unused]] float ofFloats, [[maybe_unused]] double ofDoubles) {
  if constexpr (kHoldsDoubles<V>) {
    return ofDoubles;
  } else {
    return ofFloats;
  }
}

// Two values that take the same steps, such as a width and a height.
template <typename V>
struct Xy {
  V x;
  V y;
};

// clang-format off
// A second operand may be one value for both.
template <typename V> GEOMOPS_SHARED V X(const V& both) { return both; }
template <typename V> GEOMOPS_SHARED V Y(const V& both) { return both; }
template <typename V> GEOMOPS_SHARED V X(const Xy<V>& each) { return each.x; }
template <typename V> GEOMOPS_SHARED V Y(const Xy<V>& each) { return each.y; }

template <typename V, typename B>
GEOMOPS_SHARED Xy<V> operator+(const Xy<V>& a, const B& b) { return {a.x + X(b), a.y + Y(b)}; }
template <typename V, typename B>
GEOMOPS_SHARED Xy<V> operator-(const Xy<V>& a, const B& b) { return {a.x - X(b), a.y - Y(b)}; }
template <typename V, typename B>
GEOMOPS_SHARED Xy<V> operator*(const Xy<V>& a, const B& b) { return {a.x * X(b), a.y * Y(b)}; }

template <typename V>
GEOMOPS_SHARED Xy<V> Minimum(const Xy<V>& a, const Xy<V>& b) { return {Minimum(a.x, b.x), Minimum(a.y, b.y)}; }
template <typename V>
GEOMOPS_SHARED Xy<V> Maximum(const Xy<V>& a, const Xy<V>& b) { return {Maximum(a.x, b.x), Maximum(a.y, b.y)}; }

template <typename V> GEOMOPS_SHARED Xy<V> Swapped(const Xy<V>& a) { return {a.y, a.x}; }
template <typename V> GEOMOPS_SHARED Xy<V> Abs(const Xy<V>& a) { return {Abs(a.x), Abs(a.y)}; }
template <typename V> GEOMOPS_SHARED V Sum(const Xy<V>& a) { return a.x + a.y; }
template <typename V> GEOMOPS_SHARED V Product(const Xy<V>& a) { return a.x * a.y; }
template <typename V> GEOMOPS_SHARED V SquaredLength(const Xy<V>& a) { return a.x * a.x + a.y * a.y; }
template <typename V> GEOMOPS_SHARED V OneMinus(const V& a) { return a * -1.0F + 1.0F; }
// clang-format on

// high - low; or +0, if that is not above 0 and the span is `clamped`.
template <typename V>
GEOMOPS_SHARED Xy<V> Span(const Xy<V>& high, const Xy<V>& low, bool clamped) {
  return {Span(high.x, low.x, clamped), Span(high.y, low.y, clamped)};
}

template <typename V, typename Choices>
GEOMOPS_SHARED Xy<V> Where(const Choices& where, const Xy<V>& chosen, const Xy<V>& otherwise) {
  return {Select(where, chosen.x, otherwise.x), Select(where, chosen.y, otherwise.y)};
}

// `chosen` where a < b, and else `otherwise`.
template <typename V>
GEOMOPS_SHARED Xy<V> WhereBelow(const Xy<V>& a, const Xy<V>& b, const Xy<V>& chosen, const Xy<V>& otherwise) {
  return {Select(Below(a.x, b.x), chosen.x, otherwise.x), Select(Below(a.y, b.y), chosen.y, otherwise.y)};
}

}  // namespace geomops::lanewise
