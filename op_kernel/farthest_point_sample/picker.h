// The plain algorithm, on a short list in the order of its indices: pick the point with the largest gap, and narrow the
// gaps of the others.
#pragma once

#include "op_kernel/farthest_point_sample/list.h"
#include "op_kernel/lib/io/tile_writer.h"

namespace geomops::kernel {

struct SamplingProgress {
  GEOMOPS_DEVICE bool GapsAreStale() const { return measured < done; }

  uint32_t done = 0;      // samples
  uint32_t measured = 0;  // how many of them the gaps take into account, at this scale
  SamplingScale scale = SamplingScale::kPlain;
};

class SamplePicker {
  static constexpr uint32_t kMostPicks = kMostNominees;  // enough for a small cloud, as none is picked twice
  static constexpr uint32_t kSavedPlanes = kGapPlane;
  static constexpr uint32_t kPicksBetweenDrops = 32;
  using Writer = TileWriter<kMostPicks * sizeof(int32_t), 1>;

 public:
  static constexpr uint32_t kMostListed = SamplingList::kCapacity / 3 * 2;
  static_assert(kMostNominees <= kMostListed);
  static_assert(kMostListed <= kRepeatFloats * kRepeatFloats / 2, "a repeat holds the best of each repeat");
  static constexpr uint32_t kBytes = kSamplingPlanes * kMostPicks * kFloatBytes + 2 * kRepeatBytes + Writer::kBytes;

  GEOMOPS_DEVICE SamplePicker(TPipe& pipe, const SamplingTiling& tiling)
      : tiling_(tiling),
        picks_{Allocate<float>(pipe, kSamplingPlanes * kMostPicks), kMostPicks},
        bestOfRepeats_(Allocate<float>(pipe, kRepeatFloats)),
        best_(Allocate<float>(pipe, kRepeatFloats)),
        writer_(pipe) {}

  // Those since Clear, with their gaps at that time.
  GEOMOPS_DEVICE const Points& Picks() const { return picks_; }
  GEOMOPS_DEVICE uint32_t Count() const { return count_; }

  GEOMOPS_DEVICE void Clear() {
    count_ = 0;
    filler_ = -1;
  }

  // Picks while the list's best point is not below `cutoff`, which all points outside the list are, and while its gap
  // is in the range of the scale. Points whose gap falls below `floor` may leave the list.
  GEOMOPS_DEVICE void Pick(SamplingList& list, const Priority& cutoff, float floor, SamplingProgress& progress) {
    const SamplingScale scale = progress.scale;
    const float least = scale == SamplingScale::kFine ? kGapOfCopy : SamplingRange<float>::kLeastGap;
    for (; progress.done < tiling_.samples; ++progress.done) {
      if (floor > 0 && count_ % kPicksBetweenDrops == kPicksBetweenDrops - 1) list.DropBelow(floor);
      if (list.Count() == 0) break;
      const uint32_t position = Farthest(list);
      const Priority best = list.PriorityAt(position);
      if (best < cutoff) break;
      if (best.gap < least || (best.gap == kFirstGap && progress.done > 0)) {
        LeaveScale(best.gap, list.All().Indices().GetValue(position) - kFirstRankBits, progress);
        break;
      }
      if (count_ == kMostPicks) break;
      Take(list, position, best, scale);
    }
    progress.measured = progress.scale == scale ? progress.done : 0;
    Sync<HardEvent::S_V>();
  }

  // Sets a row of the output from `first` up to `end`: the picks, and then what stands for no further sample.
  GEOMOPS_DEVICE void Store(GM_ADDR row, uint32_t first, uint32_t end) {
    const Layout& layout = tiling_.indices;
    for (uint32_t picks = count_; first < end; picks = 0) {
      const uint32_t count = picks > 0 ? picks : Min(end - first, kMostPicks);
      const LocalTensor<int32_t> indices = writer_.Acquire<int32_t>();
      if (picks > 0) {
        Adds(indices, picks_.Indices(), -kFirstRankBits, static_cast<int32_t>(count));
      } else {
        Duplicate(indices, filler_, static_cast<int32_t>(count));
      }
      writer_.StoreRun(indices, count, AddressOf(row, layout, 0, first), layout.columnStride, layout.type);
      first += count;
    }
  }

  // Starts to copy the picks to the workspace, after Store. The caller waits for that before the next Pick or Recall.
  GEOMOPS_DEVICE void Save(const GlobalTensor<float>& to, int64_t pitch) const {
    for (uint32_t plane = 0; plane < kSavedPlanes && count_ > 0; ++plane)
      CopyOut(to[plane * pitch], picks_[plane], count_);
  }

  // The next saved samples that are to be measured become the picks, without gaps.
  GEOMOPS_DEVICE void Recall(const GlobalTensor<float>& saved, int64_t pitch, SamplingProgress& progress) {
    count_ = Min(progress.done - progress.measured, kMostPicks);
    Sync<HardEvent::V_MTE2>();
    CopyPlanesIn(picks_, saved[progress.measured], pitch, kSavedPlanes, count_);
    Sync<HardEvent::MTE2_S>();
    progress.measured += count_;
  }

 private:
  // A reduction gives the largest value, and the first lane that holds it.
  GEOMOPS_DEVICE uint32_t Farthest(const SamplingList& list) const {
    const uint32_t repeats = list.Lanes() / kRepeatFloats;
    const uint64_t values[2] = {FirstLanes(2 * repeats) & 0x5555555555555555, 0};
    WholeReduceMax(bestOfRepeats_, list.Gaps(), kRepeatFloats, repeats, /*dstRepStride=*/1, Dense().blockStride,
                   Dense().repeatStride);
    PipeBarrier<PIPE_V>();
    WholeReduceMax(best_, bestOfRepeats_, values, /*repeats=*/1, /*dstRepStride=*/1, Dense().blockStride,
                   Dense().repeatStride);
    Sync<HardEvent::V_S>();
    const uint32_t pair = best_.ReinterpretCast<uint32_t>().GetValue(1);
    return pair / 2 * kRepeatFloats + bestOfRepeats_.ReinterpretCast<uint32_t>().GetValue(pair + 1);
  }

  GEOMOPS_DEVICE void Take(const SamplingList& list, uint32_t position, const Priority& priority, SamplingScale scale) {
    const Point point = list.All().At(position);
    list.Narrow(point, priority.rank, scale);
    for (uint32_t axis = 0; axis < kAxes; ++axis) picks_[axis].SetValue(count_, point.at[axis]);
    picks_[kRankPlane].SetValue(count_, priority.rank);
    picks_[kGapPlane].SetValue(count_++, priority.gap);
  }

  // The best point, at `index`, has a gap that is out of range. Past the fine scale it is the first sample again.
  GEOMOPS_DEVICE void LeaveScale(float gap, int32_t index, SamplingProgress& progress) {
    if (gap < 0 || progress.scale == SamplingScale::kFine) {
      filler_ = gap < 0 ? -1 : index;
      progress.done = tiling_.samples;
      return;
    }
    const SamplingScale finer = progress.scale == SamplingScale::kCoarse ? SamplingScale::kPlain : SamplingScale::kFine;
    progress.scale = gap == kFirstGap ? SamplingScale::kCoarse : finer;
  }

  const SamplingTiling& tiling_;
  Points picks_;
  LocalTensor<float> bestOfRepeats_;  // pairs of a value and its lane
  LocalTensor<float> best_;
  Writer writer_;
  uint32_t count_ = 0;
  int32_t filler_ = -1;
};

}  // namespace geomops::kernel
