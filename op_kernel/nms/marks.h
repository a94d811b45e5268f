// NMS: where boxes are not decided in the order of the ranking, marks in their records say what became of them.
// The record of a kept box is inverted, which makes its index negative. A dropped one gets the index kDroppedIndex.
#pragma once

#include "op_kernel/lib/suppress/group.h"

namespace geomops::kernel {

GEOMOPS_DEVICE void Invert(const LocalTensor<int32_t>& to, const LocalTensor<int32_t>& from, uint32_t count) {
  Not(to.ReinterpretCast<uint16_t>(), from.ReinterpretCast<uint16_t>(), static_cast<int32_t>(2 * count));
}

// Marks the kept boxes of all lists.
class NmsMarker {
 public:
  GEOMOPS_DEVICE NmsMarker(TPipe& pipe, const BoxLists& lists)
      : lists_(lists),
        inverted_(Allocate<int32_t>(pipe, kGroupBoxes * kRecordWords)),
        inbox_(pipe, kGroupBytes),
        table_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    table_.Open(workspace + lists_.table, lists_.count, kListKept);
    int64_t turn = GetBlockIdx() * kGroupBoxes;  // this core's next group, counted from the start of the list
    while (table_.Next()) {
      const uint32_t keptCount = table_.Count(kListKept);
      for (; turn < keptCount; turn += GetBlockNum() * kGroupBoxes) {
        const BoxList list(workspace, lists_, table_);
        Mark(list, static_cast<uint32_t>(turn), NextPiece(keptCount - turn, kGroupBoxes));
      }
      turn -= RoundUp(keptCount, kGroupBoxes);
    }
  }

 private:
  GEOMOPS_DEVICE void Mark(const BoxList& list, uint32_t first, uint32_t count) {
    inbox_.Fetch(list.Kept(first), count * kRecordWords);
    const LocalTensor<int32_t> kept = inbox_.Take<int32_t>();
    Sync<HardEvent::S_V>();
    Sync<HardEvent::MTE3_V>();
    Invert(inverted_, kept, count * kRecordWords);
    inbox_.Release(kept);
    Sync<HardEvent::V_S>();
    const GlobalTensor<int32_t> records = GlobalAt<int32_t>(list.Records());
    for (uint32_t at = 0; at < count * kRecordWords; at += kRecordWords) {
      const int64_t box = ~inverted_.GetValue(at + kBoxIndex);
      CopyOut(records[box * kRecordWords], inverted_[at], kRecordWords);
    }
  }

  const BoxLists& lists_;
  LocalTensor<int32_t> inverted_;
  Inbox inbox_;
  CountScanner table_;
};

}  // namespace geomops::kernel
