// Division, square roots, and conversions to and from float32.
#pragma once

#include "op_kernel/lib/core.h"

namespace geomops::kernel {

#if __NPU_ARCH__ == 3510
constexpr DivConfig kExactDivision{DivAlgo::PRECISION_0ULP_FTZ_FALSE};
constexpr SqrtConfig kExactRoot{SqrtAlgo::PRECISION_0ULP_FTZ_FALSE};
#endif

// Correctly rounded on the 950. Elsewhere a quotient may be 1 ULP off, and so must never decide an index.
GEOMOPS_DEVICE void Divide(const LocalTensor<float>& quotients, const LocalTensor<float>& dividends,
                           const LocalTensor<float>& divisors, uint32_t count) {
#if __NPU_ARCH__ == 3510
  Div<float, kExactDivision>(quotients, dividends, divisors, static_cast<int32_t>(count));
#else
  Div(quotients, dividends, divisors, static_cast<int32_t>(count));
#endif
}

// Of values up to 2^126, and as exact as Divide.
GEOMOPS_DEVICE void SquareRoots(const LocalTensor<float>& roots, const LocalTensor<float>& squares, uint32_t count) {
#if __NPU_ARCH__ == 3510
  Sqrt<float, kExactRoot>(roots, squares, static_cast<int32_t>(count));
#else
  Sqrt(roots, squares, static_cast<int32_t>(count));
#endif
}

// To the nearest value, and to the even one on a tie. The 310P knows that mode only as its default.
constexpr RoundMode kToNearest = kFamily == Family::k310P ? RoundMode::CAST_NONE : RoundMode::CAST_RINT;

GEOMOPS_DEVICE void IntegersToFloats(const LocalTensor<float>& to, const LocalTensor<int32_t>& from, uint32_t count) {
  Cast(to, from, kToNearest, count);
}

// In both, the 16-bit elements have `type`. The host refuses bfloat16 for a chip that lacks it.
GEOMOPS_DEVICE void WidenHalves(const LocalTensor<float>& to, const LocalTensor<half>& from,
                                [[maybe_unused]] ElementType type, uint32_t count) {
#if __NPU_ARCH__ == 2201 || __NPU_ARCH__ == 3510
  if (type == ElementType::kBFloat16) return Cast(to, from.ReinterpretCast<bfloat16_t>(), RoundMode::CAST_NONE, count);
#endif
  Cast(to, from, RoundMode::CAST_NONE, count);
}

// One element of global memory, read by the scalar unit.
GEOMOPS_DEVICE float FloatAt(GM_ADDR element, ElementType type) {
#if __NPU_ARCH__ == 2201 || __NPU_ARCH__ == 3510
  if (type == ElementType::kBFloat16) return ToFloat(GlobalAt<bfloat16_t>(element).GetValue(0));
#endif
  if (type == ElementType::kFloat16) return static_cast<float>(GlobalAt<half>(element).GetValue(0));
  return GlobalAt<float>(element).GetValue(0);
}

GEOMOPS_DEVICE void NarrowToHalves(const LocalTensor<half>& to, const LocalTensor<float>& from,
                                   [[maybe_unused]] ElementType type, uint32_t count) {
#if __NPU_ARCH__ == 2201 || __NPU_ARCH__ == 3510
  if (type == ElementType::kBFloat16) return Cast(to.ReinterpretCast<bfloat16_t>(), from, kToNearest, count);
#endif
  Cast(to, from, kToNearest, count);
}

}  // namespace geomops::kernel
