// Element-wise vector calls. Each has a count form, and a form with a mask, repeats and strides.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace op_sim {

template <typename T>
constexpr bool Supports(Op op) {
  switch (op) {
    case Op::kDiv:
    case Op::kAbs:
      return kIsHalfOrFloat<T>;
    case Op::kRelu:
      return kIsOneOf<T, half, float, int32_t>;
    case Op::kSubRelu:
      return kIsOneOf<T, half, float, int16_t>;
    case Op::kAnd:
    case Op::kOr:
    case Op::kNot:
      return kIsOneOf<T, int16_t, uint16_t>;
    case Op::kShiftLeft:
    case Op::kShiftRight:
    case Op::kShiftRightSigned:
      return kIsOneOf<T, int16_t, uint16_t, int32_t, uint32_t>;
    default:
      return kIsOneOf<T, half, float, int16_t, int32_t>;
  }
}

template <typename T>
constexpr Op kShiftRightOf = std::is_signed_v<T> ? Op::kShiftRightSigned : Op::kShiftRight;

template <Op op, typename T>
void Binary(const Call& call, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src0,
            const AscendC::LocalTensor<T>& src1, const Lanes& lanes, const AscendC::BinaryRepeatParams& strides = {}) {
  static_assert(Supports<T>(op), "Atlas A2 lacks this call for this type");
  const Operand second{src1.SimBytes(), strides.src1BlkStride, strides.src1RepStride};
  Elementwise(call, op, TypeOf<T>(), lanes, {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
              {src0.SimBytes(), strides.src0BlkStride, strides.src0RepStride}, {&second});
}

template <Op op, typename T>
void Unary(const Call& call, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, const T& scalar,
           const Lanes& lanes, const AscendC::UnaryRepeatParams& strides = {}) {
  static_assert(Supports<T>(op), "Atlas A2 lacks this call for this type");
  Elementwise(call, op, TypeOf<T>(), lanes, {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
              {src.SimBytes(), strides.srcBlkStride, strides.srcRepStride}, {nullptr, ToWord(scalar)});
}

template <typename To, typename From>
void Convert(Site site, const AscendC::LocalTensor<To>& dst, const AscendC::LocalTensor<From>& src,
             AscendC::RoundMode mode, const Lanes& lanes, const AscendC::UnaryRepeatParams& strides = {}) {
  static_assert(
      !kIsOneOf<To, uint16_t, uint32_t, uint64_t, double> && !kIsOneOf<From, uint16_t, uint32_t, uint64_t, double>,
      "Atlas A2 lacks this call for this type");
  Cast({"Cast", site}, TypeOf<To>(), TypeOf<From>(), mode, lanes,
       {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
       {src.SimBytes(), strides.srcBlkStride, strides.srcRepStride});
}

}  // namespace op_sim

namespace AscendC {

template <typename T>
void Add(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kAdd>({"Add", site}, dst, src0, src1, {count});
}

template <typename T>
void Add(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kAdd>({"Add", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Sub(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kSub>({"Sub", site}, dst, src0, src1, {count});
}

template <typename T>
void Sub(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kSub>({"Sub", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Mul(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kMul>({"Mul", site}, dst, src0, src1, {count});
}

template <typename T>
void Mul(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kMul>({"Mul", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kDiv>({"Div", site}, dst, src0, src1, {count});
}

template <typename T>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kDiv>({"Div", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Max(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kMax>({"Max", site}, dst, src0, src1, {count});
}

template <typename T>
void Max(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kMax>({"Max", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Min(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kMin>({"Min", site}, dst, src0, src1, {count});
}

template <typename T>
void Min(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kMin>({"Min", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void SubRelu(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
             op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kSubRelu>({"SubRelu", site}, dst, src0, src1, {count});
}

template <typename T>
void SubRelu(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
             op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kSubRelu>({"SubRelu", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void And(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kAnd>({"And", site}, dst, src0, src1, {count});
}

template <typename T>
void And(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kAnd>({"And", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Or(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
        op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kOr>({"Or", site}, dst, src0, src1, {count});
}

template <typename T>
void Or(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
        op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary<op_sim::Op::kOr>({"Or", site}, dst, src0, src1, mask.Repeat(repeats), strides);
}

template <typename T>
void Adds(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kAdd>({"Adds", site}, dst, src, scalar, {count});
}

template <typename T>
void Adds(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kAdd>({"Adds", site}, dst, src, scalar, mask.Repeat(repeats), strides);
}

template <typename T>
void Muls(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kMul>({"Muls", site}, dst, src, scalar, {count});
}

template <typename T>
void Muls(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kMul>({"Muls", site}, dst, src, scalar, mask.Repeat(repeats), strides);
}

template <typename T>
void Maxs(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kMax>({"Maxs", site}, dst, src, scalar, {count});
}

template <typename T>
void Maxs(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kMax>({"Maxs", site}, dst, src, scalar, mask.Repeat(repeats), strides);
}

template <typename T>
void Mins(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kMin>({"Mins", site}, dst, src, scalar, {count});
}

template <typename T>
void Mins(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kMin>({"Mins", site}, dst, src, scalar, mask.Repeat(repeats), strides);
}

template <typename T>
void ShiftLeft(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
               op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kShiftLeft>({"ShiftLeft", site}, dst, src, scalar, {count});
}

template <typename T>
void ShiftLeft(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
               op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kShiftLeft>({"ShiftLeft", site}, dst, src, scalar, mask.Repeat(repeats), strides);
}

template <typename T>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
                op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::kShiftRightOf<T>>({"ShiftRight", site}, dst, src, scalar, {count});
}

template <typename T>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
                op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::kShiftRightOf<T>>({"ShiftRight", site}, dst, src, scalar, mask.Repeat(repeats), strides);
}

template <typename T>
void Abs(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kAbs>({"Abs", site}, dst, src, T{}, {count});
}

template <typename T>
void Abs(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Mask mask, op_sim::Field8 repeats,
         const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kAbs>({"Abs", site}, dst, src, T{}, mask.Repeat(repeats), strides);
}

template <typename T>
void Relu(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kRelu>({"Relu", site}, dst, src, T{}, {count});
}

template <typename T>
void Relu(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Mask mask, op_sim::Field8 repeats,
          const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kRelu>({"Relu", site}, dst, src, T{}, mask.Repeat(repeats), strides);
}

template <typename T>
void Not(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kNot>({"Not", site}, dst, src, T{}, {count});
}

template <typename T>
void Not(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Mask mask, op_sim::Field8 repeats,
         const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary<op_sim::Op::kNot>({"Not", site}, dst, src, T{}, mask.Repeat(repeats), strides);
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Duplicate({"Duplicate", site}, op_sim::MovableTypeOf<T>(), {count}, {dst.SimBytes()}, op_sim::ToWord(scalar));
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, op_sim::Mask mask, op_sim::Field8 repeats,
               op_sim::Field16 blockStride, op_sim::Field8 repeatStride, op_sim::Site site = op_sim::Here()) {
  op_sim::Duplicate({"Duplicate", site}, op_sim::MovableTypeOf<T>(), mask.Repeat(repeats),
                    {dst.SimBytes(), blockStride, repeatStride}, op_sim::ToWord(scalar));
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Convert(site, dst, src, mode, {count});
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, op_sim::ConstMask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Convert(site, dst, src, mode, mask.Repeat(repeats), strides);
}

}  // namespace AscendC
