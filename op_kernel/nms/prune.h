// NMS: fetches the records of a window's candidates, and drops those that a box kept in an earlier window suppresses.
// No group depends on another, so the groups of all lists are dealt out to all cores.
#pragma once

#include "op_kernel/nms/counts.h"
#include "op_kernel/nms/group.h"

namespace geomops::kernel {

class NmsPruner {
  static_assert(NmsGroup::kBytes + kNmsGroupBoxes * kNmsEntryBytes + 2 * CountScanner::kBytes + CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsPruner(TPipe& pipe, const NmsWindowTiling& tiling)
      : tiling_(tiling),
        group_(pipe, tiling.rule),
        entries_(Allocate<int32_t>(pipe, kNmsGroupBoxes * kNmsEntryWords)),
        rankedCounts_(pipe),
        keptCounts_(pipe),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR records, GM_ADDR ranking, GM_ADDR rankedCounts, GM_ADDR kept, GM_ADDR keptCounts,
                              GM_ADDR survivors, GM_ADDR survivorCounts) {
    rankedCounts_.Start(rankedCounts, 0, tiling_.lists);
    keptCounts_.Start(keptCounts, 0, tiling_.lists);
    int64_t turn = GetBlockIdx();  // this core's next group, counted from the start of the list
    for (int64_t list = 0; list < tiling_.lists; ++list) {
      const uint32_t keptCount = keptCounts_.Next();
      const uint32_t candidates = CandidatesInWindow(tiling_, rankedCounts_.Next(), keptCount);
      const uint32_t groups = CeilDiv(candidates, kNmsGroupBoxes);
      for (; turn < groups; turn += GetBlockNum()) {
        const int64_t first = turn * kNmsGroupBoxes;
        Load(records + list / tiling_.classes * tiling_.boxCount * kNmsRecordBytes,
             ranking + (list * tiling_.boxCount + tiling_.begin + first) * kNmsEntryBytes,
             NextPiece(candidates - first, kNmsGroupBoxes));
        group_.DropSuppressedBy(RecordAt(kept, list * tiling_.limit), keptCount);
        const uint32_t survived = group_.Flush(RecordAt(survivors, list * tiling_.length + first));
        counts_.Write(survivorCounts, list * CeilDiv(tiling_.length, kNmsGroupBoxes) + turn, survived);
      }
      turn -= groups;
    }
  }

 private:
  GEOMOPS_DEVICE void Load(GM_ADDR batchRecords, GM_ADDR entries, uint32_t count) {
    Sync<HardEvent::S_MTE2>();
    CopyIn(entries_, GlobalAt<int32_t>(entries), count * kNmsEntryWords);
    Sync<HardEvent::MTE2_S>();
    for (uint32_t entry = 0; entry < count; ++entry) {
      group_.Append(RecordAt(batchRecords, entries_.GetValue(entry * kNmsEntryWords + 1)), 1);
    }
  }

  const NmsWindowTiling& tiling_;
  NmsGroup group_;
  LocalTensor<int32_t> entries_;
  CountScanner rankedCounts_;
  CountScanner keptCounts_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
