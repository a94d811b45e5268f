// A vector of reals with the operations that the formulas of op_common/lanewise.h use.
#pragma once

#include "op_common/lanewise.h"
#include "op_cpu/simd.h"

namespace geomops::GEOMOPS_LEVEL {

// Unlike the chip's, Minimum and Maximum may drop a NaN, and may give either zero.
struct Lanes {
  using Choices = Floats::batch_bool_type;

  GEOMOPS_SHARED Lanes(Floats vector) : floats(vector) {}
  GEOMOPS_SHARED Lanes(Real each) : floats(each) {}

  GEOMOPS_SHARED friend Lanes operator+(Lanes a, Lanes b) { return a.floats + b.floats; }
  GEOMOPS_SHARED friend Lanes operator-(Lanes a, Lanes b) { return a.floats - b.floats; }
  GEOMOPS_SHARED friend Lanes operator*(Lanes a, Lanes b) { return a.floats * b.floats; }
  GEOMOPS_SHARED friend Lanes operator/(Lanes a, Lanes b) { return Divide(a.floats, b.floats); }
  GEOMOPS_SHARED friend Lanes Minimum(Lanes a, Lanes b) { return xsimd::min(a.floats, b.floats); }
  GEOMOPS_SHARED friend Lanes Maximum(Lanes a, Lanes b) { return xsimd::max(a.floats, b.floats); }
  GEOMOPS_SHARED friend Lanes Abs(Lanes a) { return xsimd::abs(a.floats); }
  GEOMOPS_SHARED friend Lanes Root(Lanes a) { return SquareRoot(a.floats); }
  GEOMOPS_SHARED friend Lanes Inverted(Lanes a) { return ~a.floats; }
  GEOMOPS_SHARED friend Lanes ZerosLike(Lanes /*a*/) { return 0.0F; }

  GEOMOPS_SHARED friend Lanes Span(Lanes high, Lanes low, bool clamped) {
    const Floats span = high.floats - low.floats;
    return clamped ? xsimd::select(span <= 0.0F, Floats(0), span) : span;
  }

  GEOMOPS_SHARED friend Choices Below(Lanes a, Lanes b) { return a.floats < b.floats; }

  GEOMOPS_SHARED friend Lanes Select(Choices where, Lanes chosen, Lanes otherwise) {
    return xsimd::select(where, chosen.floats, otherwise.floats);
  }

  Floats floats;
};

}  // namespace geomops::GEOMOPS_LEVEL

namespace geomops::lanewise {

template <>
inline constexpr bool kHoldsDoubles<GEOMOPS_LEVEL::Lanes> = GEOMOPS_LEVEL::kIsDouble<GEOMOPS_LEVEL::Real>;

}  // namespace geomops::lanewise
