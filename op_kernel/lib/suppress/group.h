// A group is up to 64 records on chip. Here are the ways in which groups arrive and leave.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/suppress/list.h"

namespace geomops::kernel {

constexpr uint32_t kGroupBytes = kGroupBoxes * kRecordBytes;

struct BoxGroup {
  // A bit for each record.
  GEOMOPS_DEVICE uint64_t All() const { return FirstLanes(size); }

  LocalTensor<int32_t> records;
  uint32_t size;
};

// Takes a group's records apart, into a repeat for each word. The idle lanes of a short group repeat its last record.
class GroupSplitter {
 public:
  static constexpr uint32_t kBytes = 2 * kRepeatBytes;

  GEOMOPS_DEVICE explicit GroupSplitter(TPipe& pipe)
      : recordOffsets_(Allocate<uint32_t>(pipe, kGroupBoxes)), laneOffsets_(Allocate<uint32_t>(pipe, kGroupBoxes)) {
    FillOffsets(recordOffsets_, kRecordBytes, kGroupBoxes);
  }

  // The pair rule's five words, and `labelWords` of the label, go to planes that lie `pitch` floats apart.
  GEOMOPS_DEVICE void Split(const LocalTensor<float>& to, uint32_t pitch, const BoxGroup& group,
                            uint32_t labelWords) const {
    Mins(laneOffsets_.ReinterpretCast<int32_t>(), recordOffsets_.ReinterpretCast<int32_t>(),
         static_cast<int32_t>((group.size - 1) * kRecordBytes), kGroupBoxes);
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t word = 0; word < kLabelLow + labelWords; ++word) {
      Gather(to[word * pitch].ReinterpretCast<int32_t>(), group.records, laneOffsets_, word * kFloatBytes, kGroupBoxes);
    }
  }

 private:
  LocalTensor<uint32_t> recordOffsets_;
  LocalTensor<uint32_t> laneOffsets_;
};

// The groups of a window, over all lists, are dealt to the cores in turn. This visits those of one core.
class DealtGroups {
 public:
  static constexpr uint32_t kBytes = CountScanner::kBytes;

  GEOMOPS_DEVICE DealtGroups(TPipe& pipe, const WindowTiling& window) : window_(window), table_(pipe) {}

  GEOMOPS_DEVICE void Open(GM_ADDR workspace) {
    workspace_ = workspace;
    table_.Open(workspace + window_.lists.table, window_.lists.count, kListLength, window_.begin);
  }

  // False after the last group.
  GEOMOPS_DEVICE bool Next() {
    for (slot_ += GetBlockNum(); slot_ >= CeilDiv(candidates_, kGroupBoxes);) {
      slot_ -= CeilDiv(candidates_, kGroupBoxes);
      if (!table_.Next()) return false;
      candidates_ = CandidatesIn(window_, table_.Count(kListLength));
      ++lists_;
    }
    return true;
  }

  GEOMOPS_DEVICE BoxList List() const { return {workspace_, window_.lists, table_}; }
  GEOMOPS_DEVICE uint32_t ListsSoFar() const { return lists_; }
  GEOMOPS_DEVICE uint32_t Slot() const { return static_cast<uint32_t>(slot_); }
  GEOMOPS_DEVICE uint32_t FirstRank() const { return window_.begin + Slot() * kGroupBoxes; }
  GEOMOPS_DEVICE uint32_t Size() const { return Min(candidates_ - Slot() * kGroupBoxes, kGroupBoxes); }

 private:
  const WindowTiling& window_;
  GM_ADDR workspace_ = nullptr;
  CountScanner table_;
  uint32_t lists_ = 0;       // that reach the window
  uint32_t candidates_ = 0;  // of the list, in this window
  int64_t slot_ = GetBlockIdx() - GetBlockNum();
};

// Fetches the records that a stretch of a ranking names.
class RankedGroups {
 public:
  static constexpr uint32_t kBytes = kGroupBytes + kGroupBoxes * kEntryBytes;

  GEOMOPS_DEVICE explicit RankedGroups(TPipe& pipe)
      : items_(Allocate<int32_t>(pipe, kGroupBoxes * kEntryWords)), inbox_(pipe, kGroupBytes) {}

  GEOMOPS_DEVICE BoxGroup Take(GM_ADDR records, const GlobalTensor<int32_t>& items, uint32_t words, uint32_t size) {
    Sync<HardEvent::S_MTE2>();
    CopyIn(items_, items, size * words);
    Sync<HardEvent::MTE2_S>();
    const GlobalTensor<int32_t> from = GlobalAt<int32_t>(records);
    const LocalTensor<int32_t> to = inbox_.Acquire<int32_t>();
    const uint32_t indexWord = words == 1 ? 0 : kEntryValueWord;
    for (uint32_t item = 0; item < size; ++item) {
      const int64_t box = items_.GetValue(item * words + indexWord);
      CopyIn(to[item * kRecordWords], from[box * kRecordWords], kRecordWords);
    }
    inbox_.Post(to);
    return {inbox_.Take<int32_t>(), size};
  }

