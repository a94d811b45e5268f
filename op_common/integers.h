// Integer helpers for the host, op_cpu and the kernels alike.
#pragma once

// A kernel's source includes op_kernel/lib/core.h first, which makes these device functions there.
#ifdef GEOMOPS_DEVICE
#define GEOMOPS_SHARED GEOMOPS_DEVICE
#else
#define GEOMOPS_SHARED [[gnu::always_inline]] inline  // leaves no copy that op_cpu's levels could share
#endif

namespace geomops {

// The second argument takes the type of the first, which must hold their sum.
template <typename T, typename U>
GEOMOPS_SHARED constexpr T CeilDiv(T value, U divisor) {
  static_assert(sizeof(U) <= sizeof(T));
  return (value + static_cast<T>(divisor) - 1) / static_cast<T>(divisor);
}

template <typename T, typename U>
GEOMOPS_SHARED constexpr T RoundUp(T value, U multiple) {
  return CeilDiv(value, multiple) * static_cast<T>(multiple);
}

}  // namespace geomops
