// Calls that run on the scalar unit.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace AscendC {

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

inline float ToFloat(const bfloat16_t& value, op_sim::Site site = op_sim::Here()) {
  op_sim::Require({"ToFloat", site}, op_sim::Op::kScalarBFloat16, op_sim::Type::kBFloat16);
  return op_sim::BFloat16ToFloat(op_sim::ToWord(value));
}

inline bfloat16_t ToBfloat16(const float& value, op_sim::Site site = op_sim::Here()) {
  op_sim::Require({"ToBfloat16", site}, op_sim::Op::kScalarBFloat16, op_sim::Type::kBFloat16);
  return value;
}

// The lowest bit that equals `bit`, or -1.
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value, op_sim::Site site = op_sim::Here()) {
  static_assert(bit == 0 || bit == 1);
  op_sim::CountBitInstruction({"ScalarGetSFFValue", site});
  return __builtin_ffsll(static_cast<int64_t>(bit == 1 ? value : ~value)) - 1;
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value, op_sim::Site site = op_sim::Here()) {
  static_assert(bit == 0 || bit == 1);
  op_sim::CountBitInstruction({"ScalarGetCountOfValue", site});
  return __builtin_popcountll(bit == 1 ? value : ~value);
}

inline int64_t ScalarCountLeadingZero(uint64_t value, op_sim::Site site = op_sim::Here()) {
  op_sim::CountBitInstruction({"ScalarCountLeadingZero", site});
  return value == 0 ? 64 : __builtin_clzll(value);
}

// The same three under their names from CANN 9 on.
template <int bit>
int64_t GetSFFValue(uint64_t value, op_sim::Site site = op_sim::Here()) {
  return ScalarGetSFFValue<bit>(value, site);
}

template <int bit>
int64_t GetBitCount(uint64_t value, op_sim::Site site = op_sim::Here()) {
  return ScalarGetCountOfValue<bit>(value, site);
}

inline int64_t CountLeadingZero(uint64_t value, op_sim::Site site = op_sim::Here()) {
  return ScalarCountLeadingZero(value, site);
}

enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_OUT };

template <typename T, CacheLine lines, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& at, op_sim::Site site = op_sim::Here()) {
  op_sim::CleanDataCache({"DataCacheCleanAndInvalid", site}, at.SimBytes(), lines == CacheLine::ENTIRE_DATA_CACHE);
}

}  // namespace AscendC
