// Reductions of each repeat, and of each block. Destination strides count results, not blocks.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace AscendC {

template <typename T>
void WholeReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask,
                    op_sim::Field8 repeats, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,
                    op_sim::Site site = op_sim::Here()) {
  op_sim::WholeReduce({"WholeReduceMax", site}, op_sim::Op::kMax, op_sim::TypeOf<T>(), order, mask.Repeat(repeats),
                      {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <typename T>
void WholeReduceMin(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask,
                    op_sim::Field8 repeats, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,
                    op_sim::Site site = op_sim::Here()) {
  op_sim::WholeReduce({"WholeReduceMin", site}, op_sim::Op::kMin, op_sim::TypeOf<T>(), order, mask.Repeat(repeats),
                      {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <typename T>
void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::ConstMask mask,
                    op_sim::Field8 repeats, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {
  op_sim::WholeReduce({"WholeReduceSum", site}, op_sim::Op::kAdd, op_sim::TypeOf<T>(), ReduceOrder::ORDER_ONLY_VALUE,
                      mask.Repeat(repeats), {dst.SimBytes(), 1, dstRepStride},
                      {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <typename T>
void BlockReduceMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Field8 repeats,
                    op_sim::ConstMask mask, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {
  op_sim::BlockReduce({"BlockReduceMax", site}, op_sim::Op::kMax, op_sim::TypeOf<T>(), mask.Repeat(repeats),
                      {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <typename T>
void BlockReduceMin(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Field8 repeats,
                    op_sim::ConstMask mask, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {
  op_sim::BlockReduce({"BlockReduceMin", site}, op_sim::Op::kMin, op_sim::TypeOf<T>(), mask.Repeat(repeats),
                      {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});
}

template <typename T>
void BlockReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, op_sim::Field8 repeats,
                    op_sim::ConstMask mask, op_sim::Field16 dstRepStride, op_sim::Field16 srcBlkStride,
                    op_sim::Field16 srcRepStride, op_sim::Site site = op_sim::Here()) {
  op_sim::BlockReduce({"BlockReduceSum", site}, op_sim::Op::kAdd, op_sim::TypeOf<T>(), mask.Repeat(repeats),
                      {dst.SimBytes(), 1, dstRepStride}, {src.SimBytes(), srcBlkStride, srcRepStride});
}

}  // namespace AscendC
