// Narrows the gaps of a hand by a round's samples.
//
// The hand is sorted along its longest axis, so each repeat of it is a slab of space. A sample's own gap was the
// largest of all, and so it only matters to the few slabs within that distance along the axis.
#pragma once

#include "op_kernel/farthest_point_sample/list.h"

namespace geomops::kernel {

class SlabUpdater {
  static constexpr uint32_t kMostSlabs = SamplingList::kCapacity / kRepeatFloats;
  static constexpr uint32_t kSamplesAtOnce = 64;
  static_assert(kMostSlabs <= kRepeatFloats, "a word has a bit for each");

  struct Run {
    uint32_t first;
    uint32_t lanes;
  };

 public:
  static constexpr uint32_t kBytes = 2 * kRepeatBytes + kSamplesAtOnce * sizeof(uint64_t);

  GEOMOPS_DEVICE SlabUpdater(TPipe& pipe, const SamplingList& hand, const LocalTensor<int32_t>& ramp)
      : hand_(hand), ramp_(ramp), ends_(pipe), reached_(Allocate<uint64_t>(pipe, kSamplesAtOnce)) {}

  GEOMOPS_DEVICE void Update(const Points& samples, uint32_t count) {
    const uint32_t axis = hand_.LongestAxis();
    FindEnds(hand_.All()[axis]);
    const uint64_t slabs = FirstLanes(hand_.Lanes() / kRepeatFloats);
    for (uint32_t first = 0; first < count; first += kSamplesAtOnce) {
      const uint32_t piece = Min(count - first, kSamplesAtOnce);
      MarkReached(samples[axis][first], piece, samples[kGapPlane].GetValue(first));
      for (uint32_t sample = 0; sample < piece; ++sample) {
        const uint64_t reached = reached_.GetValue(sample) & slabs;
        if (reached == 0) continue;
        const auto length = static_cast<uint32_t>(ScalarGetCountOfValue<1>(reached));
        Add({LowestBit(reached) * kRepeatFloats, length * kRepeatFloats}, samples.At(first + sample));
      }
      Sync<HardEvent::S_V>();
      Flush();
    }
  }

 private:
  // The high and the low end of each slab.
  GEOMOPS_DEVICE void FindEnds(const LocalTensor<float>& along) const {
    const LocalTensor<int32_t> offsets = hand_.Scratch().ReinterpretCast<int32_t>();
    Muls(offsets, ramp_, static_cast<int32_t>(kRepeatBytes), kRepeatFloats);
    PipeBarrier<PIPE_V>();
    Adds(offsets[kRepeatFloats], offsets, static_cast<int32_t>(kRepeatBytes - kFloatBytes), kRepeatFloats);
    PipeBarrier<PIPE_V>();
    Mins(offsets, offsets, static_cast<int32_t>((hand_.Count() - 1) * kFloatBytes), 2 * kRepeatFloats);
    PipeBarrier<PIPE_V>();
    Gather(ends_.All(), along, offsets.ReinterpretCast<uint32_t>(), 0, 2 * kRepeatFloats);
    PipeBarrier<PIPE_V>();
  }

  // A row for each sample, and a lane for each slab. Rounding is monotonic, so no point of a slab has a smaller squared
  // distance than its nearest end has along the axis.
  GEOMOPS_DEVICE void MarkReached(const LocalTensor<float>& along, uint32_t count, float gap) const {
    const LocalTensor<float> samples = hand_.Scratch();
    const LocalTensor<float> nearest = samples[kSamplesAtOnce * kBlockFloats];
    SpreadOverBlocks(samples, along, count);
    PipeBarrier<PIPE_V>();
    AscendC::Min(nearest, ends_[0], samples, kRepeatFloats, count, Strides(Dense(), SameRow(), BlockPerRow()));
    PipeBarrier<PIPE_V>();
    AscendC::Max(nearest, nearest, ends_[1], kRepeatFloats, count, Strides(Dense(), Dense(), SameRow()));
    PipeBarrier<PIPE_V>();
    Sub(nearest, nearest, samples, kRepeatFloats, count, Strides(Dense(), Dense(), BlockPerRow()));
    PipeBarrier<PIPE_V>();
    Mul(nearest, nearest, nearest, static_cast<int32_t>(count * kRepeatFloats));
    PipeBarrier<PIPE_V>();
    CompareScalar(reached_.ReinterpretCast<uint8_t>(), nearest, gap, CMPMODE::LT, count * kRepeatFloats);
    Sync<HardEvent::V_S>();
  }

  // Runs are short, so many wait for their distances together.
  GEOMOPS_DEVICE void Add(const Run& run, const Point& sample) {
    if (lanes_ + run.lanes > SamplingList::kCapacity) Flush();
    hand_.Deltas().Subtract(lanes_, hand_.All().From(run.first), run.lanes, sample);
    lanes_ += run.lanes;
    runs_[runCount_++] = run;
  }

  GEOMOPS_DEVICE void Flush() {
    if (lanes_ > 0) hand_.Deltas().SumSquares(lanes_);
    while (runCount_ > 0) {
      const Run& run = runs_[--runCount_];
      const LocalTensor<float> gaps = hand_.Gaps()[run.first];
      lanes_ -= run.lanes;
      AscendC::Min(gaps, gaps, hand_.Deltas()[0][lanes_], static_cast<int32_t>(run.lanes));
      PipeBarrier<PIPE_V>();
    }
  }

  const SamplingList& hand_;
  LocalTensor<int32_t> ramp_;
  PlaneSet<float, 2, kRepeatFloats> ends_;
  LocalTensor<uint64_t> reached_;  // a word for each sample
  Run runs_[kMostSlabs];
  uint32_t runCount_ = 0;
  uint32_t lanes_ = 0;  // of all those runs
};

}  // namespace geomops::kernel
