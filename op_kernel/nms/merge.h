// NMS: merges each four neighbouring runs of a list into one. A tie goes to the earlier run, which has the lower index.
#pragma once

#include "op_kernel/nms/counts.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsMerger {
  static constexpr uint32_t kHeadEntries = 2048;  // of each run, on chip at a time
  static constexpr uint32_t kHeadWords = kHeadEntries * kNmsEntryWords;
  static constexpr uint32_t kBufferBytes = kNmsMergeWays * kHeadEntries * kNmsEntryBytes;
  static_assert(2 * kBufferBytes + CountWriter::kBytes <= kUbBytes);

  // The unmerged rest of a run.
  struct Rest {
    int64_t start;
    uint32_t length;
  };

 public:
  GEOMOPS_DEVICE NmsMerger(TPipe& pipe, const NmsMergeTiling& tiling)
      : tiling_(tiling), merged_(pipe, kBufferBytes), counts_(pipe) {
    pipe.InitBuffer(heads_, 1, kBufferBytes);
  }

  GEOMOPS_DEVICE void Process(GM_ADDR entries, GM_ADDR runLengths, GM_ADDR merged, GM_ADDR mergedLengths) {
    const uint32_t runsPerList = CeilDiv(tiling_.boxCount, tiling_.runPitch);
    const uint32_t mergesPerList = CeilDiv(runsPerList, kNmsMergeWays);
    for (int64_t merge = GetBlockIdx(); merge < int64_t{tiling_.lists} * mergesPerList; merge += GetBlockNum()) {
      const int64_t list = merge / mergesPerList;
      const int64_t firstRun = merge % mergesPerList * kNmsMergeWays;
      const int64_t start = list * tiling_.boxCount + firstRun * tiling_.runPitch;
      ways_ = NextPiece(runsPerList - firstRun, kNmsMergeWays);
      for (uint32_t way = 0; way < ways_; ++way) {
        rests_[way] = {start + int64_t{way} * tiling_.runPitch,
                       ReadCount(runLengths, list * runsPerList + firstRun + way)};
      }

      uint32_t length = 0;
      for (DropFinishedRuns(); ways_ > 0; DropFinishedRuns()) {
        length += MergeHeads(GlobalAt<float>(entries), GlobalAt<float>(merged)[(start + length) * kNmsEntryWords]);
      }
      counts_.Write(mergedLengths, merge, length);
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
    LocalTensor<float> heads = heads_.AllocTensor<float>();
    for (uint32_t way = 0; way < ways_; ++way) {
      taken[way] = static_cast<uint16_t>(Min(rests_[way].length, kHeadEntries));
      CopyIn(heads[way * kHeadWords], from[rests_[way].start * kNmsEntryWords], taken[way] * kNmsEntryWords);
    }
    heads_.EnQue(heads);
    heads = heads_.DeQue<float>();

    const LocalTensor<float> merged = merged_.Acquire<float>();
    if (ways_ == 1) {
      DataCopy(merged, heads, RoundUp(taken[0] * kNmsEntryWords, kBlockFloats));
    } else {
      const MrgSortSrcList<float> sources(heads, heads[kHeadWords], heads[2 * kHeadWords], heads[3 * kHeadWords]);
      MrgSort(merged, sources, MrgSort4Info(taken, true, static_cast<uint16_t>((1U << ways_) - 1), 1));
      Sync<HardEvent::V_S>();
      GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]);
    }
    heads_.FreeTensor(heads);

    uint32_t length = 0;
    for (uint32_t way = 0; way < ways_; ++way) {
      rests_[way].start += taken[way];
      rests_[way].length -= taken[way];
      length += taken[way];
    }
    merged_.Send(merged, to, length * kNmsEntryWords);
    return length;
  }

  const NmsMergeTiling& tiling_;
  Outbox merged_;
  CountWriter counts_;
  TQue<TPosition::VECIN, 1> heads_;
  Rest rests_[kNmsMergeWays] = {};
  uint32_t ways_ = 0;
};

}  // namespace geomops::kernel
