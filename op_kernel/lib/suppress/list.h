// Where a list lies in the workspace, and how far it has got.
#pragma once

#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/suppress/tiling.h"

namespace geomops::kernel {

GEOMOPS_DEVICE GlobalTensor<int32_t> ItemAt(GM_ADDR workspace, const ListArray& items, int64_t list, int64_t item) {
  return GlobalAt<int32_t>(workspace + items.offset)[(list * items.pitch + item) * items.words];
}

GEOMOPS_DEVICE GlobalTensor<uint8_t> BitmapAt(GM_ADDR workspace, const Comparison& comparison, int64_t bitmap) {
  return GlobalAt<uint8_t>(workspace + comparison.bitmaps + bitmap * kBitmapBytes);
}

// How many of a ranking's `length` candidates the window holds.
GEOMOPS_DEVICE uint32_t CandidatesIn(const WindowTiling& window, uint32_t length) {
  return length > window.begin ? Min(length - window.begin, window.length) : 0;
}

struct BoxList {
  // From the row of the lists' table that `table` has reached.
  GEOMOPS_DEVICE BoxList(GM_ADDR memory, const BoxLists& all, const CountScanner& table)
      : workspace(memory),
        lists(all),
        index(table.Row()),
        length(table.Count(kListLength)),
        start(table.Count(kListStart)),
        keptCount(table.Count(kListKept)) {}

  // For a launch in which other cores write the other rows.
  GEOMOPS_DEVICE BoxList(GM_ADDR memory, const BoxLists& all, uint32_t list)
      : workspace(memory),
        lists(all),
        index(list),
        length(ReadCount(memory + all.table, list, kListLength)),
        start(ReadCount(memory + all.table, list, kListStart)),
        keptCount(ReadCount(memory + all.table, list, kListKept)) {}

  // One that is not in the table yet.
  GEOMOPS_DEVICE BoxList(GM_ADDR memory, const BoxLists& all, uint32_t list, uint32_t candidates)
      : workspace(memory), lists(all), index(list), length(candidates), start(0), keptCount(0) {}

  GEOMOPS_DEVICE void Save(CountWriter& writer) const {
    writer.Write(workspace + lists.table, index, Room() > 0 ? length : 0, start, keptCount);
  }

  // How many more boxes it may keep.
  GEOMOPS_DEVICE uint32_t Room() const { return lists.limit - keptCount; }

  GEOMOPS_DEVICE GlobalTensor<int32_t> Ranked(uint32_t rank) const { return Item(lists.ranking, rank); }
  GEOMOPS_DEVICE GlobalTensor<int32_t> Slot(uint32_t slot) const { return Item(lists.slots, slot * kGroupBoxes); }
  GEOMOPS_DEVICE GlobalTensor<int32_t> Kept(uint32_t box) const { return Item(lists.kept, box); }

  GEOMOPS_DEVICE GlobalTensor<int32_t> Item(const ListArray& items, uint32_t item) const {
    return ItemAt(workspace, items, index, int64_t{start} + item);
  }

  GEOMOPS_DEVICE GM_ADDR SlotTable() const {
    return workspace + lists.slotTable + (index * lists.slotPitch + start / kGroupBoxes) * kBlockBytes;
  }

  // Those of its batch.
  GEOMOPS_DEVICE GM_ADDR Records() const {
    const AllRecords& all = lists.records;
    return workspace + all.offset + int64_t{index / all.listsPerBatch} * all.boxesPerBatch * kRecordBytes;
  }

  GM_ADDR workspace;
  const BoxLists& lists;
  uint32_t index;
  uint32_t length;
  uint32_t start;
  uint32_t keptCount;
};

}  // namespace geomops::kernel
