// Sorts keys that lie in global memory, on all cores. Each stretch of a list becomes a run, which starts where the
// stretch does.
#pragma once

#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/rank/run_maker.h"

namespace geomops::kernel {

class KeySorter {
  static constexpr uint32_t kStretch = SortCapacity(kFamily, kSortedKeys);
  static constexpr uint32_t kPlaneBytes = kStretch * kFloatBytes;
  using Reader = PlaneReader<1, kPlaneBytes>;
  static_assert(RunMaker<kStretch>::kBytes + 2 * kPlaneBytes + Reader::kBytes + CountWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE KeySorter(TPipe& pipe, const SortTiling& tiling)
      : tiling_(tiling),
        runsPerList_(CeilDiv(tiling.length, kStretch)),
        maker_(pipe),
        keys_(Allocate<float>(pipe, kStretch)),
        ramp_(Allocate<int32_t>(pipe, kStretch)),
        reader_(pipe, tiling.keys),
        counts_(pipe) {
    if constexpr (kTraits.saturates) {  // the test reads whole repeats, and an earlier job may have left any bits there
      Duplicate(keys_, 0.0F, kStretch);
      PipeBarrier<PIPE_V>();
    }
  }

  // Takes `firstRun`, which must exist, and then one in each turn of the cores.
  GEOMOPS_DEVICE void Process(GM_ADDR keys, GM_ADDR workspace, int64_t firstRun) {
    Fetch(keys, firstRun);
    FillRamp(ramp_, Min(tiling_.length, kStretch));
    for (int64_t run = firstRun; run < tiling_.runs; run += GetBlockNum()) {
      reader_.Unpack(keys_, 0);
      if (run + GetBlockNum() < tiling_.runs) Fetch(keys, run + GetBlockNum());

      const uint32_t first = FirstKeyOf(run);
      maker_.Test(keys_, KeysOf(run), tiling_.bound);
      const uint32_t passed = maker_.Hold(0, ramp_, KeysOf(run));
      if (passed > 0) {
        const int64_t start = run / runsPerList_ * tiling_.to.pitch + first;
        Adds(maker_.Values(), maker_.Values(), static_cast<int32_t>(first), static_cast<int32_t>(passed));
        maker_.Store(GlobalAt<float>(workspace + tiling_.to.entries)[start * kEntryWords], passed, passed);
      }
      counts_.Write(workspace + tiling_.to.table, run, passed);
    }
  }

 private:
  GEOMOPS_DEVICE uint32_t FirstKeyOf(int64_t run) const { return static_cast<uint32_t>(run % runsPerList_) * kStretch; }

  GEOMOPS_DEVICE uint32_t KeysOf(int64_t run) const { return Min(tiling_.length - FirstKeyOf(run), kStretch); }

  GEOMOPS_DEVICE void Fetch(GM_ADDR keys, int64_t run) {
    const int64_t list = run / runsPerList_;
    GM_ADDR batch = keys + list / tiling_.listsPerBatch * tiling_.batchStride * BytesOf(tiling_.keys.type);
    reader_.Fetch(AddressOf(batch, tiling_.keys, FirstKeyOf(run), list % tiling_.listsPerBatch), KeysOf(run));
  }

  const SortTiling& tiling_;
  uint32_t runsPerList_;
  RunMaker<kStretch> maker_;
  LocalTensor<float> keys_;
  LocalTensor<int32_t> ramp_;
  Reader reader_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
