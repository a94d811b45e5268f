// Reductions of each repeat, each block and each pair. Destination strides count results, not blocks.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace AscendC {

enum class ReduceType : uint8_t { SUM, MAX, MIN };

}  // namespace AscendC

namespace op_sim {

constexpr Op OpOf(AscendC::ReduceType type) {
  if (type == AscendC::ReduceType::SUM) return Op::kAdd;
  return type == AscendC::ReduceType::MAX ? Op::kMax : Op::kMin;
}

}  // namespace op_sim

// The names before CANN 9. The reduction of blocks has its repeats before its mask.
#define OP_SIM_REDUCTIONS(Kind, op)                                                                                   \
  template <typename T, bool isSetMask = true>                                                                        \
  void WholeReduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask,                \
                         op_sim::Field8 repeats, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,          \
                         op_sim::Field16 srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,            \
                         op_sim::Site site = op_sim::Here()) {                                                        \
    op_sim::WholeReduce({"WholeReduce" #Kind, site}, op, op_sim::TypeOf<T>(), order, mask.Repeat(repeats, isSetMask), \
                        {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});             \
  }                                                                                                                   \
  template <typename T, bool isSetMask = true>                                                                        \
  void BlockReduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Field8 repeats,                \
                         op_sim::ConstMask mask, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,          \
                         op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {                          \
    op_sim::BlockReduce({"BlockReduce" #Kind, site}, op, op_sim::TypeOf<T>(), mask.Repeat(repeats, isSetMask),        \
                        {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});             \
  }

namespace AscendC {

OP_SIM_REDUCTIONS(Sum, op_sim::Op::kAdd)
OP_SIM_REDUCTIONS(Max, op_sim::Op::kMax)
OP_SIM_REDUCTIONS(Min, op_sim::Op::kMin)

template <ReduceType type, typename T, typename U = T, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask, op_sim::Field8 repeats,
                  op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride, op_sim::Field16 srcRepStride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, op_sim::Site site = op_sim::Here()) {
  op_sim::WholeReduce({"ReduceRepeat", site}, op_sim::OpOf(type), op_sim::TypeOf<T>(), order,
                      mask.Repeat(repeats, isSetMask), {dst.SimBytes(), 1, dstRepStride},
                      {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <ReduceType type, typename T, typename U = T, bool isSetMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask,
                     op_sim::Field8 repeats, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                     op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {
  op_sim::BlockReduce({"ReduceDataBlock", site}, op_sim::OpOf(type), op_sim::TypeOf<T>(),
                      mask.Repeat(repeats, isSetMask), {dst.SimBytes(), 1, dstRepStride},
                      {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <ReduceType type, typename T, typename U = T, bool isSetMask = true>
void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask,
                    op_sim::Field8 repeats, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {
  static_assert(type == ReduceType::SUM, "pairs are only summed");
  op_sim::SumPairs({"ReducePairElem", site}, op_sim::TypeOf<T>(), mask.Repeat(repeats, isSetMask),
                   {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});
}

}  // namespace AscendC

#undef OP_SIM_REDUCTIONS
