// Points on chip, each with its gap: the squared distance to the nearest sample so far.
#pragma once

#include "op_common/sampling_scales.h"
#include "op_kernel/farthest_point_sample/tiling.h"
#include "op_kernel/lib/clouds/copies.h"
#include "op_kernel/lib/clouds/space_sorter.h"
#include "op_kernel/lib/io/copy.h"

namespace geomops::kernel {

// After x, y and z. Only floats can be sorted, so an index is kept as its rank: a float that falls as the index rises.
enum SamplingPlane : uint8_t { kRankPlane = kAxes, kGapPlane, kSamplingPlanes };

constexpr int32_t kFirstRankBits = INT32_MIN + (1 << 23);  // of -FLT_MIN
constexpr float kFirstGap = SamplingRange<float>::kFirstGap;
constexpr float kGapOfCopy = 0x1p-120F;  // at the fine scale, where any two points that differ have a larger one
constexpr float kGapOfNonFinite = -1;
constexpr float kGapOfPadding = -2;

// The next sample is the point of the highest priority. A point's priority never rises.
struct Priority {
  GEOMOPS_DEVICE static Priority Lowest() { return LastWith(kGapOfPadding); }
  GEOMOPS_DEVICE static Priority LastWith(float gap) { return {gap, -FLT_MAX}; }

  GEOMOPS_DEVICE bool operator<(const Priority& other) const {
    return gap < other.gap || (gap == other.gap && rank < other.rank);
  }

  float gap;
  float rank;
};

// Between calls, the last repeat of each plane is filled up with padding.
class SamplingList {
 public:
  static constexpr uint32_t kCapacity = SortCapacity(kFamily, kMostHandPoints);

 private:
  using Sorter = SpaceSorter<kCapacity>;
  using Filter = BoundsFilter<RoundUp(kCapacity, kRepeatBytes)>;

 public:
  static constexpr uint32_t kPlaneBytes = kCapacity * kFloatBytes;
  static constexpr uint32_t kBytes = Sorter::kBytes + Filter::kBytes;

  // The caller places the planes in the first bank, and allocates this so that the sorter's last two fifths lie in the
  // third. That keeps the planes, dx, and dy and dz apart.
  GEOMOPS_DEVICE SamplingList(TPipe& pipe, const LocalTensor<float>& planes, const LocalTensor<int32_t>& ramp,
                              bool takesCopies)
      : points_{planes, kCapacity},
        ramp_(ramp),
        sorter_(pipe, ramp),
        filter_(pipe),
        distances_{{Scratch()[kBankSkewFloats], Scratch()[3 * kCapacity], Scratch()[4 * kCapacity]}},
        takesCopies_(takesCopies) {}

  GEOMOPS_DEVICE const Points& All() const { return points_; }
  GEOMOPS_DEVICE LocalTensor<float> Gaps() const { return points_[kGapPlane]; }
  GEOMOPS_DEVICE uint32_t Count() const { return count_; }
  GEOMOPS_DEVICE uint32_t Lanes() const { return RoundUp(count_, kRepeatFloats); }

  // These two share their memory with each other and with the sorts.
  GEOMOPS_DEVICE const Distances& Deltas() const { return distances_; }
  GEOMOPS_DEVICE const LocalTensor<float>& Scratch() const { return sorter_.Memory(); }

  // Read by the scalar pipe.
  GEOMOPS_DEVICE Priority PriorityAt(uint32_t position) const {
    return {Gaps().GetValue(position), points_[kRankPlane].GetValue(position)};
  }

  GEOMOPS_DEVICE void Clear() { count_ = 0; }

