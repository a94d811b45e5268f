// The plain algorithm, on a short list in the order of its indices: pick the point with the largest gap, and narrow the
// gaps of the others.
#pragma once

#include "op_kernel/farthest_point_sample/list.h"
#include "op_kernel/lib/io/tile_writer.h"

namespace geomops::kernel {

class SamplePicker {
  static constexpr uint32_t kMostPicks = kSamplingCandidates;
  static constexpr uint32_t kPicksBetweenDrops = 32;
  using Writer = TileWriter<kMostPicks * sizeof(int32_t), 1>;
  static_assert(kSamplingCandidates <= kRepeatFloats * kRepeatFloats / 2, "a repeat holds the best of each repeat");

 public:
  static constexpr uint32_t kBytes = kSamplingPlanes * kMostPicks * kFloatBytes + 2 * kRepeatBytes + Writer::kBytes;

  GEOMOPS_DEVICE SamplePicker(TPipe& pipe, const SamplingTiling& tiling)
      : tiling_(tiling),
        picks_{Allocate<float>(pipe, kSamplingPlanes * kMostPicks), kMostPicks},
        bestOfRepeats_(Allocate<float>(pipe, kRepeatFloats)),
        best_(Allocate<float>(pipe, kRepeatFloats)),
        writer_(pipe) {}

  // Those of the last Pick, with their gaps at that time.
  GEOMOPS_DEVICE const Points& Picks() const { return picks_; }
  GEOMOPS_DEVICE uint32_t Count() const { return count_; }

  // Carries on after `done` samples, for as long as the list's best point is not below `bound`, which all points
  // outside the list are. Returns how many samples are done then. They are stored to the output's `row`, unless that is
  // null.
  GEOMOPS_DEVICE uint32_t Pick(SamplingList& list, const Priority& bound, uint32_t done, GM_ADDR row) {
    const uint32_t most = Min(tiling_.samples - done, kMostPicks);
    for (count_ = 0; count_ < most; ++count_) {
      if (bound.gap > 0 && count_ % kPicksBetweenDrops == kPicksBetweenDrops - 1) list.DropBelow(bound.gap);
      if (list.Count() == 0) break;
      const uint32_t position = Farthest(list);
      const Priority priority = list.PriorityAt(position);
      if (priority < bound) break;
      if (priority.gap <= 0) {  // no distinct point is left
        const int32_t index = priority.gap == 0 ? list.All().Indices().GetValue(position) - kFirstRankBits : -1;
        Fill(row, Store(row, done), index);
        return tiling_.samples;
      }
      Take(list, position, priority);
    }
    return Store(row, done);
  }

  // Sets the samples from `done` on.
  GEOMOPS_DEVICE void Fill(GM_ADDR row, uint32_t done, int32_t index) {
    for (; row != nullptr && done < tiling_.samples; done += kMostPicks) {
      const uint32_t count = Min(tiling_.samples - done, kMostPicks);
      const LocalTensor<int32_t> indices = writer_.Acquire<int32_t>();
      Duplicate(indices, index, static_cast<int32_t>(count));
      Send(indices, row, done, count);
    }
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

  GEOMOPS_DEVICE void Take(const SamplingList& list, uint32_t position, const Priority& priority) {
    const Point point = list.All().At(position);
    list.Deltas().Subtract(0, list.All(), list.Lanes(), point);
    list.Deltas().SumSquares(list.Lanes());
    Sync<HardEvent::S_V>();
    AscendC::Min(list.Gaps(), list.Gaps(), list.Deltas()[0], static_cast<int32_t>(list.Lanes()));
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) picks_[axis].SetValue(count_, point.at[axis]);
    picks_[kRankPlane].SetValue(count_, priority.rank);
    picks_[kGapPlane].SetValue(count_, priority.gap);
  }

  GEOMOPS_DEVICE uint32_t Store(GM_ADDR row, uint32_t done) {
    Sync<HardEvent::S_V>();
    if (row != nullptr && count_ > 0) {
      const LocalTensor<int32_t> indices = writer_.Acquire<int32_t>();
      Adds(indices, picks_.Indices(), -kFirstRankBits, static_cast<int32_t>(count_));
      Send(indices, row, done, count_);
    }
    return done + count_;
  }

  GEOMOPS_DEVICE void Send(const LocalTensor<int32_t>& indices, GM_ADDR row, uint32_t first, uint32_t count) {
    const Layout& layout = tiling_.indices;
    writer_.StoreRun(indices, count, AddressOf(row, layout, 0, first), layout.columnStride, layout.type);
  }

  const SamplingTiling& tiling_;
  Points picks_;
  LocalTensor<float> bestOfRepeats_;  // pairs of a value and its lane
  LocalTensor<float> best_;
  Writer writer_;
  uint32_t count_ = 0;
};

}  // namespace geomops::kernel
