// Element-wise vector calls. Each has a count form, and a form with a mask, repeats and strides.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace AscendC {

// The 950's choices of division and square root. FTZ stands for flushing subnormals to zero.
enum class DivAlgo : uint8_t {
  INTRINSIC,
  DIFF_COMPENSATION,
  PRECISION_1ULP_FTZ_TRUE,
  PRECISION_0ULP_FTZ_TRUE,
  PRECISION_0ULP_FTZ_FALSE,
  PRECISION_1ULP_FTZ_FALSE
};

struct DivConfig {
  DivAlgo algo = DivAlgo::INTRINSIC;
};

enum class SqrtAlgo : uint8_t {
  INTRINSIC,
  FAST_INVERSE,
  PRECISION_1ULP_FTZ_TRUE,
  PRECISION_0ULP_FTZ_FALSE,
  PRECISION_1ULP_FTZ_FALSE
};

struct SqrtConfig {
  SqrtAlgo algo = SqrtAlgo::INTRINSIC;
};

}  // namespace AscendC

namespace op_sim {

constexpr Precision PrecisionOf(AscendC::DivAlgo algo) {
  using AscendC::DivAlgo;
  if (algo == DivAlgo::PRECISION_0ULP_FTZ_FALSE) return Precision::kExact;
  if (algo == DivAlgo::PRECISION_1ULP_FTZ_FALSE) return Precision::kOneUlp;
  const bool exact = algo == DivAlgo::DIFF_COMPENSATION || algo == DivAlgo::PRECISION_0ULP_FTZ_TRUE;
  return exact ? Precision::kExactFlushed : Precision::kOneUlpFlushed;
}

constexpr Precision PrecisionOf(AscendC::SqrtAlgo algo) {
  using AscendC::SqrtAlgo;
  if (algo == SqrtAlgo::FAST_INVERSE || algo == SqrtAlgo::PRECISION_0ULP_FTZ_FALSE) return Precision::kExact;
  return algo == SqrtAlgo::PRECISION_1ULP_FTZ_FALSE ? Precision::kOneUlp : Precision::kOneUlpFlushed;
}

template <typename T>
void Binary(const Call& call, Op op, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src0,
            const AscendC::LocalTensor<T>& src1, const Lanes& lanes, const AscendC::BinaryRepeatParams& strides = {},
            Precision precision = Precision::kDefault) {
  const Operand second{src1.SimBytes(), strides.src1BlkStride, strides.src1RepStride};
  Elementwise(call, op, TypeOf<T>(), lanes, {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
              {src0.SimBytes(), strides.src0BlkStride, strides.src0RepStride}, {&second}, precision);
}

template <typename T>
void Unary(const Call& call, Op op, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
           uint64_t scalar, const Lanes& lanes, const AscendC::UnaryRepeatParams& strides = {},
           Precision precision = Precision::kDefault) {
  Elementwise(call, op, TypeOf<T>(), lanes, {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
              {src.SimBytes(), strides.srcBlkStride, strides.srcRepStride}, {nullptr, scalar}, precision);
}

template <typename To, typename From>
void Convert(Site site, const AscendC::LocalTensor<To>& dst, const AscendC::LocalTensor<From>& src,
             AscendC::RoundMode mode, const Lanes& lanes, const AscendC::UnaryRepeatParams& strides = {}) {
  static_assert(!kIsOneOf<To, uint64_t, double> && !kIsOneOf<From, uint64_t, double>, "no such Cast is modelled");
  Cast({"Cast", site}, TypeOf<To>(), TypeOf<From>(), mode, lanes,
       {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
       {src.SimBytes(), strides.srcBlkStride, strides.srcRepStride});
}

}  // namespace op_sim

// Kernels name template arguments, as in Add<half>, so each call has to be a function template of its own.
#define OP_SIM_TWO_TENSORS(Name)                                                                                   \
  template <typename T>                                                                                            \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,      \
            op_sim::Site site = op_sim::Here()) {                                                                  \
    op_sim::Binary({#Name, site}, op_sim::Op::k##Name, dst, src0, src1, {count});                                  \
  }                                                                                                                \
  template <typename T, bool isSetMask = true>                                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,  \
            op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {       \
    op_sim::Binary({#Name, site}, op_sim::Op::k##Name, dst, src0, src1, mask.Repeat(repeats, isSetMask), strides); \
  }

#define OP_SIM_TENSOR_AND_SCALAR(Name)                                                                      \
  template <typename T>                                                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,           \
            op_sim::Site site = op_sim::Here()) {                                                           \
    op_sim::Unary({#Name, site}, op_sim::Op::k##Name, dst, src, op_sim::ToWord(scalar), {count});           \
  }                                                                                                         \
  template <typename T, bool isSetMask = true>                                                              \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,       \
            op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) { \
    op_sim::Unary({#Name, site}, op_sim::Op::k##Name, dst, src, op_sim::ToWord(scalar),                     \
                  mask.Repeat(repeats, isSetMask), strides);                                                \
  }

#define OP_SIM_ONE_TENSOR(Name)                                                                                        \
  template <typename T>                                                                                                \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, op_sim::Site site = op_sim::Here()) { \
    op_sim::Unary({#Name, site}, op_sim::Op::k##Name, dst, src, 0, {count});                                           \
  }                                                                                                                    \
  template <typename T, bool isSetMask = true>                                                                         \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Mask mask, op_sim::Field8 repeats,           \
            const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {                                    \
    op_sim::Unary({#Name, site}, op_sim::Op::k##Name, dst, src, 0, mask.Repeat(repeats, isSetMask), strides);          \
  }

namespace AscendC {

OP_SIM_TWO_TENSORS(Add)
OP_SIM_TWO_TENSORS(Sub)
OP_SIM_TWO_TENSORS(Mul)
OP_SIM_TWO_TENSORS(Div)
OP_SIM_TWO_TENSORS(Max)
OP_SIM_TWO_TENSORS(Min)
OP_SIM_TWO_TENSORS(AddRelu)
OP_SIM_TWO_TENSORS(SubRelu)
OP_SIM_TWO_TENSORS(And)
OP_SIM_TWO_TENSORS(Or)
OP_SIM_TENSOR_AND_SCALAR(Adds)
OP_SIM_TENSOR_AND_SCALAR(Muls)
OP_SIM_TENSOR_AND_SCALAR(Maxs)
OP_SIM_TENSOR_AND_SCALAR(Mins)
OP_SIM_TENSOR_AND_SCALAR(LeakyRelu)
OP_SIM_TENSOR_AND_SCALAR(ShiftLeft)
OP_SIM_TENSOR_AND_SCALAR(ShiftRight)
OP_SIM_ONE_TENSOR(Abs)
OP_SIM_ONE_TENSOR(Relu)
OP_SIM_ONE_TENSOR(Not)
OP_SIM_ONE_TENSOR(Exp)
OP_SIM_ONE_TENSOR(Sqrt)

template <typename T, const DivConfig& config>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
         op_sim::Site site = op_sim::Here()) {
  op_sim::Binary({"Div", site}, op_sim::Op::kDiv, dst, src0, src1, {count}, {}, op_sim::PrecisionOf(config.algo));
}

template <typename T, bool isSetMask, const DivConfig& config>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, op_sim::Mask mask,
         op_sim::Field8 repeats, const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Binary({"Div", site}, op_sim::Op::kDiv, dst, src0, src1, mask.Repeat(repeats, isSetMask), strides,
                 op_sim::PrecisionOf(config.algo));
}

template <typename T, const SqrtConfig& config>
void Sqrt(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary({"Sqrt", site}, op_sim::Op::kSqrt, dst, src, 0, {count}, {}, op_sim::PrecisionOf(config.algo));
}

template <typename T, bool isSetMask, const SqrtConfig& config>
void Sqrt(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Mask mask, op_sim::Field8 repeats,
          const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary({"Sqrt", site}, op_sim::Op::kSqrt, dst, src, 0, mask.Repeat(repeats, isSetMask), strides,
                op_sim::PrecisionOf(config.algo));
}

// dst += src * scalar. The form from half to float is not modelled.
template <typename T, typename U = T>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, int32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Unary({"Axpy", site}, op_sim::Op::kAxpy, dst, src, op_sim::ToWord(scalar), {count});
}

template <typename T, typename U = T, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar, op_sim::Mask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Unary({"Axpy", site}, op_sim::Op::kAxpy, dst, src, op_sim::ToWord(scalar), mask.Repeat(repeats, isSetMask),
                strides);
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, int32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::Duplicate({"Duplicate", site}, op_sim::TypeOf<T>(), {count}, {dst.SimBytes()}, op_sim::ToWord(scalar));
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, op_sim::Mask mask, op_sim::Field8 repeats,
               op_sim::Field16 blockStride, op_sim::Field8 repeatStride, op_sim::Site site = op_sim::Here()) {
  op_sim::Duplicate({"Duplicate", site}, op_sim::TypeOf<T>(), mask.Repeat(repeats, isSetMask),
                    {dst.SimBytes(), blockStride, repeatStride}, op_sim::ToWord(scalar));
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count,
          op_sim::Site site = op_sim::Here()) {
  op_sim::Convert(site, dst, src, mode, {count});
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, op_sim::ConstMask mask,
          op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::Convert(site, dst, src, mode, mask.Repeat(repeats, isSetMask), strides);
}

}  // namespace AscendC

#undef OP_SIM_TWO_TENSORS
#undef OP_SIM_TENSOR_AND_SCALAR
#undef OP_SIM_ONE_TENSOR
