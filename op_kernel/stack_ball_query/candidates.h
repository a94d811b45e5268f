// The points that may lie in the balls of a group, in the order of their indices, and the exact test of one ball.
#pragma once

#include "op_kernel/common/appender.h"
#include "op_kernel/common/bounds.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops::kernel {

class BallCandidates {
 public:
  static constexpr uint32_t kCapacity = 3072;

 private:
  static constexpr uint32_t kPlaneBytes = kCapacity * kFloatBytes;
  static constexpr uint32_t kBitBytes = kCapacity / 8;
  // The list and dx fill a bank. So dy and dz, which are added to dx, lie skewed in the next.
  static constexpr uint32_t kDxFloats = kBankFloats - (kAxes + 1) * kCapacity + kBankSkewFloats;
  static_assert(kDxFloats >= kCapacity);

 public:
  static constexpr uint32_t kBytes = (kAxes + 3) * kPlaneBytes + kDxFloats * kFloatBytes + 3 * kBitBytes;

  // Must start on a bank.
  GEOMOPS_DEVICE explicit BallCandidates(TPipe& pipe)
      : list_{Allocate<float>(pipe, (kAxes + 1) * kCapacity), kCapacity},
        deltas_{Allocate<float>(pipe, kDxFloats), Allocate<float>(pipe, kCapacity), Allocate<float>(pipe, kCapacity)},
        inside_(Allocate<uint8_t>(pipe, kBitBytes)),
        beyondHollow_(Allocate<uint8_t>(pipe, kBitBytes)),
        onCenter_(Allocate<uint8_t>(pipe, kBitBytes)) {}

  GEOMOPS_DEVICE uint32_t Count() const { return count_; }
  GEOMOPS_DEVICE void Clear() { count_ = 0; }

  // Appends the points at `count` positions of a tile, whose first point has the index `first`.
  GEOMOPS_DEVICE void Add(const Appender& appender, const Points& tile, int32_t first,
                          const LocalTensor<int32_t>& positions, uint32_t count) {
    const LocalTensor<int32_t> indices = deltas_[0].ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> offsets = deltas_[1].ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> shiftedOffsets = deltas_[2].ReinterpretCast<int32_t>();
    const uint32_t shift = count_ % kBlockFloats;
    Adds(indices, positions, first, static_cast<int32_t>(count));
    Muls(offsets, positions, static_cast<int32_t>(kFloatBytes), static_cast<int32_t>(count));
    PipeBarrier<PIPE_V>();
    appender.Append(shiftedOffsets, shift, offsets, 0, count);
    appender.Append(list_.Indices(), count_, indices, 0, count);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      GatherLanes(list_[axis][count_ - shift], tile[axis], shiftedOffsets, 0, shift, shift + count);
    }
    count_ += count;
  }

  GEOMOPS_DEVICE Bounds Box() const {
    PipeBarrier<PIPE_V>();
    return BoundsOf(list_, count_, deltas_[0]);
  }

  // How many candidates lie in a ball. Hits() then has their indices, until the next call.
  GEOMOPS_DEVICE uint32_t FindHits(const Point& center, const BallSearchTiling& tiling) const {
    const uint32_t lanes = RoundUp(count_, kRepeatFloats);
    SquaredDistances(deltas_, list_, lanes, center);
    PipeBarrier<PIPE_V>();
    CompareScalar(inside_, deltas_[0], tiling.radiusSquared, CMPMODE::LT, lanes);
    if (tiling.hollowSquared > 0) {
      CompareScalar(beyondHollow_, deltas_[0], tiling.hollowSquared, CMPMODE::GE, lanes);
      CompareScalar(onCenter_, deltas_[0], 0.0F, CMPMODE::EQ, lanes);
      PipeBarrier<PIPE_V>();
      OrBits(beyondHollow_, onCenter_, lanes);
      PipeBarrier<PIPE_V>();
      AndBits(inside_, beyondHollow_, lanes);
    }
    PipeBarrier<PIPE_V>();
    const uint32_t hits = Compact(Hits(), list_.Indices(), inside_, count_);
    PipeBarrier<PIPE_V>();
    return hits;
  }

  GEOMOPS_DEVICE LocalTensor<int32_t> Hits() const { return deltas_[1].ReinterpretCast<int32_t>(); }

 private:
  Points list_;
  LocalTensor<float> deltas_[kAxes];
  LocalTensor<uint8_t> inside_;  // a bit for each candidate
  LocalTensor<uint8_t> beyondHollow_;
  LocalTensor<uint8_t> onCenter_;
  uint32_t count_ = 0;
};

}  // namespace geomops::kernel
