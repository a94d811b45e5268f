// Brings points that are near each other in space next to each other in a list.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/common/bounds.h"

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
        keys_(Allocate<float>(pipe, kCapacity)),
        sorted_(Allocate<float>(pipe, kEntryWords * kCapacity)),
        scratch_(Allocate<float>(pipe, kEntryWords * kCapacity)) {}

  // Sorts points without a NaN, and their indices, along the longest side of their bounding box.
  GEOMOPS_DEVICE void SortAlongLongestAxis(const Points& points, uint32_t count) {
    const auto n = static_cast<int32_t>(count);
    const uint32_t axis = BoundsOf(points, count, scratch_).LongestAxis();
    Adds(keys_, points[axis], 0.0F, n);
    SortEntries(sorted_, keys_, ramp_, scratch_, count);  // ends with a barrier
    const LocalTensor<int32_t> offsets = keys_.ReinterpretCast<int32_t>();
    TakeValues(offsets, sorted_, count);
    PipeBarrier<PIPE_V>();
    Muls(offsets, offsets, static_cast<int32_t>(kFloatBytes), n);

    const LocalTensor<int32_t> copy = sorted_.ReinterpretCast<int32_t>();
    for (uint32_t plane = 0; plane <= kAxes; ++plane) {
      const LocalTensor<int32_t> words = points[plane].ReinterpretCast<int32_t>();
      Adds(copy, words, 0, n);
      PipeBarrier<PIPE_V>();
      Gather(words, copy, offsets.ReinterpretCast<uint32_t>(), 0, count);
      PipeBarrier<PIPE_V>();
    }
  }

 private:
  LocalTensor<int32_t> ramp_;
  LocalTensor<float> keys_;
  LocalTensor<float> sorted_;
  LocalTensor<float> scratch_;
};

}  // namespace geomops::kernel
