// NMS: the greedy step. One core takes a list's survivors in order, 64 at a time, and adds to its kept boxes.
#pragma once

#include "op_kernel/nms/counts.h"
#include "op_kernel/nms/group.h"

namespace geomops::kernel {

class NmsSelector {
  static_assert(NmsGroup::kBytes + CountScanner::kBytes + CountWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NmsSelector(TPipe& pipe, const NmsWindowTiling& tiling)
      : tiling_(tiling), group_(pipe, tiling.rule), survivorCounts_(pipe), counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR rankedCounts, GM_ADDR survivors, GM_ADDR survivorCounts, GM_ADDR kept,
                              GM_ADDR keptCounts) {
    for (int64_t list = GetBlockIdx(); list < tiling_.lists; list += GetBlockNum()) {
      const uint32_t keptBefore = ReadCount(keptCounts, list);
      slotsLeft_ = CeilDiv(CandidatesInWindow(tiling_, ReadCount(rankedCounts, list), keptBefore), kNmsGroupBoxes);
      if (slotsLeft_ == 0) continue;
      nextSlot_ = list * tiling_.length;
      unread_ = 0;
      survivorCounts_.Start(survivorCounts, list * CeilDiv(tiling_.length, kNmsGroupBoxes), slotsLeft_);

      // Pruning has dealt with the boxes kept before this window.
      const int64_t firstNew = list * tiling_.limit + keptBefore;
      const uint32_t room = tiling_.limit - keptBefore;
      uint32_t added = 0;
      while (added < room && Load(survivors)) {
        Sync<HardEvent::MTE3_MTE2>();  // the last group's kept boxes are about to be read back
        group_.DropSuppressedBy(RecordAt(kept, firstNew), added);
        group_.DropSuppressedByEachOther(room - added);
        added += group_.Flush(RecordAt(kept, firstNew + added));
      }
      counts_.Write(keptCounts, list, keptBefore + added);
    }
  }

 private:
  // Fills the group from the partly filled slots that pruning left. False when they are used up.
  GEOMOPS_DEVICE bool Load(GM_ADDR survivors) {
    while (group_.Room() > 0 && (unread_ > 0 || slotsLeft_ > 0)) {
      if (unread_ == 0) {
        unread_ = survivorCounts_.Next();
        nextSurvivor_ = nextSlot_;
        nextSlot_ += kNmsGroupBoxes;
        --slotsLeft_;
        continue;
      }
      const uint32_t count = Min(unread_, group_.Room());
      group_.Append(RecordAt(survivors, nextSurvivor_), count);
      nextSurvivor_ += count;
      unread_ -= count;
    }
    return group_.Room() < kNmsGroupBoxes;
  }

  const NmsWindowTiling& tiling_;
  NmsGroup group_;
  CountScanner survivorCounts_;
  CountWriter counts_;
  int64_t nextSlot_ = 0;
  uint32_t slotsLeft_ = 0;
  int64_t nextSurvivor_ = 0;
  uint32_t unread_ = 0;  // in the current slot
};

}  // namespace geomops::kernel
