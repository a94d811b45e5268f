// NMS: makes records of up to `kBoxes` boxes, from a plane for each of their columns and other fields.
#pragma once

#include "op_common/rotated_format.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/vector.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

template <uint32_t kBoxes, uint32_t kMostColumns = 4>
class NmsRecordMaker {
 public:
  static constexpr uint32_t kPitch = kBoxes + kBankSkewFloats;

 private:
  static constexpr uint32_t kStepBoxes = kRepeatFloats;  // interleaved by one Gather
  static constexpr uint32_t kStepWords = kStepBoxes * kNmsFields;
  static constexpr uint32_t kTileBytes = kBoxes * kNmsRecordBytes;
  using Fields = PlaneSet<float, kNmsFields, kPitch>;
  using Scratch = PlaneSet<float, kMostColumns, kPitch>;

 public:
  static constexpr uint32_t kBytes = Fields::kBytes + Scratch::kBytes + kStepWords * kFloatBytes + 2 * kTileBytes;

  GEOMOPS_DEVICE NmsRecordMaker(TPipe& pipe, BoxFormat format, uint32_t columns = kMostColumns)
      : format_(format),
        columns_(columns),
        fields_(pipe),
        scratch_(pipe),
        offsets_(Allocate<int32_t>(pipe, kStepWords)),
        records_(pipe, kTileBytes, 2) {
    // Word `field` of record `box` comes from plane `field`, element `box`.
    const LocalTensor<int32_t> ramp = scratch_.All().template ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> boxBytes = ramp[kStepBoxes];
    const LocalTensor<int32_t> fieldBytes = boxBytes[kStepBoxes];
    FillRamp(ramp, kStepBoxes);
    Muls(boxBytes, ramp, static_cast<int32_t>(kFloatBytes), kStepBoxes);
    Muls(fieldBytes, ramp, static_cast<int32_t>(kPitch * kFloatBytes), kNmsFields);
    PipeBarrier<PIPE_V>();
    SpreadOverBlocks(offsets_, boxBytes, kStepBoxes);
    PipeBarrier<PIPE_V>();
    Add(offsets_, offsets_, fieldBytes, kRepeatFloats, kStepWords / kRepeatFloats,
        Strides(Dense(), Dense(), SameBlock()));
  }

  // Where the caller puts the boxes' columns, kPitch apart, and the fields from kLabelLow on. After Send, the planes
  // are free once a vector barrier has passed.
  GEOMOPS_DEVICE LocalTensor<float> Given() const {
    return format_ == BoxFormat::kMinMax ? fields_.All() : scratch_.All();
  }
  GEOMOPS_DEVICE LocalTensor<float> Field(NmsField field) const { return fields_[field]; }

  GEOMOPS_DEVICE void Send(const GlobalTensor<int32_t>& to, uint32_t count) {
    PipeBarrier<PIPE_V>();
    if (format_ == BoxFormat::kRotated) {
      TakeFromAbove(count);
    } else {
      if (format_ != BoxFormat::kMinMax) MakeCorners(count);
      MakeAreas(count);
    }
    const LocalTensor<int32_t> tile = records_.Acquire<int32_t>();
    for (uint32_t box = 0; box < count; box += kStepBoxes) {
      Gather(tile[box * kNmsFields], fields_.All().template ReinterpretCast<int32_t>(),
             offsets_.ReinterpretCast<uint32_t>(), box * kFloatBytes, Min(count - box, kStepBoxes) * kNmsFields);
    }
    records_.Send(tile, to, count * kNmsFields);
  }

 private:
  GEOMOPS_DEVICE void TakeFromAbove(uint32_t count) {
    for (uint32_t column = 0; column < kFlatColumns; ++column) {
      CopyBlocks(fields_[column], scratch_[ColumnFromAbove(column, columns_)], RoundUp(count, kBlockFloats));
    }
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE void MakeCorners(uint32_t count) {
    for (uint32_t axis = 0; axis < 2; ++axis) {
      const LocalTensor<float> first = scratch_[axis];
      const LocalTensor<float> second = scratch_[axis + 2];
      if (format_ == BoxFormat::kAnyCorners) {
        AscendC::Min(fields_[kLowX + axis], first, second, count);
        AscendC::Max(fields_[kHighX + axis], first, second, count);
      } else {
        Muls(second, second, 0.5F, count);
        PipeBarrier<PIPE_V>();
        Sub(fields_[kLowX + axis], first, second, count);
        Add(fields_[kHighX + axis], first, second, count);
      }
    }
    PipeBarrier<PIPE_V>();
  }

  // A box without area overlaps nothing. Giving it some keeps every union above zero.
  GEOMOPS_DEVICE void MakeAreas(uint32_t count) {
    const LocalTensor<uint8_t> positive = scratch_[2].template ReinterpretCast<uint8_t>();
    SubRelu(scratch_[0], fields_[kHighX], fields_[kLowX], count);
    SubRelu(scratch_[1], fields_[kHighY], fields_[kLowY], count);
    PipeBarrier<PIPE_V>();
    Mul(scratch_[0], scratch_[0], scratch_[1], count);
    PipeBarrier<PIPE_V>();
    CompareScalar(positive, scratch_[0], 0.0F, CMPMODE::GT, RoundUp(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    Select(fields_[kArea], positive, scratch_[0], 1.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    PipeBarrier<PIPE_V>();
  }

  BoxFormat format_;
  uint32_t columns_;
  Fields fields_;
  Scratch scratch_;
  LocalTensor<int32_t> offsets_;
  Outbox records_;
};

}  // namespace geomops::kernel
