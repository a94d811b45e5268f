// Sorts keys that a kernel makes as it goes, on one core. Those that pass are collected until they fill a run.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/rank/run_maker.h"

namespace geomops::kernel {

class KeyCollector {
 public:
  static constexpr uint32_t kLength = SortCapacity(kFamily, kCollectedKeys);  // of every run but the last

 private:
  using Maker = RunMaker<kLength, 2 * kLength>;

 public:
  static constexpr uint32_t kBytes = Maker::kBytes + kLength / 8;

  // Only the best `most` are wanted. The bound must keep out the lowest float.
  GEOMOPS_DEVICE KeyCollector(TPipe& pipe, const GlobalTensor<float>& runs, KeyBound bound, uint32_t most)
      : runs_(runs), bound_(bound), most_(most), maker_(pipe), hasValue_(Allocate<uint8_t>(pipe, kLength / 8)) {}

  // At most kLength. A key with a negative value is left out.
  GEOMOPS_DEVICE void Add(const LocalTensor<float>& keys, const LocalTensor<int32_t>& values, uint32_t count) {
    const LocalTensor<uint8_t> passing = maker_.Test(keys, count, bound_);
    IntegersToFloats(maker_.Spare(), values, count);
    PipeBarrier<PIPE_V>();
    TestKeys(hasValue_, maker_.Spare(), count, {0, /*inclusive=*/true});
    PipeBarrier<PIPE_V>();
    AndBits(passing, hasValue_, count);
    const uint32_t passed = maker_.Hold(held_, values, count);

    // The next ones must start on a block. The fillers before it sort last, as no key that passes is that low.
    if (const uint32_t ragged = passed % kBlockFloats; ragged > 0) {
      FillLanes(maker_.Keys()[held_ + passed - ragged], -kLargest, FirstLanes(kBlockFloats) & ~FirstLanes(ragged), 1);
    }
    held_ += RoundUp(passed, kBlockFloats);
    found_ += passed;
    if (found_ >= most_) bound_.inclusive = false;  // a later tie would lose to all of these
    if (held_ > kLength) StoreFullRun();
  }

  // If all make one run, the best of it go to `only`, and no runs are left to merge.
  GEOMOPS_DEVICE void Finish(const GlobalTensor<float>& only) {
    if (stored_ > 0) {
      maker_.Store(runs_[stored_ * kEntryWords], held_, held_);
      stored_ += held_;
    } else if (held_ > 0) {
      maker_.Store(only, held_, Wanted());
    }
  }

  GEOMOPS_DEVICE uint32_t Wanted() const { return Min(found_, most_); }
  GEOMOPS_DEVICE int64_t Stored() const { return stored_; }  // entries, fillers included

 private:
  GEOMOPS_DEVICE void StoreFullRun() {
    maker_.Store(runs_[stored_ * kEntryWords], kLength, kLength);
    stored_ += kLength;
    held_ -= kLength;
    CopyBlocks(maker_.Keys(), maker_.Keys()[kLength], held_);
    CopyBlocks(maker_.Values(), maker_.Values()[kLength], held_);
  }

  GlobalTensor<float> runs_;
  KeyBound bound_;
  uint32_t most_;
  Maker maker_;
  LocalTensor<uint8_t> hasValue_;
  uint32_t held_ = 0;
  uint32_t found_ = 0;
  int64_t stored_ = 0;
};

}  // namespace geomops::kernel
