// NMS: merges each four neighbouring runs of a list into one. A tie goes to the earlier run, which has the lower index.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/common/counts.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsMerger {
  static constexpr uint32_t kHeadEntries = 16 * 1024 / kEntryBytes;  // of each run, on chip at a time
  static constexpr uint32_t kHeadWords = kHeadEntries * kEntryWords;
  static constexpr uint32_t kBufferBytes = kNmsMergeWays * kHeadEntries * kEntryBytes;
  static_assert(2 * kBufferBytes + CountWriter::kBytes <= kUbBytes && kNmsMergeWays == kMostMergedRuns);

  // The unmerged rest of a run.
  struct Rest {
    int64_t start;
    uint32_t length;
  };

 public:
  GEOMOPS_DEVICE NmsMerger(TPipe& pipe, const NmsMergeTiling& tiling)
      : tiling_(tiling), merged_(pipe, kBufferBytes), heads_(pipe, kBufferBytes), counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    const GlobalTensor<float> from = GlobalAt<float>(workspace + tiling_.from.entries);
    const GlobalTensor<float> to = GlobalAt<float>(workspace + tiling_.to.entries);
    const uint32_t runsPerList = CeilDiv(tiling_.boxCount, tiling_.runPitch);
    const uint32_t mergesPerList = CeilDiv(runsPerList, kNmsMergeWays);
    for (int64_t merge = GetBlockIdx(); merge < int64_t{tiling_.lists} * mergesPerList; merge += GetBlockNum()) {
      const int64_t list = merge / mergesPerList;
      const int64_t firstRun = merge % mergesPerList * kNmsMergeWays;
      const int64_t start = list * tiling_.from.pitch + firstRun * tiling_.runPitch;
      ways_ = NextPiece(runsPerList - firstRun, kNmsMergeWays);
      for (uint32_t way = 0; way < ways_; ++way) {
        rests_[way] = {start + int64_t{way} * tiling_.runPitch,
                       ReadCount(workspace + tiling_.from.table, list * runsPerList + firstRun + way)};
      }

      uint32_t length = 0;
      for (DropFinishedRuns(); ways_ > 0; DropFinishedRuns()) {
        length += MergeHeads(from, to[(start + length) * kEntryWords]);
      }
      counts_.Write(workspace + tiling_.to.table, merge, length);
    }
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
  GEOMOPS_DEVICE uint32_t MergeHeads(const GlobalTensor<float>& from, const GlobalTensor<float>& to) {
    uint16_t taken[kNmsMergeWays] = {};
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
    merged_.Send(merged, to, length * kEntryWords);
    return length;
  }

  const NmsMergeTiling& tiling_;
  Outbox merged_;
  Inbox heads_;
  CountWriter counts_;
  Rest rests_[kNmsMergeWays] = {};
  uint32_t ways_ = 0;
};

}  // namespace geomops::kernel
