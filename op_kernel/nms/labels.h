// NMS: the keys by which a partition splits one ranking into lists by label, and later picks the kept boxes from it.
#pragma once

#include "op_kernel/lib/suppress/group.h"

namespace geomops::kernel {

// Gives each ranked candidate a key from its record, and its box index as the value.
class NmsLookup {
  // 2^32 over the golden ratio: the products of any evenly spaced labels spread evenly over all int32.
  static constexpr int32_t kHashFactor = -0x61C88647;
  static constexpr uint32_t kPlaneBytes = kNmsGroupBoxes * kFloatBytes;

 public:
  GEOMOPS_DEVICE NmsLookup(TPipe& pipe, const NmsLookupTiling& tiling)
      : tiling_(tiling),
        offsets_(Allocate<uint32_t>(pipe, kNmsGroupBoxes)),
        hashes_(Allocate<int32_t>(pipe, kNmsGroupBoxes)),
        lowWords_(Allocate<int32_t>(pipe, kNmsGroupBoxes)),
        groups_(pipe),
        outbox_(pipe, kPlaneBytes, 2) {
    FillOffsets(offsets_, kNmsRecordBytes, kNmsGroupBoxes);
  }

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    const uint32_t length = ReadCount(workspace + tiling_.to.table, 0, kListLength);
    for (int64_t first = GetBlockIdx() * kNmsGroupBoxes; first < length; first += GetBlockNum() * kNmsGroupBoxes) {
      const NmsGroup group = groups_.Take(workspace + tiling_.records, ItemAt(workspace, tiling_.ranking, 0, first),
                                          tiling_.ranking.words, NextPiece(length - first, kNmsGroupBoxes));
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
  GEOMOPS_DEVICE void Field(const LocalTensor<int32_t>& to, const NmsGroup& group, NmsField field) const {
    Gather(to, group.records, offsets_, field * kFloatBytes, group.size);
  }

  GEOMOPS_DEVICE void Hash(const NmsGroup& group) const {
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
  NmsRankedGroups groups_;
  Outbox outbox_;
};

// Inverts the record of every kept box, which makes its box index negative.
class NmsMarker {
 public:
  GEOMOPS_DEVICE NmsMarker(TPipe& pipe, const NmsLists& lists)
      : lists_(lists),
        inverted_(Allocate<int32_t>(pipe, kNmsGroupBoxes * kNmsFields)),
        inbox_(pipe, kGroupBytes),
        table_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    table_.Open(workspace + lists_.table, lists_.count, kNmsKeptCount);
    int64_t turn = GetBlockIdx() * kNmsGroupBoxes;  // this core's next group, counted from the start of the list
    while (table_.Next()) {
      const uint32_t keptCount = table_.Count(kNmsKeptCount);
      for (; turn < keptCount; turn += GetBlockNum() * kNmsGroupBoxes) {
        const NmsList list(workspace, lists_, table_);
        Mark(list, static_cast<uint32_t>(turn), NextPiece(keptCount - turn, kNmsGroupBoxes));
      }
      turn -= RoundUp(keptCount, kNmsGroupBoxes);
    }
  }

 private:
  GEOMOPS_DEVICE void Mark(const NmsList& list, uint32_t first, uint32_t count) {
    inbox_.Fetch(list.Kept(first), count * kNmsFields);
    const LocalTensor<int32_t> kept = inbox_.Take<int32_t>();
    Sync<HardEvent::S_V>();
    Sync<HardEvent::MTE3_V>();
    NmsLookup::Invert(inverted_, kept, count * kNmsFields);
    inbox_.Release(kept);
    Sync<HardEvent::V_S>();
    const GlobalTensor<int32_t> records = GlobalAt<int32_t>(list.Records());
    for (uint32_t at = 0; at < count * kNmsFields; at += kNmsFields) {
      const int64_t box = ~inverted_.GetValue(at + kBoxIndex);
      CopyOut(records[box * kNmsFields], inverted_[at], kNmsFields);
    }
  }

  const NmsLists& lists_;
  LocalTensor<int32_t> inverted_;
  Inbox inbox_;
  CountScanner table_;
};

}  // namespace geomops::kernel
