// Vectors and scratch memory for the code that is compiled once for each level and for each type of `Real`.
// All such code lives in a namespace of its own each time, so that the linker never takes one copy for another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "op_common/integers.h"

#ifndef GEOMOPS_LEVEL
#define GEOMOPS_LEVEL baseline
#define GEOMOPS_REAL float
#endif

namespace geomops::GEOMOPS_LEVEL {

using Real = GEOMOPS_REAL;  // what coordinates are computed in
using Floats = xsimd::batch<Real>;

template <class T>
constexpr bool kIsDouble = std::is_same_v<T, double>;

// For indices in the lanes beside a T. Doubles hold them exactly, and not every level can compare 64-bit integers.
template <class T>
using IndexBeside = std::conditional_t<kIsDouble<T>, double, int32_t>;

template <class T>
constexpr int64_t kLanesOf = xsimd::batch<T>::size;
constexpr int64_t kLanes = kLanesOf<Real>;
constexpr int64_t kMaskBits = 64;
constexpr int64_t kPrefetchFloats = 512;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Where in [0, count) to take the i-th sample. Golden-ratio steps: equal ones would see one phase of a periodic input.
constexpr int64_t SamplePlace(int64_t i, int64_t count) {
  return (static_cast<uint32_t>(i * 0x9E3779B9) * count) >> 32;
}

template <class T>
xsimd::batch<T> Load(const T* from) {
  return xsimd::batch<T>::load_unaligned(from);
}

// Correctly rounded. On NEON, xsimd's own operator multiplies by an estimate of the reciprocal.
inline Floats Divide(Floats dividend, Floats divisor) { return dividend.data / divisor.data; }

// Likewise: on NEON, xsimd refines an estimate for floats.
template <class T>
xsimd::batch<T> SquareRoot(xsimd::batch<T> values) {
#if XSIMD_WITH_NEON64
  if constexpr (sizeof(T) == sizeof(float)) return vsqrtq_f32(values);
#endif
  return xsimd::sqrt(values);
}

template <class T>
T SquaredDistance(T dx, T dy, T dz) {
  return (dx * dx + dy * dy) + dz * dz;
}

// Bit i tells whether element i passes, for `count` elements, 1 to 64. test(i) answers for a vector from element i on.
template <class Test>
uint64_t MaskOf(int64_t count, const Test& test) {
  uint64_t mask = 0;
  for (int64_t i = 0; i < count; i += decltype(test(i))::size) mask |= test(i).mask() << i;
  return mask & (~uint64_t{0} >> (kMaskBits - count));
}

inline int64_t TakeLowestBit(uint64_t& mask) {
  const int bit = __builtin_ctzll(mask);
  mask &= mask - 1;
  return bit;
}

// Cuts arrays from the workspace, each on cache lines of its own. Without a workspace it only measures them.
class Arena {
 public:
  explicit Arena(std::byte* workspace = nullptr)
      : workspace_(workspace), used_(-reinterpret_cast<uintptr_t>(workspace) % kLine) {}

  template <class T>
  T* Take(int64_t count) {
    std::byte* start = workspace_ != nullptr ? workspace_ + used_ : nullptr;
    used_ += RoundUp(count * static_cast<int64_t>(sizeof(T)), kLine);
    return reinterpret_cast<T*>(start);
  }

  // Enough for a workspace of any alignment.
  [[nodiscard]] int64_t Bytes() const { return static_cast<int64_t>(used_) + kLine; }

 private:
  static constexpr int64_t kLine = 64;

  std::byte* workspace_;
  uint64_t used_;
};

// The workspace that T(arena, arguments...) takes.
template <class T, class... Arguments>
int64_t BytesOf(const Arguments&... arguments) {
  Arena arena;
  const T measured(arena, arguments...);
  return arena.Bytes();
}

}  // namespace geomops::GEOMOPS_LEVEL
