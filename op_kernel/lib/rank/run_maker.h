// Filters keys on chip, and sorts those that pass into a run. Ties stay in the order in which they are held.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops::kernel {

// A bit for each key. It reads whole repeats.
GEOMOPS_DEVICE void TestKeys(const LocalTensor<uint8_t>& passed, const LocalTensor<float>& keys, uint32_t count,
                             KeyBound bound) {
  CompareScalar(passed, keys, bound.key, bound.inclusive ? CMPMODE::GE : CMPMODE::GT, RoundUp(count, kRepeatFloats));
}

// The same, for keys that are to be sorted. In their `copy` -0 is +0, since Sort does not promise that the two tie.
GEOMOPS_DEVICE void FilterKeys(const LocalTensor<float>& copy, const LocalTensor<uint8_t>& passed,
                               const LocalTensor<float>& keys, uint32_t count, KeyBound bound) {
  PipeBarrier<PIPE_V>();
  Adds(copy, keys, 0.0F, static_cast<int32_t>(count));
  TestKeys(passed, keys, count, bound);
}

// Takes up to `kLength` keys in each step, and has room to hold `kRoom`.
template <uint32_t kLength, uint32_t kRoom = kLength>
class RunMaker {
  static_assert(kLength <= kMostSorted);

 public:
  static constexpr uint32_t kBytes = 2 * kRoom * kFloatBytes + 2 * kLength * kEntryBytes + kLength / 8;

  // Sort's operands must start on a repeat, so this comes first in the Unified Buffer.
  GEOMOPS_DEVICE explicit RunMaker(TPipe& pipe)
      : keys_(AllocateFirst<float>(pipe, kRoom)),
        values_(Allocate<int32_t>(pipe, kRoom)),
        scratch_(Allocate<float>(pipe, kLength * kEntryWords)),
        outbox_(pipe, kLength * kEntryBytes),
        passed_(Allocate<uint8_t>(pipe, kLength / 8)) {}

  // Returns a bit for each key that passes. The caller may clear some before Hold.
  GEOMOPS_DEVICE LocalTensor<uint8_t> Test(const LocalTensor<float>& keys, uint32_t count, KeyBound bound) const {
    FilterKeys(scratch_, passed_, keys, count, bound);
    return passed_;
  }

  // Holds the keys that passed, and their values, from `at` on, which starts a block. Returns how many they are.
  GEOMOPS_DEVICE uint32_t Hold(uint32_t at, const LocalTensor<int32_t>& values, uint32_t count) const {
    PipeBarrier<PIPE_V>();
    Compact(keys_[at], scratch_, passed_, count);
    const uint32_t passed = Compact(values_[at], values, passed_, count);
    PipeBarrier<PIPE_V>();
    return passed;
  }

  // Sorts the first `count` that are held, and stores the `best` of them.
  GEOMOPS_DEVICE void Store(const GlobalTensor<float>& to, uint32_t count, uint32_t best) {
    const LocalTensor<float> sorted = outbox_.Acquire<float>();
    SortEntries(sorted, keys_, values_, scratch_, count);
    outbox_.Send(sorted, to, best * kEntryWords);
  }

  GEOMOPS_DEVICE const LocalTensor<float>& Keys() const { return keys_; }
  GEOMOPS_DEVICE const LocalTensor<int32_t>& Values() const { return values_; }

  // Room for kLength floats that is the caller's between Test and Hold.
  GEOMOPS_DEVICE LocalTensor<float> Spare() const { return scratch_[kLength]; }

 private:
  LocalTensor<float> keys_;
  LocalTensor<int32_t> values_;
  LocalTensor<float> scratch_;
  Outbox outbox_;
  LocalTensor<uint8_t> passed_;
};

}  // namespace geomops::kernel
