// NMS: turns the caller's boxes and labels into records, so that no later launch knows of formats, types or strides.
#pragma once

#include "op_kernel/common/copy.h"
#include "op_kernel/common/plane_reader.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsPacker {
  static constexpr uint32_t kPitch = kNmsPackBoxes + kBankSkewFloats;
  static constexpr uint32_t kStepBoxes = kRepeatFloats;  // interleaved by one Gather
  static constexpr uint32_t kStepWords = kStepBoxes * kNmsFields;
  static constexpr uint32_t kTileBytes = kNmsPackBoxes * kNmsRecordBytes;
  static constexpr float kInfinity = __builtin_inff();
  using Reader = PlaneReader<kNmsPackBoxes * kBlockBytes>;
  static_assert(((kNmsFields + 4 + 1) * kPitch + kStepWords) * kFloatBytes + 2 * Reader::kBytes + 2 * kTileBytes <=
                kUbBytes);

 public:
  __aicore__ NmsPacker(TPipe& pipe, const NmsPackTiling& tiling)
      : tiling_(tiling),
        fields_(Allocate<float>(pipe, kNmsFields * kPitch)),
        scratch_(Allocate<float>(pipe, 4 * kPitch)),
        ramp_(Allocate<int32_t>(pipe, kPitch)),
        offsets_(Allocate<int32_t>(pipe, kStepWords)),
        boxReader_(pipe, tiling.boxes, 4),
        labelReader_(pipe, tiling.labels, 1),
        records_(pipe, kTileBytes, 2) {
    Duplicate(Field(kLabelLow), 0.0F, 2 * kPitch);
    CreateVecIndex(ramp_, 0, kNmsPackBoxes);  // builds on its first repeat, so that one is ready when it returns

    // Word `field` of record `box` comes from plane `field`, element `box`.
    const LocalTensor<int32_t> boxBytes = scratch_.ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> fieldBytes = boxBytes[kStepBoxes];
    Muls(boxBytes, ramp_, static_cast<int32_t>(kFloatBytes), kStepBoxes);
    Muls(fieldBytes, ramp_, static_cast<int32_t>(kPitch * kFloatBytes), kNmsFields);
    PipeBarrier<PIPE_V>();
    Brcb(offsets_, boxBytes, kStepBoxes / kRepeatBlocks, {1, kRepeatBlocks});
    PipeBarrier<PIPE_V>();
    Add(offsets_, offsets_, fieldBytes, kRepeatFloats, kStepWords / kRepeatFloats, {1, 1, 0, 8, 8, 0});
  }

  __aicore__ void Process(GM_ADDR boxes, GM_ADDR labels, GM_ADDR records) {
    const uint32_t tilesPerBatch = CeilDiv(tiling_.boxCount, kNmsPackBoxes);
    for (int64_t tile = GetBlockIdx(); tile < int64_t{tiling_.batches} * tilesPerBatch; tile += GetBlockNum()) {
      const int64_t batch = tile / tilesPerBatch;
      const int64_t first = tile % tilesPerBatch * kNmsPackBoxes;
      const uint32_t count = NextPiece(tiling_.boxCount - first, kNmsPackBoxes);
      GM_ADDR batchBoxes = boxes + batch * tiling_.batchStride * BytesOf(tiling_.boxes.type);

      boxReader_.Fetch(AddressOf(batchBoxes, tiling_.boxes, first), count);
      PipeBarrier<PIPE_V>();  // the planes are free again
      if (tiling_.labelled) {
        labelReader_.Read(Field(kLabelLow), kPitch, AddressOf(labels, tiling_.labels, first), count);
      }
      Adds(Field(kBoxIndex).ReinterpretCast<int32_t>(), ramp_, static_cast<int32_t>(first), count);
      MakeCorners(count);
      MakeAreas(count);
      Interleave(GlobalAt<int32_t>(records)[(batch * tiling_.boxCount + first) * kNmsFields], count);
    }
  }

 private:
  __aicore__ LocalTensor<float> Field(uint32_t field) const { return fields_[field * kPitch]; }
  __aicore__ LocalTensor<float> Scratch(uint32_t plane) const { return scratch_[plane * kPitch]; }

  __aicore__ void MakeCorners(uint32_t count) {
    boxReader_.Unpack(tiling_.format == BoxFormat::kMinMax ? fields_ : scratch_, kPitch);
    PipeBarrier<PIPE_V>();
    if (tiling_.format == BoxFormat::kMinMax) return;
    for (uint32_t axis = 0; axis < 2; ++axis) {
      const LocalTensor<float> first = Scratch(axis);
      const LocalTensor<float> second = Scratch(axis + 2);
      if (tiling_.format == BoxFormat::kAnyCorners) {
        AscendC::Min(Field(kLowX + axis), first, second, count);
        AscendC::Max(Field(kHighX + axis), first, second, count);
      } else {
        Muls(second, second, 0.5F, count);
        PipeBarrier<PIPE_V>();
        Sub(Field(kLowX + axis), first, second, count);
        Add(Field(kHighX + axis), first, second, count);
      }
    }
    PipeBarrier<PIPE_V>();
  }

  // A box without area overlaps nothing. Giving it an infinite one keeps every union above zero.
  __aicore__ void MakeAreas(uint32_t count) {
    const LocalTensor<uint8_t> positive = Scratch(2).ReinterpretCast<uint8_t>();
    SubRelu(Scratch(0), Field(kHighX), Field(kLowX), count);
    SubRelu(Scratch(1), Field(kHighY), Field(kLowY), count);
    PipeBarrier<PIPE_V>();
    Mul(Scratch(0), Scratch(0), Scratch(1), count);
    PipeBarrier<PIPE_V>();
    CompareScalar(positive, Scratch(0), 0.0F, CMPMODE::GT, RoundUp(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    Select(Field(kArea), positive, Scratch(0), kInfinity, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    PipeBarrier<PIPE_V>();
  }

  __aicore__ void Interleave(const GlobalTensor<int32_t>& to, uint32_t count) {
    const LocalTensor<int32_t> tile = records_.Acquire<int32_t>();
    for (uint32_t box = 0; box < count; box += kStepBoxes) {
      Gather(tile[box * kNmsFields], fields_.ReinterpretCast<int32_t>(), offsets_.ReinterpretCast<uint32_t>(),
             box * kFloatBytes, Min(count - box, kStepBoxes) * kNmsFields);
    }
    records_.Send(tile, to, count * kNmsFields);
  }

  const NmsPackTiling& tiling_;
  LocalTensor<float> fields_;  // a plane for each field
  LocalTensor<float> scratch_;
  LocalTensor<int32_t> ramp_;
  LocalTensor<int32_t> offsets_;
  Reader boxReader_;
  Reader labelReader_;
  Outbox records_;
};

}  // namespace geomops::kernel
