// Makes records of up to `kBoxes` boxes, from a plane for each field.
#pragma once

#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

// Offsets for a Gather that makes `count` records, rounded up to 8: word f of record b is at boxBytes[b] +
// fieldBytes[f].
GEOMOPS_DEVICE void FillRecordOffsets(const LocalTensor<int32_t>& offsets, const LocalTensor<int32_t>& boxBytes,
                                      const LocalTensor<int32_t>& fieldBytes, uint32_t count) {
  PipeBarrier<PIPE_V>();
  SpreadOverBlocks(offsets, boxBytes, count);
  PipeBarrier<PIPE_V>();
  Add(offsets, offsets, fieldBytes, kRepeatFloats, CeilDiv(count, kRepeatBlocks),
      Strides(Dense(), Dense(), SameBlock()));
  PipeBarrier<PIPE_V>();
}

template <uint32_t kBoxes>
class RecordWriter {
 public:
  static constexpr uint32_t kPitch = kBoxes + kBankSkewFloats;  // of the planes

 private:
  static constexpr uint32_t kStepBoxes = kRepeatFloats;  // interleaved by one Gather
  static constexpr uint32_t kStepWords = kStepBoxes * kRecordWords;
  static constexpr uint32_t kTileBytes = kBoxes * kRecordBytes;
  using Fields = PlaneSet<float, kRecordWords, kPitch>;

 public:
  static constexpr uint32_t kBytes = Fields::kBytes + kStepWords * kFloatBytes + 2 * kTileBytes;

  // After Send, the planes are free once a vector barrier has passed.
  GEOMOPS_DEVICE explicit RecordWriter(TPipe& pipe)
      : fields_(pipe), offsets_(Allocate<int32_t>(pipe, kStepWords)), records_(pipe, kTileBytes, 2) {
    // Word `field` of record `box` comes from plane `field`, element `box`.
    const LocalTensor<int32_t> ramp = fields_.All().template ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> boxBytes = ramp[kStepBoxes];
    const LocalTensor<int32_t> fieldBytes = boxBytes[kStepBoxes];
    FillRamp(ramp, kStepBoxes);
    Muls(boxBytes, ramp, static_cast<int32_t>(kFloatBytes), kStepBoxes);
    Muls(fieldBytes, ramp, static_cast<int32_t>(kPitch * kFloatBytes), kRecordWords);
    FillRecordOffsets(offsets_, boxBytes, fieldBytes, kStepBoxes);
  }

  GEOMOPS_DEVICE LocalTensor<float> Field(uint32_t field) const { return fields_[field]; }

  GEOMOPS_DEVICE void Send(const GlobalTensor<int32_t>& to, uint32_t count) {
    PipeBarrier<PIPE_V>();
    const LocalTensor<int32_t> tile = records_.Acquire<int32_t>();
    for (uint32_t box = 0; box < count; box += kStepBoxes) {
      Gather(tile[box * kRecordWords], fields_.All().template ReinterpretCast<int32_t>(),
             offsets_.ReinterpretCast<uint32_t>(), box * kFloatBytes, Min(count - box, kStepBoxes) * kRecordWords);
    }
    records_.Send(tile, to, count * kRecordWords);
  }

 private:
  Fields fields_;
  LocalTensor<int32_t> offsets_;
  Outbox records_;
};

}  // namespace geomops::kernel
