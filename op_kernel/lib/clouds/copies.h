// Finds repeated points in a list that has been sorted, so that they follow each other.
#pragma once

#include "op_kernel/lib/clouds/points.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

// A bit for each point that equals the one before it, for the caller to wait for. `lanes` is whole repeats, `ramp`
// holds 0, 1, 2, ... as far, and the scratch three times as many floats.
GEOMOPS_DEVICE LocalTensor<uint8_t> MarkCopies(const Points& points, uint32_t lanes, const LocalTensor<int32_t>& ramp,
                                               const LocalTensor<float>& scratch) {
  const auto n = static_cast<int32_t>(lanes);
  const LocalTensor<int32_t> offsets = scratch.ReinterpretCast<int32_t>();
  const LocalTensor<float> before = scratch[lanes];
  const LocalTensor<uint8_t> copies = scratch[2 * lanes].ReinterpretCast<uint8_t>();
  const LocalTensor<uint8_t> equal = copies[2 * lanes];
  Muls(offsets, ramp, static_cast<int32_t>(kFloatBytes), n);
  Duplicate(copies.ReinterpretCast<int32_t>(), -1, n / 32);
  PipeBarrier<PIPE_V>();
  Adds(offsets, offsets, -static_cast<int32_t>(kFloatBytes), n);
  Duplicate(copies.ReinterpretCast<int32_t>(), ~1, 1);  // the first point is compared with itself
  PipeBarrier<PIPE_V>();
  Duplicate(offsets, 0, 1);
#pragma GCC unroll 1
  for (uint32_t axis = 0; axis < kAxes; ++axis) {
    PipeBarrier<PIPE_V>();
    Gather(before, points[axis], offsets.ReinterpretCast<uint32_t>(), 0, lanes);
    PipeBarrier<PIPE_V>();
    Compare(equal, points[axis], before, CMPMODE::EQ, lanes);
    PipeBarrier<PIPE_V>();
    AndBits(copies, equal, lanes);
  }
  return copies;
}

}  // namespace geomops::kernel
