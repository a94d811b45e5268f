// The bounding box of some points, and the points that lie in a box.
#pragma once

#include "op_kernel/lib/clouds/points.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

struct Bounds {
  GEOMOPS_DEVICE Bounds Grown(float margin) const {
    Bounds grown = *this;
    for (float& end : grown.low.at) end -= margin;
    for (float& end : grown.high.at) end += margin;
    return grown;
  }

  GEOMOPS_DEVICE float Side(uint32_t axis) const { return high.at[axis] - low.at[axis]; }

  GEOMOPS_DEVICE uint32_t LongestAxis() const {
    uint32_t longest = 0;
    for (uint32_t axis = 1; axis < kAxes; ++axis) {
      if (Side(axis) > Side(longest)) longest = axis;
    }
    return longest;
  }

  Point low;
  Point high;
};

// The box around the chosen `lanes` of one repeat. The points must be ready, and hold no NaN. The box is in scalars
// when this returns; a block of `scratch` for each of its six ends has been used.
GEOMOPS_DEVICE Bounds BoundsOfLanes(const Points& lows, const Points& highs, uint64_t lanes,
                                    const LocalTensor<float>& scratch) {
  const Points low{scratch, kBlockFloats};
  const Points high = low.From(kAxes * kBlockFloats);
  const uint64_t mask[2] = {lanes, 0};
  for (uint32_t axis = 0; axis < kAxes; ++axis) {
    WholeReduceMin(low[axis], lows[axis], mask, /*repeats=*/1, /*dstRepStride=*/1, Dense().blockStride,
                   Dense().repeatStride);
    WholeReduceMax(high[axis], highs[axis], mask, /*repeats=*/1, /*dstRepStride=*/1, Dense().blockStride,
                   Dense().repeatStride);
  }
  Sync<HardEvent::V_S>();
  const Bounds bounds{low.At(0), high.At(0)};
  Sync<HardEvent::S_V>();  // the caller may overwrite the scratch
  return bounds;
}

// The same for `count` points, 1 or more. The scratch holds `count` + 256 floats.
GEOMOPS_DEVICE Bounds BoundsOf(const Points& points, uint32_t count, LocalTensor<float> scratch) {
  Points lows = points;
  Points highs = points;
  for (; count > kRepeatFloats; count = CeilDiv(count, kBlockFloats)) {
    const Points blockLows{scratch, RoundUp(CeilDiv(count, kBlockFloats), kBlockFloats)};
    const Points blockHighs = blockLows.From(kAxes * blockLows.pitch);
#pragma GCC unroll 1
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      BlockExtremes(blockLows[axis], blockHighs[axis], lows[axis], highs[axis], count);
    }
    PipeBarrier<PIPE_V>();
    lows = blockLows;
    highs = blockHighs;
    scratch = blockHighs[kAxes];
  }
  return BoundsOfLanes(lows, highs, FirstLanes(count), scratch);
}

GEOMOPS_DEVICE Bounds FiniteSpace() { return {{{-FLT_MAX, -FLT_MAX, -FLT_MAX}}, {{FLT_MAX, FLT_MAX, FLT_MAX}}}; }

// Marks which of at most `kCapacity` boxes meet or touch another. A point is its own two corners; a NaN meets nothing.
template <uint32_t kCapacity>
class BoundsFilter {
  using Bits = PlaneSet<uint8_t, kAxes, kCapacity / 8>;

 public:
  static constexpr uint32_t kBytes = 2 * Bits::kBytes;

  GEOMOPS_DEVICE explicit BoundsFilter(TPipe& pipe) : above_(pipe), below_(pipe) {}

  // A bit for each box, for the caller to wait for. Whole repeats of the planes are read.
  GEOMOPS_DEVICE LocalTensor<uint8_t> Meeting(const Points& lows, const Points& highs, uint32_t count,
                                              const Bounds& bounds) const {
    const uint32_t lanes = RoundUp(count, kRepeatFloats);
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      CompareScalar(above_[axis], highs[axis], bounds.low.at[axis], CMPMODE::GE, lanes);
      CompareScalar(below_[axis], lows[axis], bounds.high.at[axis], CMPMODE::LE, lanes);
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) AndBits(above_[axis], below_[axis], lanes);
    for (uint32_t axis = 1; axis < kAxes; ++axis) {
      PipeBarrier<PIPE_V>();
      AndBits(above_[0], above_[axis], lanes);
    }
    return above_[0];
  }

 private:
  Bits above_;  // the low end of each axis
  Bits below_;  // the high end
};

}  // namespace geomops::kernel
