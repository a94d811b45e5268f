// The vector unit's arithmetic on packed lanes.
#pragma once

#include "op_sim/src/lanes.h"

namespace op_sim {

// NaN wins, and +0 is above -0.
inline float ChipMax(float a, float b) {
  const auto first = BitCast<uint32_t>(a > b ? a : b);
  const auto second = BitCast<uint32_t>(b > a ? b : a);
  return __builtin_isunordered(a, b) ? __builtin_nanf("") : BitCast<float>(first & second);
}

inline float ChipMin(float a, float b) {
  const auto first = BitCast<uint32_t>(a < b ? a : b);
  const auto second = BitCast<uint32_t>(b < a ? b : a);
  return __builtin_isunordered(a, b) ? __builtin_nanf("") : BitCast<float>(first | second);
}

// These two act only on a chip that saturates. Nothing says what it makes of an operand that is not finite.
void CheckFinite(const Core& core, const char* role, Type type, const Values& values, uint64_t count);
void Saturate(const Core& core, Type type, uint8_t* lanes, uint64_t count);

void FlushSubnormals(Type type, uint8_t* out, const uint8_t* in, uint64_t count);

// Unary operations ignore `b`.
void Compute(Op op, Type type, uint8_t* out, const uint8_t* a, const uint8_t* b, uint64_t count);

// Moves about one normal result in sixteen by 1 ULP, as a function of its operands: the rate reported for Div on an A3.
void Perturb(float* results, const float* a, const float* b, uint64_t count);

}  // namespace op_sim
