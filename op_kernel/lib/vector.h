// Names for the strides of vector instructions, and the instructions whose arguments are mostly strides.
#pragma once

#include <type_traits>

#include "op_kernel/lib/core.h"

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

// The same for one source.
GEOMOPS_DEVICE UnaryRepeatParams Strides(Walk to, Walk from) {
  return UnaryRepeatParams(to.blockStride, from.blockStride, to.repeatStride, from.repeatStride);
}

// Fills a block with each of `count` elements, rounded up to 8. Eight such blocks make a row of `to`.
template <typename T>
GEOMOPS_DEVICE void SpreadOverBlocks(const LocalTensor<T>& to, const LocalTensor<T>& from, uint32_t count,
                                     Walk toWalk = Dense()) {
  Brcb(to, from, CeilDiv(count, kRepeatBlocks), BrcbRepeatParams(toWalk.blockStride, toWalk.repeatStride));
}

// A bit for each of the first `count` lanes of a repeat, 1 to 64.
GEOMOPS_DEVICE constexpr uint64_t FirstLanes(uint32_t count) { return ~uint64_t{0} >> (kRepeatFloats - count); }

GEOMOPS_DEVICE uint32_t LowestBit(uint64_t bits) { return static_cast<uint32_t>(ScalarGetSFFValue<1>(bits)); }

GEOMOPS_DEVICE uint32_t TakeLowestBit(uint64_t& bits) {
  const uint32_t lowest = LowestBit(bits);
  bits &= bits - 1;
  return lowest;
}

// 0, 1, 2, ... Doubling takes far fewer dependent steps than CreateVecIndex, which adds a repeat at a time.
GEOMOPS_DEVICE LocalTensor<int32_t> FillRamp(const LocalTensor<int32_t>& ramp, uint32_t count) {
  CreateVecIndex(ramp, 0, kBlockFloats);
  for (uint32_t done = kBlockFloats; done < count; done *= 2) {
    Adds(ramp[done], ramp, static_cast<int32_t>(done), static_cast<int32_t>(Min(done, count - done)));
    PipeBarrier<PIPE_V>();
  }
  return ramp;
}

// In each of `repeats` dense rows of 32-bit elements, sets those whose bit is set in `lanes`. For barriers, this
// writes every block up to that of the last lane.
template <typename T>
GEOMOPS_DEVICE void FillLanes(const LocalTensor<T>& to, T value, uint64_t lanes, uint32_t repeats) {
  uint64_t mask[2] = {lanes, 0};
  Duplicate(to, value, mask, repeats, Dense().blockStride, Dense().repeatStride);
}

// A copy on chip, by the vector pipe. The elements fill whole blocks.
template <typename T>
GEOMOPS_DEVICE void CopyBlocks(const LocalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
  DataCopy(to, from, count);
}

// Sets `count` offsets for Gather to 0, `stepBytes`, and so on.
GEOMOPS_DEVICE void FillOffsets(const LocalTensor<uint32_t>& offsets, uint32_t stepBytes, uint32_t count) {
  const LocalTensor<int32_t> words = offsets.ReinterpretCast<int32_t>();
  FillRamp(words, count);
  Muls(words, words, static_cast<int32_t>(stepBytes), static_cast<int32_t>(count));
  PipeBarrier<PIPE_V>();
}

// Clears those of `count` bits that are clear in `mask`.
GEOMOPS_DEVICE void AndBits(const LocalTensor<uint8_t>& bits, const LocalTensor<uint8_t>& mask, uint32_t count) {
  const LocalTensor<uint16_t> words = bits.ReinterpretCast<uint16_t>();
  And(words, words, mask.ReinterpretCast<uint16_t>(), static_cast<int32_t>(CeilDiv(count, 16)));
}

// Sets those of `count` bits that are set in `mask`.
GEOMOPS_DEVICE void OrBits(const LocalTensor<uint8_t>& bits, const LocalTensor<uint8_t>& mask, uint32_t count) {
  const LocalTensor<uint16_t> words = bits.ReinterpretCast<uint16_t>();
  Or(words, words, mask.ReinterpretCast<uint16_t>(), static_cast<int32_t>(CeilDiv(count, 16)));
}

// Gathers 32-bit elements to the lanes from `first`, which is below 8, up to `end`. The others stay as they are.
template <typename T>
GEOMOPS_DEVICE void GatherLanes(const LocalTensor<T>& to, const LocalTensor<T>& from,
                                const LocalTensor<int32_t>& offsets, uint32_t baseBytes, uint32_t first, uint32_t end) {
  const LocalTensor<uint32_t> table = offsets.ReinterpretCast<uint32_t>();
  const uint64_t lanes[2] = {FirstLanes(Min(end, kRepeatFloats) - first) << first, 0};
  Gather(to, from, table, baseBytes, lanes, /*repeats=*/1, Dense().repeatStride);
  if (end > kRepeatFloats) Gather(to[kRepeatFloats], from, table[kRepeatFloats], baseBytes, end - kRepeatFloats);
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

// The smallest and the largest of each 8 of `count` floats, and of those left over. At most kMaxRepeats repeats.
GEOMOPS_DEVICE void BlockExtremes(const LocalTensor<float>& minima, const LocalTensor<float>& maxima,
                                  const LocalTensor<float>& lows, const LocalTensor<float>& highs, uint32_t count) {
  for (uint32_t done = 0; done < count;) {
    const uint32_t lanes = Min(count - done, kRepeatFloats);
    const uint32_t repeats = (count - done) / lanes;
    BlockReduceMin(minima[done / kBlockFloats], lows[done], repeats, lanes, /*dstRepStride=*/1, Dense().blockStride,
                   Dense().repeatStride);
    BlockReduceMax(maxima[done / kBlockFloats], highs[done], repeats, lanes, /*dstRepStride=*/1, Dense().blockStride,
                   Dense().repeatStride);
    done += repeats * lanes;
  }
}

}  // namespace geomops::kernel