  // Takes over `count` points whose coordinates have just been read, and whose indices are `first`, `first` + `step`...
  // One that is not finite moves to the origin, and loses to all others.
  GEOMOPS_DEVICE void Start(uint32_t count, uint32_t first, uint32_t step) {
    const auto n = static_cast<int32_t>(count);
    Muls(points_.Indices(), ramp_, static_cast<int32_t>(step), n);
    Duplicate(Gaps(), kFirstGap, n);
    Resize(count);
    Adds(points_.Indices(), points_.Indices(), kFirstRankBits + static_cast<int32_t>(first), n);
    const LocalTensor<uint8_t> finite = filter_.Meeting(points_, points_, count, FiniteSpace());
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Select(points_[axis], finite, points_[axis], 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    }
    Select(Gaps(), finite, Gaps(), kGapOfNonFinite, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    PipeBarrier<PIPE_V>();
  }

  // Replaces the points from `kept` on, a multiple of 8, with some from the workspace.
  GEOMOPS_DEVICE void Load(uint32_t kept, const GlobalTensor<float>& from, int64_t pitch, uint32_t count) {
    Sync<HardEvent::V_MTE2>();
    CopyPlanesIn(points_.From(kept), from, pitch, kSamplingPlanes, count);
    Sync<HardEvent::MTE2_V>();
    Resize(kept + count);
  }

  GEOMOPS_DEVICE uint32_t LongestAxis() const { return sorter_.LongestAxis(points_, count_); }
  GEOMOPS_DEVICE void SortAlongLongestAxis() { sorter_.SortAlong(LongestAxis(), points_, count_, kSamplingPlanes); }

  // Largest first, and at most `most`, a multiple of a repeat. Equal ones stay as they are.
  GEOMOPS_DEVICE void SortBy(SamplingPlane plane, uint32_t most = kCapacity) {
    sorter_.Rank(points_[plane], count_);
    sorter_.Arrange(points_, kSamplingPlanes, count_, Min(count_, most));
    count_ = Min(count_, most);
  }

  // Keeps `runs` runs of the best points, so that all after a run have a lower priority than its last. That is one sort
  // by gap, unless a cut parts equal gaps: then it is one by index, and one by gap again. A loop, as a sort is long
  // code.
  GEOMOPS_DEVICE void KeepBest(uint32_t runs, uint32_t run) {
    const uint32_t kept = runs * run;
    enum Sort : uint8_t { kByGap, kByIndex, kByGapAgain };
#pragma GCC unroll 1
    for (uint32_t sort = kByGap; sort <= kByGapAgain; ++sort) {
      sorter_.Rank(points_[sort == kByIndex ? kRankPlane : kGapPlane], count_);
      if (sort == kByGap && CutsTie(kept, run)) continue;
      sorter_.Arrange(points_, kSamplingPlanes, count_, sort == kByIndex ? count_ : kept);
      if (sort == kByGap) break;
    }
    Resize(kept);
  }

  // Lowers each gap to the squared distance from a sample, if that is less.
  GEOMOPS_DEVICE void Narrow(const Point& sample, float rank, SamplingScale scale) const {
    if (scale == SamplingScale::kPlain) {
      distances_.Subtract(0, points_, Lanes(), sample);
      distances_.SumSquares(Lanes());
    } else {
      MeasureScaled(sample, rank, scale);
    }
    Sync<HardEvent::S_V>();
    AscendC::Min(Gaps(), Gaps(), distances_[0], static_cast<int32_t>(Lanes()));
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE void NarrowByEach(const Points& samples, uint32_t count, SamplingScale scale) const {
    for (uint32_t i = 0; i < count; ++i) Narrow(samples.At(i), samples[kRankPlane].GetValue(i), scale);
  }

  // A copy of the point before it has the higher index, and so is no sample at this scale. It need not be nominated.
  GEOMOPS_DEVICE void CloseGapsOfCopies() const {
    const LocalTensor<float> closed = Scratch()[3 * kCapacity];
    const LocalTensor<uint8_t> copies = MarkCopies(points_, Lanes(), ramp_, Scratch());
    Mins(closed, Gaps(), 0.0F, static_cast<int32_t>(Lanes()));
    PipeBarrier<PIPE_V>();
    Select(Gaps(), copies, closed, Gaps(), SELMODE::VSEL_TENSOR_TENSOR_MODE, Lanes());
  }

  // Gives the finite points their first gap again.
  GEOMOPS_DEVICE void ForgetSamples() const {
    const LocalTensor<uint8_t> others = Scratch().ReinterpretCast<uint8_t>();
    CompareScalar(others, Gaps(), 0.0F, CMPMODE::LT, Lanes());
    PipeBarrier<PIPE_V>();
    Select(Gaps(), others, Gaps(), kFirstGap, SELMODE::VSEL_TENSOR_SCALAR_MODE, Lanes());
    PipeBarrier<PIPE_V>();
  }

  // Drops the points with a smaller gap, and keeps the order of the others.
  GEOMOPS_DEVICE void DropBelow(float gap) {
    const LocalTensor<uint8_t> bits = Scratch().ReinterpretCast<uint8_t>();
    CompareScalar(bits, Gaps(), gap, CMPMODE::GE, Lanes());
    PipeBarrier<PIPE_V>();
    uint32_t kept = 0;
#pragma GCC unroll 1
    for (uint32_t plane = 0; plane < kSamplingPlanes; ++plane)
      kept = Compact(points_[plane], points_[plane], bits, count_);
    Resize(kept);
  }

 private:
  GEOMOPS_DEVICE bool CutsTie(uint32_t kept, uint32_t run) const {
    Sync<HardEvent::V_S>();
    bool cuts = false;
    for (uint32_t cut = run; cut <= kept && cut < count_ && !cuts; cut += run) {
      cuts = sorter_.KeyAt(cut - 1) == sorter_.KeyAt(cut);
    }
    Sync<HardEvent::S_V>();
    return cuts;
  }

  // Points shrink before the subtraction, and differences grow after it, so that it overflows at neither scale.
  GEOMOPS_DEVICE void MeasureScaled(const Point& sample, float rank, SamplingScale scale) const {
    const bool fine = scale == SamplingScale::kFine;
    const float before = fine ? 1.0F : 1 / SamplingRange<float>::kStep;
    const float after = fine ? SamplingRange<float>::kStep : 1.0F;
    const auto n = static_cast<int32_t>(Lanes());
    for (uint32_t axis = 0; axis < kAxes; ++axis) Muls(distances_[axis], points_[axis], before, n);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis)
      Adds(distances_[axis], distances_[axis], -sample.at[axis] * before, n);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) Muls(distances_[axis], distances_[axis], after, n);
    distances_.SumSquares(Lanes());
    if (fine && takesCopies_) SetCopiesApart(rank);
  }

