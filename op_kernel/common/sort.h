// Sorting on chip. An entry is a float key and then a 32-bit value. Entries go by falling key, and a tie
// keeps their order. No key may be NaN, and -0 need not tie with +0.
#pragma once

#include "op_kernel/common/vector.h"

namespace geomops::kernel {

constexpr uint32_t kEntryWords = 2;
constexpr uint32_t kSortStep = 32;
constexpr uint32_t kMostSorted = kMaxRepeats * kSortStep;

// Every tensor starts on a repeat, and has room for `count` rounded up to kSortStep; `scratch` for as many entries.
// What the vector pipe wrote to `values` needs no barrier before this.
GEOMOPS_DEVICE void SortEntries(const LocalTensor<float>& sorted, const LocalTensor<float>& keys,
                                const LocalTensor<int32_t>& values, LocalTensor<float>& scratch, uint32_t count) {
  const uint32_t ragged = count % kSortStep;
  if (ragged > 0) {  // the filler sorts last, even after a real key that equals it
    const uint64_t fillerLanes = (uint64_t{1} << kSortStep) - (uint64_t{1} << ragged);
    FillLanes(keys[count - ragged], -__builtin_inff(), fillerLanes, /*repeats=*/1);
  }
  PipeBarrier<PIPE_V>();
  Sort<float, true>(sorted, keys, values.ReinterpretCast<uint32_t>(), scratch,
                    static_cast<int32_t>(CeilDiv(count, kSortStep)));
}

// The values of `count` entries.
GEOMOPS_DEVICE void TakeValues(const LocalTensor<int32_t>& values, const LocalTensor<float>& entries, uint32_t count) {
  constexpr uint8_t kOddWords = 2;
  uint64_t kept = 0;
  GatherMask(values, entries.ReinterpretCast<int32_t>(), kOddWords, /*reduceMode=*/true, count * kEntryWords,
             GatherMaskParams(1, 1, kRepeatBlocks, 0), kept);
}

}  // namespace geomops::kernel
