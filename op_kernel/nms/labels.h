// NMS: the keys by which a partition splits one ranking into lists by label, and later picks the kept boxes from it.
#pragma once

#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

// Gives each ranked candidate a key from its record, and its box index as the value.
class NmsLookup {
  // 2^32 over the golden ratio: the products of any evenly spaced labels spread evenly over all int32.
  static constexpr int32_t kHashFactor = -0x61C88647;
  static constexpr uint32_t kPlaneBytes = kGroupBoxes * kFloatBytes;

 public:
  GEOMOPS_DEVICE NmsLookup(TPipe& pipe, const NmsLookupTiling& tiling)
      : tiling_(tiling),
        offsets_(Allocate<uint32_t>(pipe, kGroupBoxes)),
        hashes_(Allocate<int32_t>(pipe, kGroupBoxes)),
        lowWords_(Allocate<int32_t>(pipe, kGroupBoxes)),
        groups_(pipe),
        outbox_(pipe, kPlaneBytes, 2) {
    FillOffsets(offsets_, kRecordBytes, kGroupBoxes);
  }

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    const uint32_t length = ReadCount(workspace + tiling_.to.table, 0, kListLength);
    for (int64_t first = GetBlockIdx() * kGroupBoxes; first < length; first += GetBlockNum() * kGroupBoxes) {
      const BoxGroup group = groups_.Take(workspace + tiling_.records, ItemAt(workspace, tiling_.ranking, 0, first),
                                          tiling_.ranking.words, NextPiece(length - first, kGroupBoxes));
      const LocalTensor<float> keys = outbox_.Acquire<float>();
      const LocalTensor<int32_t> boxes = outbox_.Acquire<int32_t>();
      Field(boxes, group, kBoxIndex);
      if (tiling_.byLabel) Hash(group);
      PipeBarrier<PIPE_V>();
      IntegersToFloats(keys, tiling_.byLabel ? hashes_ : boxes, group.size);
      PipeBarrier<PIPE_V>();
      if (!tiling_.byLabel) Invert(boxes, boxes, group.size);
      groups_.Release(group);
      outbox_.Send(keys, GlobalAt<float>(workspace + tiling_.to.keys)[first], group.size);
      outbox_.Send(boxes, GlobalAt<int32_t>(workspace + tiling_.to.values)[first], group.size);
    }
  }

  GEOMOPS_DEVICE static void Invert(const LocalTensor<int32_t>& to, const LocalTensor<int32_t>& from, uint32_t count) {
    Not(to.ReinterpretCast<uint16_t>(), from.ReinterpretCast<uint16_t>(), static_cast<int32_t>(2 * count));
  }

 private:
  GEOMOPS_DEVICE void Field(const LocalTensor<int32_t>& to, const BoxGroup& group, RecordField field) const {
    Gather(to, group.records, offsets_, field * kFloatBytes, group.size);
  }

  GEOMOPS_DEVICE void Hash(const BoxGroup& group) const {
    const auto count = static_cast<int32_t>(group.size);
    Field(hashes_, group, kLabelHigh);
    Field(lowWords_, group, kLabelLow);
    PipeBarrier<PIPE_V>();
    Muls(hashes_, hashes_, kHashFactor, count);
    PipeBarrier<PIPE_V>();
    Add(hashes_, hashes_, lowWords_, count);
    PipeBarrier<PIPE_V>();
    Muls(hashes_, hashes_, kHashFactor, count);
  }

  const NmsLookupTiling& tiling_;
  LocalTensor<uint32_t> offsets_;
  LocalTensor<int32_t> hashes_;
  LocalTensor<int32_t> lowWords_;
  RankedGroups groups_;
  Outbox outbox_;
};

// Inverts the record of every kept box, which makes its box index negative.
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
    NmsLookup::Invert(inverted_, kept, count * kRecordWords);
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
