// Sorting and merging on chip. An entry holds a float key and a 32-bit value. Entries go by falling key, and a tie
// keeps their order. No key may be NaN, and -0 need not tie with +0.
//
// On the 310P an entry is a "region proposal" of eight words, so a buffer holds a quarter as many.
#pragma once

#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

constexpr bool kSortsProposals = kFamily == Family::k310P;
constexpr uint32_t kEntryWords = kTraits.entryWords;
constexpr uint32_t kEntryBytes = kEntryWords * kFloatBytes;
constexpr uint32_t kEntryValueWord = kSortsProposals ? 5 : 1;  // the key is the word before; others are garbage
constexpr uint32_t kSortStep = kSortsProposals ? 16 : 32;
constexpr uint32_t kMostSorted = kMaxRepeats * kSortStep;
constexpr uint32_t kMostMergedRuns = 4;

// Every tensor starts on a repeat, and has room for `count` rounded up to kSortStep; `scratch` for as many entries.
// What the vector pipe wrote to `keys` and `values` needs no barrier before this.
// Unless kWhole, each step is sorted on its own, and the caller waits for the result.
template <bool kWhole = true>
GEOMOPS_DEVICE void SortEntries(const LocalTensor<float>& sorted, const LocalTensor<float>& keys,
                                const LocalTensor<int32_t>& values, LocalTensor<float> scratch, uint32_t count) {
  const uint32_t ragged = count % kSortStep;
  if (ragged > 0) {  // the filler sorts last, even after a real key that equals it
    const uint64_t fillerLanes = (uint64_t{1} << kSortStep) - (uint64_t{1} << ragged);
    PipeBarrier<PIPE_V>();
    FillLanes(keys[count - ragged], -kLargest, fillerLanes, /*repeats=*/1);
  }
  const auto steps = static_cast<int32_t>(CeilDiv(count, kSortStep));
  LocalTensor<float> unsorted = keys;
  PipeBarrier<PIPE_V>();
  // Sort adds the values to the proposals, and is done with those before it needs the scratch.
  if constexpr (kSortsProposals) {
    Concat(unsorted, keys, scratch, steps);
    PipeBarrier<PIPE_V>();
  }
  Sort<float, kWhole>(sorted, unsorted, values.ReinterpretCast<uint32_t>(), scratch, steps);
}

// Read by the scalar pipe.
GEOMOPS_DEVICE float KeyOf(const LocalTensor<float>& entries, uint32_t entry) {
  return entries.GetValue(entry * kEntryWords + kEntryValueWord - 1);
}

// Takes entries apart again, `count` rounded up to kSortStep of them.
GEOMOPS_DEVICE void SplitEntries(const LocalTensor<float>& keys, const LocalTensor<int32_t>& values,
                                 const LocalTensor<float>& entries, uint32_t count) {
  Extract(keys, values.ReinterpretCast<uint32_t>(), entries, static_cast<int32_t>(CeilDiv(count, kSortStep)));
}

// The values of `count` entries.
GEOMOPS_DEVICE void TakeValues(const LocalTensor<int32_t>& values, const LocalTensor<float>& entries, uint32_t count) {
#if __NPU_ARCH__ == 2002
  ProposalExtract(values.ReinterpretCast<float>(), entries, static_cast<int32_t>(CeilDiv(count, kSortStep)),
                  kEntryValueWord);
#else
  constexpr uint8_t kOddWords = 2;
  uint64_t kept = 0;
  GatherMask(values, entries.ReinterpretCast<int32_t>(), kOddWords, /*reduceMode=*/true, count * kEntryWords,
             GatherMaskParams(1, 1, kRepeatBlocks, 0), kept);
#endif
}

// Merges sorted runs that start `pitch` entries apart, until one is used up. `lengths` then says how many entries came
// from each. A tie goes to the earlier run.
GEOMOPS_DEVICE void MergeUntilOneEnds(const LocalTensor<float>& merged, const LocalTensor<float>& runs, uint32_t pitch,
                                      uint32_t runCount, uint16_t (&lengths)[kMostMergedRuns]) {
  if (runCount == 1) return DataCopy(merged, runs, RoundUp(lengths[0] * kEntryWords, kBlockFloats));
  const uint32_t words = pitch * kEntryWords;
  const MrgSortSrcList<float> sources(runs, runs[words], runs[2 * words], runs[3 * words]);
  const MrgSort4Info info(lengths, /*suspend=*/true, static_cast<uint16_t>((1U << runCount) - 1), 1);
#if __NPU_ARCH__ == 2002
  MrgSort4(merged, sources, info);
#else
  MrgSort(merged, sources, info);
#endif
  Sync<HardEvent::V_S>();
  GetMrgSortResult(lengths[0], lengths[1], lengths[2], lengths[3]);
}

}  // namespace geomops::kernel
