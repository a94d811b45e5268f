// The points that lie near a group of centres, in the order of their indices.
#pragma once

#include "op_kernel/lib/clouds/bounds.h"
#include "op_kernel/lib/io/appender.h"

namespace geomops::kernel {

class Candidates {
 public:
  static constexpr uint32_t kCapacity = 3072;

 private:
  // The list and dx fill a bank. So dy and dz, which are added to dx, lie skewed in the next.
  static constexpr uint32_t kDxFloats = kBankFloats - (kAxes + 1) * kCapacity + kBankSkewFloats;
  static constexpr uint32_t kDeltaFloats = kDxFloats + 2 * kCapacity;
  static constexpr uint32_t kPartCapacity = 1408;  // its list and its deltas share the room of these deltas
  static_assert(kDxFloats >= kCapacity && 7 * kPartCapacity + kBankSkewFloats <= kDeltaFloats);

 public:
  static constexpr uint32_t kBytes = ((kAxes + 1) * kCapacity + kDeltaFloats) * kFloatBytes;

  // Must start on a bank.
  GEOMOPS_DEVICE explicit Candidates(TPipe& pipe)
      : list_{Allocate<float>(pipe, (kAxes + 1) * kCapacity), kCapacity},
        deltas_(DeltasIn(Allocate<float>(pipe, kDeltaFloats), kDxFloats, kCapacity)) {}

  GEOMOPS_DEVICE uint32_t Count() const { return count_; }
  GEOMOPS_DEVICE const Points& List() const { return list_; }

  // As long as the list. Add and Box use it too.
  GEOMOPS_DEVICE const Distances& Deltas() const { return deltas_; }

  GEOMOPS_DEVICE void Clear(uint32_t kept = 0) { count_ = kept; }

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

  // Appends the whole of a tile, to a list that ends on a block. That takes no gathering.
  GEOMOPS_DEVICE void AddAll(const Points& tile, int32_t first, const LocalTensor<int32_t>& ramp, uint32_t count) {
    const auto n = static_cast<int32_t>(count);
    Adds(list_.Indices()[count_], ramp, first, n);
    for (uint32_t axis = 0; axis < kAxes; ++axis) Adds(list_[axis][count_], tile[axis], 0.0F, n);
    count_ += count;
  }

  GEOMOPS_DEVICE Bounds Box() const {
    PipeBarrier<PIPE_V>();
    return BoundsOf(list_, count_, deltas_[0]);
  }

  // Those whose bit is set, or all if those are too many. The part lasts until these deltas are used.
  GEOMOPS_DEVICE Candidates Part(const LocalTensor<uint8_t>& bits) const {
    Candidates part = *this;
    part.list_ = {deltas_[0][kPartCapacity], kPartCapacity};
    part.deltas_ = DeltasIn(deltas_[0], (kAxes + 2) * kPartCapacity + kBankSkewFloats, kPartCapacity);
    part.count_ = 0;
    PipeBarrier<PIPE_V>();
    for (uint32_t plane = 0; plane <= kAxes && part.count_ <= kPartCapacity; ++plane) {
      part.count_ = Compact(part.list_[plane], list_[plane], bits, count_);
    }
    PipeBarrier<PIPE_V>();
    return part.count_ > kPartCapacity ? *this : part;
  }

 private:
  GEOMOPS_DEVICE static Distances DeltasIn(const LocalTensor<float>& memory, uint32_t dy, uint32_t capacity) {
    return {{memory, memory[dy], memory[dy + capacity]}};
  }

  Points list_;
  Distances deltas_;
  uint32_t count_ = 0;
};

}  // namespace geomops::kernel
