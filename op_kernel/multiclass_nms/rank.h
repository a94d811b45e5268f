// Multiclass NMS: one core ranks a slice of an image's anchors. It sorts their candidates into runs, and merges those
// until one is left. Each of the two steps has the whole Unified Buffer.
#pragma once

#include "op_kernel/lib/rank/merge.h"
#include "op_kernel/multiclass_nms/expand.h"

namespace geomops::kernel {

class SliceRanker {
  static constexpr uint32_t kRun = KeyCollector::kLength;
  static_assert(KeyCollector::kBytes + AnchorExpander::kBytes + CountWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE SliceRanker(const MulticlassRankTiling& tiling, GM_ADDR workspace, int64_t image, uint32_t slice)
      : tiling_(tiling),
        scan_(tiling.scan),
        workspace_(workspace),
        index_(image * tiling.slices + slice),
        start_(image * tiling.to.pitch + int64_t{slice} * tiling.runPitch) {
    const uint32_t first = slice * tiling.sliceAnchors;
    slice_ = {image, first, Min(scan_.scores.anchors - first, tiling.sliceAnchors), 0, 0};
  }

  // The first launch takes only scores from the sample's bound on. If that leaves too few, the second takes all.
  GEOMOPS_DEVICE void Process(GM_ADDR scores) {
    if (tiling_.earlierMost > 0) {  // an image is done if that ranking had all its candidates, or it reached the limit
      keptCount_ = ReadCount(workspace_ + tiling_.earlierTable, slice_.image, kListKept);
      if (ReadCount(workspace_ + tiling_.earlierTable, slice_.image, kListLength) < tiling_.earlierMost) {
        if (tiling_.again) return;
        TPipe pipe;
        return Report(pipe);
      }
    }
    const bool bounded =
        tiling_.boundRank > 0 && ReadCount(workspace_ + scan_.samples.table, slice_.image) >= tiling_.boundRank;
    if (tiling_.again && (!bounded || FoundEnough())) return;
    Sort(scores, bounded && !tiling_.again ? SampledBound() : KeyBound{scan_.scores.threshold, /*inclusive=*/false});
    if (stored_ > 0) Merge();
  }

 private:
  GEOMOPS_DEVICE KeyBound SampledBound() const {
    const int64_t entry = slice_.image * scan_.samples.pitch + tiling_.boundRank - 1;
    const GlobalTensor<float> samples = GlobalAt<float>(workspace_ + scan_.samples.entries);
    return {KeyOf(samples, entry), /*inclusive=*/true};
  }

  GEOMOPS_DEVICE bool FoundEnough() const {
    uint32_t found = 0;
    for (uint32_t slice = 0; slice < tiling_.slices && found < tiling_.most; ++slice) {
      found += ReadCount(workspace_ + tiling_.firstCounts, slice_.image * tiling_.slices + slice);
    }
    return found >= tiling_.most;
  }

  GEOMOPS_DEVICE void Sort(GM_ADDR scores, KeyBound bound) {
    TPipe pipe;
    KeyCollector runs(pipe, Scratch(0), bound, tiling_.most);
    if (scan_.scores.multiLabel) {
      AnchorExpander(pipe, tiling_, workspace_, slice_, runs).Process(scores, Best(scan_.best.scores), bound);
    } else {
      AddBestClasses(pipe, runs);
    }
    runs.Finish(Ranking());
    wanted_ = runs.Wanted();
    stored_ = runs.Stored();
    Report(pipe);
  }

  GEOMOPS_DEVICE void Report(TPipe& pipe) const {
    CountWriter counts(pipe);
    counts.Write(workspace_ + tiling_.to.table, index_, wanted_, 0, keptCount_);
    if (tiling_.boundRank > 0 && !tiling_.again) counts.Write(workspace_ + tiling_.firstCounts, index_, wanted_);
  }

  GEOMOPS_DEVICE void AddBestClasses(TPipe& pipe, KeyCollector& runs) const {
    Inbox pieces(pipe, 2 * kRun * kFloatBytes, 2);  // scores, then their ids
    FetchBestClasses(pieces, 0);
    for (uint32_t done = 0; done < slice_.anchors; done += kRun) {
      const LocalTensor<float> piece = pieces.Take<float>();
      FetchBestClasses(pieces, done + kRun);
      runs.Add(piece, piece[kRun].ReinterpretCast<int32_t>(), Min(slice_.anchors - done, kRun));
      pieces.Release(piece);
    }
  }

  GEOMOPS_DEVICE void FetchBestClasses(Inbox& pieces, uint32_t done) const {
    if (done >= slice_.anchors) return;
    const LocalTensor<float> piece = pieces.Acquire<float>();
    CopyIn(piece, Best(scan_.best.scores)[done], Min(slice_.anchors - done, kRun));
    CopyIn(piece[kRun], Best(scan_.best.ids)[done], Min(slice_.anchors - done, kRun));
    pieces.Post(piece);
  }

  // Back and forth between the core's two arrays. A merged run starts where its first part did.
  GEOMOPS_DEVICE void Merge() const {
    TPipe pipe;
    RunMerger merger(pipe);
    uint32_t from = 0;
    for (int64_t pitch = kRun; pitch < stored_; pitch *= kMergeWays, from = 1 - from) {
      const int64_t merged = pitch * kMergeWays;
      Sync<HardEvent::MTE3_MTE2>();
      for (int64_t first = 0; first < stored_; first += merged) {
        for (int64_t start = first; start < Min(first + merged, stored_); start += pitch) {
          merger.Add(start, NextPiece(Min(stored_ - start, pitch), wanted_));
        }
        merger.Merge(Scratch(from), merged < stored_ ? Scratch(1 - from)[first * kEntryWords] : Ranking(), wanted_);
      }
    }
  }

  GEOMOPS_DEVICE GlobalTensor<float> Best(int64_t plane) const {
    return GlobalAt<float>(workspace_ + plane)[slice_.image * scan_.best.pitch + slice_.firstAnchor];
  }

  GEOMOPS_DEVICE GlobalTensor<float> Scratch(uint32_t array) const {
    return GlobalAt<float>(workspace_ +
                           tiling_.scratch)[(2 * GetBlockIdx() + array) * tiling_.scratchPitch * kEntryWords];
  }

  GEOMOPS_DEVICE GlobalTensor<float> Ranking() const {
    return GlobalAt<float>(workspace_ + tiling_.to.entries)[start_ * kEntryWords];
  }

  const MulticlassRankTiling& tiling_;
  const MulticlassScanTiling& scan_;
  GM_ADDR workspace_;
  int64_t index_;  // of its run
  int64_t start_;  // likewise, in entries
  ScoreTile slice_{};
  uint32_t wanted_ = 0;
  uint32_t keptCount_ = 0;
  int64_t stored_ = 0;
};

}  // namespace geomops::kernel
