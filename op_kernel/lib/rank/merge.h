// Merges each four neighbouring runs of a list into one. A tie goes to the earlier run.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops::kernel {

// Read by the scalar pipe.
GEOMOPS_DEVICE float KeyOf(const GlobalTensor<float>& entries, int64_t entry) {
  return entries.GetValue(entry * kEntryWords + kEntryValueWord - 1);
}

class RunMerger {
  static constexpr uint32_t kHeadEntries = 16 * 1024 / kEntryBytes;  // of each run, on chip at a time
  static constexpr uint32_t kHeadWords = kHeadEntries * kEntryWords;
  static constexpr uint32_t kBufferBytes = kMergeWays * kHeadEntries * kEntryBytes;
  static_assert(2 * kBufferBytes + CountWriter::kBytes <= kUbBytes && kMergeWays == kMostMergedRuns);

  // The unmerged rest of a run.
  struct Rest {
    int64_t start;
    uint32_t length;
  };

 public:
  GEOMOPS_DEVICE explicit RunMerger(TPipe& pipe)
      : merged_(pipe, kBufferBytes), heads_(pipe, kBufferBytes), counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace, const MergeTiling& tiling) {
    const GlobalTensor<float> from = GlobalAt<float>(workspace + tiling.from.entries);
    const GlobalTensor<float> to = GlobalAt<float>(workspace + tiling.to.entries);
    const uint32_t runsPerList = CeilDiv(tiling.length, tiling.runPitch);
    const uint32_t mergesPerList = CeilDiv(runsPerList, kMergeWays);
    for (int64_t turn = GetBlockIdx(); turn < int64_t{tiling.lists} * mergesPerList * tiling.parts;
         turn += GetBlockNum()) {
      const int64_t merge = turn / tiling.parts;
      const auto part = static_cast<uint32_t>(turn % tiling.parts);
      const int64_t list = merge / mergesPerList;
      const int64_t firstRun = merge % mergesPerList * kMergeWays;
      const int64_t start = list * tiling.from.pitch + firstRun * tiling.runPitch;
      for (uint32_t way = 0; way < NextPiece(runsPerList - firstRun, kMergeWays); ++way) {
        Add(start + int64_t{way} * tiling.runPitch,
            ReadCount(workspace + tiling.from.table, list * runsPerList + firstRun + way));
      }
      const uint32_t before = tiling.parts > 1 ? KeepPart(from, part, tiling.parts) : 0;
      const uint32_t length = Merge(from, to[(start + before) * kEntryWords], tiling.most - Min(before, tiling.most));
      if (part < tiling.parts - 1) continue;
      const uint32_t note = ReadCount(workspace + tiling.from.table, list * runsPerList + firstRun, kListNote);
      counts_.Write(workspace + tiling.to.table, merge, Min(before + length, tiling.most), 0, note);
    }
  }

  // One of up to four runs for the next merge.
  GEOMOPS_DEVICE void Add(int64_t start, uint32_t length) { rests_[ways_++] = {start, length}; }

  // The merged run keeps its best `most` entries. Returns its length.
  GEOMOPS_DEVICE uint32_t Merge(const GlobalTensor<float>& from, const GlobalTensor<float>& to, uint32_t most) {
    uint32_t length = 0;
    for (DropFinishedRuns(); ways_ > 0 && length < most; DropFinishedRuns()) {
      length += MergeHeads(from, to[int64_t{length} * kEntryWords], most - length);
    }
    ways_ = 0;
    return length;
  }

 private:
  // Parts end at evenly spaced entries of the longest run. Leaves only one part's entries of each run, and returns how
  // many come before them.
  GEOMOPS_DEVICE uint32_t KeepPart(const GlobalTensor<float>& from, uint32_t part, uint32_t parts) {
    uint32_t lead = 0;
    for (uint32_t way = 1; way < ways_; ++way) lead = rests_[way].length > rests_[lead].length ? way : lead;
    const Rest longest = rests_[lead];
    if (longest.length == 0) return 0;
    uint32_t before = 0;
    for (uint32_t edge = Min(part + 1, parts - 1); edge >= Max(part, 1U); --edge) {  // the end, and then the start
      const auto place = static_cast<uint32_t>(uint64_t{longest.length} * edge / parts);
      const float key = KeyOf(from, longest.start + place);
      for (uint32_t way = 0; way < ways_; ++way) {
        Rest& rest = rests_[way];
        const uint32_t ahead = way == lead ? place : CountAhead(from, rest, key, /*winsTies=*/way < lead);
        rest = edge > part ? Rest{rest.start, ahead} : Rest{rest.start + ahead, rest.length - ahead};
        if (edge == part) before += ahead;
      }
    }
    return before;
  }

  GEOMOPS_DEVICE static uint32_t CountAhead(const GlobalTensor<float>& from, Rest run, float key, bool winsTies) {
    uint32_t low = 0;
    for (uint32_t high = run.length; low < high;) {
      const uint32_t middle = (low + high) / 2;
      const float other = KeyOf(from, run.start + middle);
      if (other > key || (winsTies && other == key)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  GEOMOPS_DEVICE void DropFinishedRuns() {
    uint32_t left = 0;
    for (uint32_t way = 0; way < ways_; ++way) {
      if (rests_[way].length > 0) rests_[left++] = rests_[way];
    }
    ways_ = left;
  }

  // Merges until one run's head is used up: the entry after that may be one that is not on chip.
  GEOMOPS_DEVICE uint32_t MergeHeads(const GlobalTensor<float>& from, const GlobalTensor<float>& to, uint32_t room) {
    uint16_t taken[kMergeWays] = {};
    const LocalTensor<float> heads = heads_.Acquire<float>();
    for (uint32_t way = 0; way < ways_; ++way) {
      taken[way] = static_cast<uint16_t>(Min(rests_[way].length, kHeadEntries));
      CopyIn(heads[way * kHeadWords], from[rests_[way].start * kEntryWords], taken[way] * kEntryWords);
    }
    heads_.Post(heads);

    const LocalTensor<float> merged = merged_.Acquire<float>();
    MergeUntilOneEnds(merged, heads_.Take<float>(), kHeadEntries, ways_, taken);
    heads_.Release(heads);

    uint32_t length = 0;
    for (uint32_t way = 0; way < ways_; ++way) {
      rests_[way].start += taken[way];
      rests_[way].length -= taken[way];
      length += taken[way];
    }
    merged_.Send(merged, to, Min(length, room) * kEntryWords);
    return Min(length, room);
  }

  Outbox merged_;
  Inbox heads_;
  CountWriter counts_;
  Rest rests_[kMergeWays] = {};
  uint32_t ways_ = 0;
};

}  // namespace geomops::kernel
