// One float, for the formulas of op_common/lanewise.h: a naive loop over it has the bits that a back end must give.
#pragma once

#include <cfloat>
#include <cstring>

#include "tests/c/checks.h"
#include "tests/c/geometry.h"

struct One {
  One(float exact) : value(!ChipSaturates() ? exact : std::isnan(exact) ? 0 : std::clamp(exact, -FLT_MAX, FLT_MAX)) {}

  friend One operator+(One a, One b) { return a.value + b.value; }
  friend One operator-(One a, One b) { return a.value - b.value; }
  friend One operator*(One a, One b) { return a.value * b.value; }
  friend One operator/(One a, One b) { return a.value / b.value; }
  friend One Minimum(One a, One b) { return Min(a.value, b.value); }
  friend One Maximum(One a, One b) { return Max(a.value, b.value); }
  friend One Span(One high, One low, bool clamped) { return clamped && (high - low).value <= 0 ? 0 : high - low; }
  friend One Abs(One a) { return std::fabs(a.value); }
  friend One Root(One a) { return std::sqrt(a.value); }
  friend One ZerosLike(One /*a*/) { return 0; }
  friend bool Below(One a, One b) { return a.value < b.value; }
  friend One Select(bool where, One chosen, One otherwise) { return where ? chosen : otherwise; }

  friend One Inverted(One a) {
    uint32_t bits = 0;
    std::memcpy(&bits, &a.value, sizeof(bits));
    bits = ~bits;
    std::memcpy(&a.value, &bits, sizeof(bits));
    return a;
  }

  float value;
};
