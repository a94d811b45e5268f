// Names for the strides of vector instructions, and the instructions whose arguments are mostly strides.
#pragma once

#include <type_traits>

#include "op_kernel/common/core.h"

namespace geomops::kernel {

// How an instruction steps through one operand. Picture a matrix: each repeat takes a row of 8 blocks.
struct Walk {
  uint32_t blockStride;   // blocks from one block of a row to the next
  uint32_t repeatStride;  // blocks from one row to the next
};

// Rows that start `pitchBytes` apart, a whole number of blocks.
GEOMOPS_DEVICE constexpr Walk RowsApart(uint32_t pitchBytes) { return {1, pitchBytes / kBlockBytes}; }

GEOMOPS_DEVICE constexpr Walk Dense() { return RowsApart(kRepeatBytes); }

// Every repeat takes the same row.
GEOMOPS_DEVICE constexpr Walk SameRow() { return RowsApart(0); }

// Each repeat takes one block 8 times. After SpreadOverBlocks, that gives each row a scalar of its own.
GEOMOPS_DEVICE constexpr Walk BlockPerRow(uint32_t pitchBytes = kBlockBytes) { return {0, pitchBytes / kBlockBytes}; }

// Every repeat takes the same block 8 times.
GEOMOPS_DEVICE constexpr Walk SameBlock() { return BlockPerRow(0); }

// The strides of an instruction with two sources.
GEOMOPS_DEVICE BinaryRepeatParams Strides(Walk to, Walk first, Walk second) {
  return BinaryRepeatParams(to.blockStride, first.blockStride, second.blockStride, to.repeatStride, first.repeatStride,
                            second.repeatStride);
}

// Fills a block with each of `count` elements, rounded up to 8. Eight such blocks make a row of `to`.
template <typename T>
GEOMOPS_DEVICE void SpreadOverBlocks(const LocalTensor<T>& to, const LocalTensor<T>& from, uint32_t count,
                                     Walk toWalk = Dense()) {
  Brcb(to, from, CeilDiv(count, kRepeatBlocks), BrcbRepeatParams(toWalk.blockStride, toWalk.repeatStride));
}

// In each of `repeats` dense rows of 32-bit elements, sets those whose bit is set in `lanes`.
template <typename T>
GEOMOPS_DEVICE void FillLanes(const LocalTensor<T>& to, T value, uint64_t lanes, uint32_t repeats) {
  uint64_t mask[2] = {lanes, 0};
  Duplicate(to, value, mask, repeats, Dense().blockStride, Dense().repeatStride);
}

// Of `count` 16-bit or 32-bit elements, moves together those whose bit is set. Returns how many there are.
template <typename T>
GEOMOPS_DEVICE uint32_t Compact(const LocalTensor<T>& to, const LocalTensor<T>& from, const LocalTensor<uint8_t>& bits,
                                uint32_t count) {
  GatherMaskParams oneRun;
  oneRun.src0BlockStride = 1;
  oneRun.repeatTimes = 1;
  oneRun.src0RepeatStride = kRepeatBlocks;  // only the 310P, which cuts the run into repeats, heeds these two
  oneRun.src1RepeatStride = 1;
  uint64_t kept = 0;
  using Bits = std::conditional_t<sizeof(T) == kFloatBytes, uint32_t, uint16_t>;
  GatherMask(to, from, bits.ReinterpretCast<Bits>(), /*reduceMode=*/true, count, oneRun, kept);
  return static_cast<uint32_t>(kept);
}

// The smallest and the largest of each 8 floats, for `count` floats that fill whole repeats.
GEOMOPS_DEVICE void BlockMinima(const LocalTensor<float>& to, const LocalTensor<float>& from, uint32_t count) {
  BlockReduceMin(to, from, count / kRepeatFloats, kRepeatFloats, /*dstRepStride=*/1, Dense().blockStride,
                 Dense().repeatStride);
}

GEOMOPS_DEVICE void BlockMaxima(const LocalTensor<float>& to, const LocalTensor<float>& from, uint32_t count) {
  BlockReduceMax(to, from, count / kRepeatFloats, kRepeatFloats, /*dstRepStride=*/1, Dense().blockStride,
                 Dense().repeatStride);
}

}  // namespace geomops::kernel
