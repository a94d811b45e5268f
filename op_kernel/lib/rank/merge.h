// Merges each four neighbouring runs of a list into one. A tie goes to the earlier run.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops::kernel {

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
  // A merged run keeps its best `most` entries.
  GEOMOPS_DEVICE RunMerger(TPipe& pipe, uint32_t most)
      : most_(most), merged_(pipe, kBufferBytes), heads_(pipe, kBufferBytes), counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace, const MergeTiling& tiling) {
    const GlobalTensor<float> from = GlobalAt<float>(workspace + tiling.from.entries);
    const GlobalTensor<float> to = GlobalAt<float>(workspace + tiling.to.entries);
    const uint32_t runsPerList = CeilDiv(tiling.length, tiling.runPitch);
    const uint32_t mergesPerList = CeilDiv(runsPerList, kMergeWays);
    for (int64_t merge = GetBlockIdx(); merge < int64_t{tiling.lists} * mergesPerList; merge += GetBlockNum()) {
      const int64_t list = merge / mergesPerList;
      const int64_t firstRun = merge % mergesPerList * kMergeWays;
      const int64_t start = list * tiling.from.pitch + firstRun * tiling.runPitch;
      for (uint32_t way = 0; way < NextPiece(runsPerList - firstRun, kMergeWays); ++way) {
        Add(start + int64_t{way} * tiling.runPitch,
            ReadCount(workspace + tiling.from.table, list * runsPerList + firstRun + way));
      }
      counts_.Write(workspace + tiling.to.table, merge, Merge(from, to[start * kEntryWords]));
    }
  }

  // One of up to four runs for the next merge.
  GEOMOPS_DEVICE void Add(int64_t start, uint32_t length) { rests_[ways_++] = {start, length}; }

  // Returns the merged run's length.
  GEOMOPS_DEVICE uint32_t Merge(const GlobalTensor<float>& from, const GlobalTensor<float>& to) {
    uint32_t length = 0;
    for (DropFinishedRuns(); ways_ > 0 && length < most_; DropFinishedRuns()) {
      length += MergeHeads(from, to[int64_t{length} * kEntryWords], most_ - length);
    }
    ways_ = 0;
    return length;
  }

 private:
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

  uint32_t most_;
  Outbox merged_;
  Inbox heads_;
  CountWriter counts_;
  Rest rests_[kMergeWays] = {};
  uint32_t ways_ = 0;
};

}  // namespace geomops::kernel
