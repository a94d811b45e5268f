// Comparisons into bits, and selection by bits.
#pragma once

#include "op_sim/ascendc/tensor.h"

namespace op_sim {

template <typename T, typename U>
void CompareInto(const Call& call, const AscendC::LocalTensor<U>& bits, AscendC::CMPMODE mode, const Lanes& lanes,
                 const Operand& src0, const Source& src1, uint32_t dstBlockStride = 1,
                 uint32_t dstRepeatStride = kRepeatBlocks) {
  static_assert(kIsOneOf<U, uint8_t, int8_t>, "the bits are written as bytes");
  Compare(call, mode, TypeOf<T>(), lanes, {bits.SimBytes(), dstBlockStride, dstRepeatStride}, src0, src1);
}

template <typename T, typename U>
void SelectBy(Site site, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& bits,
              const AscendC::LocalTensor<T>& src0, const Source& src1, AscendC::SELMODE mode, const Lanes& lanes,
              const AscendC::BinaryRepeatParams& strides = {}) {
  static_assert(std::is_unsigned_v<U>, "the bits are unsigned");
  Select({"Select", site}, mode, TypeOf<T>(), lanes, {dst.SimBytes(), strides.dstBlkStride, strides.dstRepStride},
         bits.SimBytes(), {src0.SimBytes(), strides.src0BlkStride, strides.src0RepStride}, src1);
}

}  // namespace op_sim

namespace AscendC {

template <typename T, typename U>
void Compare(const LocalTensor<U>& bits, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             uint32_t count, op_sim::Site site = op_sim::Here()) {
  const op_sim::Operand second{src1.SimBytes()};
  op_sim::CompareInto<T>({"Compare", site}, bits, mode, {count}, {src0.SimBytes()}, {&second});
}

template <typename T, typename U>
void Compare(const LocalTensor<U>& bits, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
             op_sim::ConstMask mask, op_sim::Field8 repeats, const BinaryRepeatParams& strides,
             op_sim::Site site = op_sim::Here()) {
  const op_sim::Operand second{src1.SimBytes(), strides.src1BlkStride, strides.src1RepStride};
  op_sim::CompareInto<T>({"Compare", site}, bits, mode, mask.Repeat(repeats),
                         {src0.SimBytes(), strides.src0BlkStride, strides.src0RepStride}, {&second},
                         strides.dstBlkStride, strides.dstRepStride);
}

template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& bits, const LocalTensor<T>& src, T scalar, CMPMODE mode, uint32_t count,
                   op_sim::Site site = op_sim::Here()) {
  op_sim::CompareInto<T>({"CompareScalar", site}, bits, mode, {count}, {src.SimBytes()},
                         {nullptr, op_sim::ToWord(scalar)});
}

template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& bits, const LocalTensor<T>& src, T scalar, CMPMODE mode,
                   op_sim::ConstMask mask, op_sim::Field8 repeats, const UnaryRepeatParams& strides,
                   op_sim::Site site = op_sim::Here()) {
  op_sim::CompareInto<T>({"CompareScalar", site}, bits, mode, mask.Repeat(repeats),
                         {src.SimBytes(), strides.srcBlkStride, strides.srcRepStride},
                         {nullptr, op_sim::ToWord(scalar)}, strides.dstBlkStride, strides.dstRepStride);
}

// CompareScalar's name from CANN 9 on.
template <typename T, typename U>
void Compares(const LocalTensor<U>& bits, const LocalTensor<T>& src, T scalar, CMPMODE mode, uint32_t count,
              op_sim::Site site = op_sim::Here()) {
  CompareScalar(bits, src, scalar, mode, count, site);
}

template <typename T, typename U>
void Compares(const LocalTensor<U>& bits, const LocalTensor<T>& src, T scalar, CMPMODE mode, op_sim::ConstMask mask,
              op_sim::Field8 repeats, const UnaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  CompareScalar(bits, src, scalar, mode, mask, repeats, strides, site);
}

// One repeat, into a register that GetCmpMask stores.
template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, op_sim::ConstMask mask,
             const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  op_sim::CompareToRegister({"Compare", site}, mode, op_sim::TypeOf<T>(), mask.Repeat(1, isSetMask),
                            {src0.SimBytes(), strides.src0BlkStride}, {src1.SimBytes(), strides.src1BlkStride});
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst, op_sim::Site site = op_sim::Here()) {
  op_sim::StoreCompareRegister({"GetCmpMask", site}, dst.SimBytes());
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count, op_sim::Site site = op_sim::Here()) {
  const op_sim::Operand second{src1.SimBytes()};
  op_sim::SelectBy(site, dst, bits, src0, {&second}, mode, {count});
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, op_sim::Mask mask, op_sim::Field8 repeats,
            const BinaryRepeatParams& strides, op_sim::Site site = op_sim::Here()) {
  const op_sim::Operand second{src1.SimBytes(), strides.src1BlkStride, strides.src1RepStride};
  op_sim::SelectBy(site, dst, bits, src0, {&second}, mode, mask.Repeat(repeats), strides);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, T scalar, SELMODE mode,
            uint32_t count, op_sim::Site site = op_sim::Here()) {
  op_sim::SelectBy(site, dst, bits, src0, {nullptr, op_sim::ToWord(scalar)}, mode, {count});
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0, T scalar, SELMODE mode,
            op_sim::Mask mask, op_sim::Field8 repeats, const BinaryRepeatParams& strides,
            op_sim::Site site = op_sim::Here()) {
  op_sim::SelectBy(site, dst, bits, src0, {nullptr, op_sim::ToWord(scalar)}, mode, mask.Repeat(repeats), strides);
}

}  // namespace AscendC
