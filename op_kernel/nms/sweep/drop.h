// Sweep: drops the boxes that a winner suppresses. A range that is cut short still holds every such winner, as the
// winner's own was not.
#pragma once

#include "op_kernel/lib/suppress/group_tester.h"
#include "op_kernel/lib/suppress/upright_test.h"
#include "op_kernel/nms/marks.h"
#include "op_kernel/nms/sweep/range.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class LoserDropper {
  static_assert(GroupTester<UprightTest>::kBytes + RangeFinder::kBytes + kGroupBytes + kRecordBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE LoserDropper(TPipe& pipe, PairMemory& memory, const SweepTiling& tiling, GM_ADDR workspace)
      : tiling_(tiling),
        workspace_(workspace),
        tester_(pipe, memory, tiling.rule),
        ranges_(pipe, tiling, workspace),
        inbox_(pipe, kGroupBytes),
        mark_(Allocate<int32_t>(pipe, kRecordWords)) {
    Duplicate(mark_, kDroppedIndex, kRecordWords);  // the scalar pipe waits for this before it starts any copy
  }

  GEOMOPS_DEVICE void Process() {
    for (uint32_t index = GetBlockIdx(); index < tiling_.tiles.count; index += GetBlockNum()) {
      const BoxList tile(workspace_, tiling_.tiles, index);
      for (uint32_t first = kSweepTileBoxes - tile.length; first < kSweepTileBoxes; first += kGroupBoxes) {
        const uint32_t size = Min(kSweepTileBoxes - first, kGroupBoxes);
        Sync<HardEvent::S_MTE2>();
        inbox_.Fetch(tile.Kept(first), size * kRecordWords);
        const BoxGroup group{inbox_.Take<int32_t>(), size};
        Mark(group, group.All() & ~Survivors(group, index), GlobalAt<int32_t>(tile.Records()));
        inbox_.Release(group.records);
      }
    }
  }

 private:
  GEOMOPS_DEVICE uint64_t Survivors(const BoxGroup& group, uint32_t ownTile) {
    const SweepRange range = ranges_.Find(group, ownTile * kSweepTileBoxes);
    uint64_t alive = group.All();
    for (uint32_t index = range.begin / kSweepTileBoxes; index * kSweepTileBoxes < range.end && alive != 0; ++index) {
      const BoxList tile(workspace_, tiling_.tiles, index);
      if (tile.keptCount > 0) alive &= tester_.Survivors(group, tile.Kept(0), tile.keptCount);
    }
    return alive;
  }

  GEOMOPS_DEVICE void Mark(const BoxGroup& group, uint64_t dropped, const GlobalTensor<int32_t>& records) const {
    while (dropped != 0) {
      const int64_t box = group.records.GetValue(TakeLowestBit(dropped) * kRecordWords + kBoxIndex);
      CopyOut(records[box * kRecordWords], mark_, kRecordWords);
    }
  }

  const SweepTiling& tiling_;
  GM_ADDR workspace_;
  GroupTester<UprightTest> tester_;
  RangeFinder ranges_;
  Inbox inbox_;
  LocalTensor<int32_t> mark_;
};

}  // namespace geomops::kernel
