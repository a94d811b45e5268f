// Brings points that are near each other in space next to each other in a list.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/clouds/bounds.h"

namespace geomops::kernel {

// One step of building a k-d tree: sort a part of the list, then cut it in two, and do the same with each half.
// Cutting by rank gives parts of the sizes asked for, whatever the outliers and duplicates.
template <uint32_t kCapacity>
class SpaceSorter {
  static_assert(kCapacity <= kMostSorted && kCapacity % kRepeatFloats == 0);

 public:
  static constexpr uint32_t kBytes = (1 + 2 * kEntryWords) * kCapacity * kFloatBytes;

  // Must start on 256 bytes, as Sort's operands do. So must `ramp`, which holds 0, 1, 2, ... up to the capacity.
  GEOMOPS_DEVICE SpaceSorter(TPipe& pipe, const LocalTensor<int32_t>& ramp)
      : ramp_(ramp),
        keys_(Allocate<float>(pipe, kBytes / kFloatBytes)),
        sorted_(keys_[kCapacity]),
        scratch_(sorted_[kEntryWords * kCapacity]) {}

  // Sorts points without a NaN from the high end of an axis. Their indices follow, and any further planes.
  GEOMOPS_DEVICE void SortAlong(uint32_t axis, const Points& points, uint32_t count, uint32_t planes = kAxes + 1) {
    Rank(points[axis], count);
    Arrange(points, planes, count, count);
  }

  // The longest axis, unless it owes its length to a few strays: cuts would then leave thin slices of all the others.
  GEOMOPS_DEVICE uint32_t AxisToCut(const Points& points, uint32_t count) const {
    constexpr float kStrayFactor = 4;
    const Bounds all = BoundsOf(points, count, scratch_);
    const uint32_t longest = all.LongestAxis();
    if (count <= kRepeatFloats) return longest;
    const Bounds bulk = BoundsOfBulk(points, count);
    return all.Side(longest) > kStrayFactor * bulk.Side(longest) ? bulk.LongestAxis() : longest;
  }

  GEOMOPS_DEVICE uint32_t LongestAxis(const Points& points, uint32_t count) const {
    return BoundsOf(points, count, scratch_).LongestAxis();
  }

  // Finds the order of falling keys. Equal ones stay as they are.
  GEOMOPS_DEVICE void Rank(const LocalTensor<float>& keys, uint32_t count) {
    Adds(keys_, keys, 0.0F, static_cast<int32_t>(count));
    SortEntries(sorted_, keys_, ramp_, scratch_, count);  // ends with a barrier
  }

  // Read by the scalar pipe.
  GEOMOPS_DEVICE float KeyAt(uint32_t rank) const { return KeyOf(sorted_, rank); }

  // Moves the first `kept` of that order to the front of a list.
  GEOMOPS_DEVICE void Arrange(const Points& points, uint32_t planes, uint32_t count, uint32_t kept) {
    const LocalTensor<int32_t> offsets = keys_.ReinterpretCast<int32_t>();
    TakeValues(offsets, sorted_, kept);
    PipeBarrier<PIPE_V>();
    Muls(offsets, offsets, static_cast<int32_t>(kFloatBytes), static_cast<int32_t>(kept));

    const LocalTensor<int32_t> copy = sorted_.ReinterpretCast<int32_t>();
#pragma GCC unroll 1
    for (uint32_t plane = 0; plane < planes; ++plane) {
      const LocalTensor<int32_t> words = points[plane].ReinterpretCast<int32_t>();
      Adds(copy, words, 0, static_cast<int32_t>(count));
      PipeBarrier<PIPE_V>();
      Gather(words, copy, offsets.ReinterpretCast<uint32_t>(), 0, kept);
      PipeBarrier<PIPE_V>();
    }
  }

  // All kBytes, which the caller may use between sorts.
  GEOMOPS_DEVICE const LocalTensor<float>& Memory() const { return keys_; }

 private:
  // Of an even sample of the points, less a sixteenth at each end.
  GEOMOPS_DEVICE Bounds BoundsOfBulk(const Points& points, uint32_t count) const {
    constexpr uint32_t kPitch = kRepeatFloats * kEntryWords;
    constexpr uint32_t kLeftOut = kSortStep / 16;
    const LocalTensor<int32_t> offsets = keys_[kAxes * kRepeatFloats].ReinterpretCast<int32_t>();
    Muls(offsets, ramp_, static_cast<int32_t>((count - 1) / (kSortStep - 1) * kFloatBytes), kSortStep);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Gather(keys_[axis * kRepeatFloats], points[axis], offsets.ReinterpretCast<uint32_t>(), 0, kSortStep);
    }
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      SortEntries<false>(sorted_[axis * kPitch], keys_[axis * kRepeatFloats], ramp_, scratch_, kSortStep);
    }
    Sync<HardEvent::V_S>();
    Bounds bulk{};
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      bulk.high.at[axis] = KeyOf(sorted_[axis * kPitch], kLeftOut);
      bulk.low.at[axis] = KeyOf(sorted_[axis * kPitch], kSortStep - 1 - kLeftOut);
    }
    Sync<HardEvent::S_V>();
    return bulk;
  }

  LocalTensor<int32_t> ramp_;
  LocalTensor<float> keys_;
  LocalTensor<float> sorted_;
  LocalTensor<float> scratch_;
};

}  // namespace geomops::kernel
