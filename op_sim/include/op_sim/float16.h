// The two 16-bit float formats, as bits. Narrowing rounds to nearest, ties to even.
#pragma once

#include <cstdint>

namespace op_sim {

template <typename To, typename From>
To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

inline float HalfToFloat(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  // Scaling moves the exponent's bias and normalises subnormals at once.
  const auto finite = BitCast<uint32_t>(BitCast<float>(shifted) * 0x1p112F);
  return BitCast<float>(sign | (shifted >= 0x0F800000U ? shifted | 0x7F800000U : finite));
}

inline uint16_t FloatToHalf(float value) {
  const uint32_t sign = (BitCast<uint32_t>(value) >> 16) & 0x8000U;
  const uint32_t magnitude = BitCast<uint32_t>(value) & 0x7FFFFFFFU;
  if (magnitude >= BitCast<uint32_t>(65536.0F)) return sign | (magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U);
  if (magnitude < BitCast<uint32_t>(0x1p-14F)) {
    // Floats next to 0.5 are as far apart as subnormal halves, so the addition does the rounding.
    return sign | (BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5F) - BitCast<uint32_t>(0.5F));
  }
  return sign | ((magnitude - (112U << 23) + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13);
}

inline float BFloat16ToFloat(uint16_t bits) { return BitCast<float>(uint32_t{bits} << 16); }

inline uint16_t FloatToBFloat16(float value) {
  const auto bits = BitCast<uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return (bits >> 16) | 0x40U;
  return (bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16;
}

}  // namespace op_sim