  // Records that are in order already.
  GEOMOPS_DEVICE BoxGroup Take(const GlobalTensor<int32_t>& records, uint32_t size) {
    inbox_.Fetch(records, size * kRecordWords);
    return {inbox_.Take<int32_t>(), size};
  }

  GEOMOPS_DEVICE void Release(const BoxGroup& group) { inbox_.Release(group.records); }

 private:
  LocalTensor<int32_t> items_;
  Inbox inbox_;
};

// Makes full groups of a window's survivors, from the partly filled slots that pruning left.
class SurvivorGroups {
 public:
  static constexpr uint32_t kBytes = CountScanner::kBytes + 2 * kGroupBytes;

  GEOMOPS_DEVICE explicit SurvivorGroups(TPipe& pipe) : slotTable_(pipe), inbox_(pipe, kGroupBytes, 2) {}

  GEOMOPS_DEVICE void Open(const BoxList& list, const WindowTiling& window) {
    slots_ = list.Slot(0);
    slotTable_.Open(list.SlotTable(), CeilDiv(CandidatesIn(window, list.length), kGroupBoxes));
    unread_ = 0;
  }

  GEOMOPS_DEVICE void Rewind() {
    slotTable_.Rewind();
    unread_ = 0;
  }

  // Returns how many survivors there were to skip.
  GEOMOPS_DEVICE uint32_t Skip(uint32_t most) {
    uint32_t skipped = 0;
    for (uint32_t count = 1; count > 0; skipped += count) count = Advance(most - skipped);
    return skipped;
  }

  // Starts to copy the next group, which may travel while the last is worked on. False if there is none.
  GEOMOPS_DEVICE bool Fetch() {
    LocalTensor<int32_t> to;
    fetched_ = 0;
    while (true) {  // one call of Advance, which is 1 KiB of code
      const uint32_t count = Advance(kGroupBoxes - fetched_);
      if (count == 0) break;
      if (fetched_ == 0) to = inbox_.Acquire<int32_t>();
      CopyIn(to[fetched_ * kRecordWords], slots_[int64_t{position_ - count} * kRecordWords], count * kRecordWords);
      fetched_ += count;
    }
    if (fetched_ > 0) inbox_.Post(to);
    return fetched_ > 0;
  }

  GEOMOPS_DEVICE BoxGroup Take() { return {inbox_.Take<int32_t>(), fetched_}; }
  GEOMOPS_DEVICE void Release(const BoxGroup& group) { inbox_.Release(group.records); }

 private:
  // Moves past up to `most` survivors of one slot, and returns their number.
  GEOMOPS_DEVICE uint32_t Advance(uint32_t most) {
    if (unread_ == 0 && slotTable_.Next()) {
      unread_ = slotTable_.Count();
      position_ = slotTable_.Row() * kGroupBoxes;
    }
    const uint32_t count = Min(unread_, most);
    unread_ -= count;
    position_ += count;
    return count;
  }

  CountScanner slotTable_;
  Inbox inbox_;
  GlobalTensor<int32_t> slots_;
  uint32_t position_ = 0;
  uint32_t unread_ = 0;  // in its slot
  uint32_t fetched_ = 0;
};

class GroupWriter {
 public:
  static constexpr uint32_t kBytes = kGroupBytes;

  GEOMOPS_DEVICE explicit GroupWriter(TPipe& pipe) : outbox_(pipe, kGroupBytes) {}

  // Stores the first `most` of the `chosen` records, and returns how many that was.
  GEOMOPS_DEVICE uint32_t Store(const BoxGroup& group, uint64_t chosen, uint32_t most,
                                const GlobalTensor<int32_t>& to) {
    if (chosen == 0) return 0;
    const LocalTensor<int32_t> packed = outbox_.Acquire<int32_t>();
    uint32_t count = 0;
    while (chosen != 0) {  // a run of neighbours at a time
      const uint32_t first = LowestBit(chosen);
      const uint64_t carried = chosen + (uint64_t{1} << first);
      const uint32_t run = (carried == 0 ? kGroupBoxes : LowestBit(carried)) - first;
      CopyBlocks(packed[count * kRecordWords], group.records[first * kRecordWords], run * kRecordWords);
      count += run;
      chosen &= carried;
    }
    outbox_.Send(packed, to, Min(count, most) * kRecordWords);
    return Min(count, most);
  }

 private:
  Outbox outbox_;
};

}  // namespace geomops::kernel
