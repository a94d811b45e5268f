// Ascend C's keywords, number types and repeat parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "op_sim/float16.h"
#include "op_sim/instructions.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the vendor's keywords
#ifdef OP_SIM_DEVICE_CHECK  // op_sim/check_device_code.py
#define __aicore__ __attribute__((section("aicore")))
#define __global__ __attribute__((section("aicore")))
#define __gm__ __attribute__((address_space(1)))
#else
#define __aicore__
#define __global__
#define __gm__
#endif
#define __vector__
// NOLINTEND(bugprone-reserved-identifier)
#define GM_ADDR __gm__ uint8_t*
#define ASSERT(condition) ((condition) ? void() : op_sim::FailAssertion(op_sim::Here(), #condition))

class half {
 public:
  half() = default;
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  half(T value) : bits_(op_sim::FloatToHalf(static_cast<float>(value))) {}
  operator float() const { return op_sim::HalfToFloat(bits_); }

 private:
  uint16_t bits_;
};

// It has no conversion to float: the scalar unit needs ToFloat.
class bfloat16_t {
 public:
  bfloat16_t() = default;
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  bfloat16_t(T value) : bits_(op_sim::FloatToBFloat16(static_cast<float>(value))) {}

 private:
  [[maybe_unused]] uint16_t bits_;
};

namespace op_sim {

template <typename T, typename... Types>
constexpr bool kIsOneOf = (std::is_same_v<T, Types> || ...);
template <typename A, typename B>
using IfEitherIsHalf = std::enable_if_t<kIsOneOf<half, A, B>>;

// The other types of 64 bits only ever move, so they pass for int64.
template <typename T>
constexpr Type TypeOf() {
  static_assert(sizeof(T) <= sizeof(uint64_t) && (sizeof(T) & (sizeof(T) - 1)) == 0,
                "an element has 1, 2, 4 or 8 bytes");
  if (std::is_same_v<T, half>) return Type::kHalf;
  if (std::is_same_v<T, bfloat16_t>) return Type::kBFloat16;
  if (std::is_same_v<T, float>) return Type::kFloat;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? Type::kInt8 : Type::kUint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? Type::kInt16 : Type::kUint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? Type::kInt32 : Type::kUint32;
  return Type::kInt64;
}

template <typename T>
uint64_t ToWord(const T& value) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t word = 0;
  __builtin_memcpy(&word, &value, sizeof(T));
  return word;
}

template <typename T>
T FromWord(uint64_t word) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  T value;
  __builtin_memcpy(static_cast<void*>(&value), &word, sizeof(T));
  return value;
}

#ifdef OP_SIM_DEVICE_CHECK
template <typename T>
using Field = T;
#else
// A narrow parameter that reports a value which the vendor's plain `T` would silently wrap.
template <typename T>
class Field {
 public:
  template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, int64_t>>>
  constexpr Field(U value, Site site = Here()) : value_(static_cast<T>(value)) {
    if (value_ != static_cast<int64_t>(value)) FailWrapped(site, static_cast<int64_t>(value), 8 * sizeof(T));
  }
  constexpr operator T() const { return value_; }

 private:
  T value_;
};
#endif

using Field8 = Field<uint8_t>;
using Field16 = Field<uint16_t>;
using Field32 = Field<uint32_t>;

// Stands for both of the vendor's overloads: a number of leading lanes, or an array of bits.
template <typename Word>
class BasicMask {
 public:
  template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, int64_t>>>
  BasicMask(U count) : count_(static_cast<int64_t>(count)) {}
  BasicMask(Word* bits) : bits_(bits) {}

  Lanes Repeat(int64_t repeats, bool setsMask = true) const { return {count_, bits_, true, repeats, setsMask}; }

 private:
  int64_t count_ = 0;
  const uint64_t* bits_ = nullptr;
};

using Mask = BasicMask<uint64_t>;
using ConstMask = BasicMask<const uint64_t>;

}  // namespace op_sim

// The scalar unit has no half arithmetic: convert to float first.
template <typename A, typename B, typename = op_sim::IfEitherIsHalf<A, B>>
void operator+(A, B) = delete;
template <typename A, typename B, typename = op_sim::IfEitherIsHalf<A, B>>
void operator-(A, B) = delete;
template <typename A, typename B, typename = op_sim::IfEitherIsHalf<A, B>>
void operator*(A, B) = delete;
template <typename A, typename B, typename = op_sim::IfEitherIsHalf<A, B>>
void operator/(A, B) = delete;

namespace AscendC {

constexpr uint16_t ONE_BLK_SIZE = op_sim::kBlockBytes;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = op_sim::kRepeatBytes;
constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = op_sim::kRepeatBlocks;
constexpr uint8_t MAX_REPEAT_TIMES = 255;

template <typename A, typename B>
struct IsSameType : std::is_same<A, B> {};

template <bool condition, typename A, typename B>
struct Conditional : std::conditional<condition, A, B> {};

struct UnaryRepeatParams {
  UnaryRepeatParams() {}
  UnaryRepeatParams(op_sim::Field16 dstBlk, op_sim::Field16 srcBlk, op_sim::Field8 dstRep, op_sim::Field8 srcRep)
      : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}

  op_sim::Field16 dstBlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field16 srcBlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field8 dstRepStride = DEFAULT_REPEAT_STRIDE;
  op_sim::Field8 srcRepStride = DEFAULT_REPEAT_STRIDE;
};

struct BinaryRepeatParams {
  BinaryRepeatParams() {}
  BinaryRepeatParams(op_sim::Field8 dstBlk, op_sim::Field8 src0Blk, op_sim::Field8 src1Blk, op_sim::Field8 dstRep,
                     op_sim::Field8 src0Rep, op_sim::Field8 src1Rep)
      : dstBlkStride(dstBlk),
        src0BlkStride(src0Blk),
        src1BlkStride(src1Blk),
        dstRepStride(dstRep),
        src0RepStride(src0Rep),
        src1RepStride(src1Rep) {}

  op_sim::Field8 dstBlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field8 src0BlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field8 src1BlkStride = DEFAULT_BLK_STRIDE;
  op_sim::Field8 dstRepStride = DEFAULT_REPEAT_STRIDE;
  op_sim::Field8 src0RepStride = DEFAULT_REPEAT_STRIDE;
  op_sim::Field8 src1RepStride = DEFAULT_REPEAT_STRIDE;
};

}  // namespace AscendC