  // Leaves a distance of 0 to the sample alone, so that its copies come after all other points, by index.
  GEOMOPS_DEVICE void SetCopiesApart(float rank) const {
    const LocalTensor<uint8_t> others = distances_[1].ReinterpretCast<uint8_t>();
    CompareScalar(others, points_[kRankPlane], rank, CMPMODE::NE, Lanes());
    Maxs(distances_[0], distances_[0], kGapOfCopy, static_cast<int32_t>(Lanes()));
    PipeBarrier<PIPE_V>();
    Select(distances_[0], others, distances_[0], 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, Lanes());
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE void Resize(uint32_t count) {
    count_ = count;
    const uint32_t ragged = count % kRepeatFloats;
    PipeBarrier<PIPE_V>();
    if (ragged == 0) return;
#pragma GCC unroll 1
    for (uint32_t plane = 0; plane < kSamplingPlanes; ++plane) {
      FillLanes(points_[plane][count - ragged], kGapOfPadding, ~FirstLanes(ragged), /*repeats=*/1);
    }
    PipeBarrier<PIPE_V>();
  }

  Points points_;
  LocalTensor<int32_t> ramp_;
  Sorter sorter_;
  Filter filter_;
  Distances distances_;
  bool takesCopies_;
  uint32_t count_ = 0;
};

}  // namespace geomops::kernel
