// NMS: turns the caller's boxes and labels into records, so that no later launch knows of formats, types or strides.
#pragma once

#include "op_kernel/common/copy.h"
#include "op_kernel/common/plane_reader.h"
#include "op_kernel/common/vector.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsPacker {
  static constexpr uint32_t kPitch = kNmsPackBoxes + kBankSkewFloats;
  static constexpr uint32_t kStepBoxes = kRepeatFloats;  // interleaved by one Gather
  static constexpr uint32_t kStepWords = kStepBoxes * kNmsFields;
  static constexpr uint32_t kTileBytes = kNmsPackBoxes * kNmsRecordBytes;
  using Fields = PlaneSet<float, kNmsFields, kPitch>;
  using Scratch = PlaneSet<float, 4, kPitch>;
  using Reader = PlaneReader<4, kNmsPackBoxes * kBlockBytes>;
  static_assert(Fields::kBytes + Scratch::kBytes + (kPitch + kStepWords) * kFloatBytes + 2 * Reader::kBytes +
                    2 * kTileBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsPacker(TPipe& pipe, const NmsPackTiling& tiling)
      : tiling_(tiling),
        fields_(pipe),
        scratch_(pipe),
        ramp_(Allocate<int32_t>(pipe, kPitch)),
        offsets_(Allocate<int32_t>(pipe, kStepWords)),
        boxReader_(pipe, tiling.boxes),
        labelReader_(pipe, tiling.labels, 1),
        records_(pipe, kTileBytes, 2) {
    Duplicate(fields_[kLabelLow], 0.0F, 2 * kPitch);
    CreateVecIndex(ramp_, 0, kNmsPackBoxes);  // builds on its first repeat, so that one is ready when it returns

    // Word `field` of record `box` comes from plane `field`, element `box`.
    const LocalTensor<int32_t> boxBytes = scratch_.All().ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> fieldBytes = boxBytes[kStepBoxes];
    Muls(boxBytes, ramp_, static_cast<int32_t>(kFloatBytes), kStepBoxes);
    Muls(fieldBytes, ramp_, static_cast<int32_t>(kPitch * kFloatBytes), kNmsFields);
    PipeBarrier<PIPE_V>();
    SpreadOverBlocks(offsets_, boxBytes, kStepBoxes);
    PipeBarrier<PIPE_V>();
    Add(offsets_, offsets_, fieldBytes, kRepeatFloats, kStepWords / kRepeatFloats,
        Strides(Dense(), Dense(), SameBlock()));
  }

  GEOMOPS_DEVICE void Process(GM_ADDR boxes, GM_ADDR labels, GM_ADDR records, int64_t firstTile) {
    const uint32_t tilesPerBatch = CeilDiv(tiling_.boxCount, kNmsPackBoxes);
    for (int64_t tile = firstTile; tile < tiling_.tiles; tile += GetBlockNum()) {
      const int64_t batch = tile / tilesPerBatch;
      const int64_t first = tile % tilesPerBatch * kNmsPackBoxes;
      const uint32_t count = NextPiece(tiling_.boxCount - first, kNmsPackBoxes);
      GM_ADDR batchBoxes = boxes + batch * tiling_.batchStride * BytesOf(tiling_.boxes.type);

      boxReader_.Fetch(AddressOf(batchBoxes, tiling_.boxes, first), count);
      PipeBarrier<PIPE_V>();  // the planes are free again
      if (tiling_.labelled) {
        labelReader_.Read(fields_[kLabelLow], kPitch, AddressOf(labels, tiling_.labels, first), count);
      }
      Adds(fields_[kBoxIndex].ReinterpretCast<int32_t>(), ramp_, static_cast<int32_t>(first), count);
      MakeCorners(count);
      MakeAreas(count);
      Interleave(GlobalAt<int32_t>(records)[(batch * tiling_.boxCount + first) * kNmsFields], count);
    }
  }

 private:
  GEOMOPS_DEVICE void MakeCorners(uint32_t count) {
    boxReader_.Unpack(tiling_.format == BoxFormat::kMinMax ? fields_.All() : scratch_.All(), kPitch);
    PipeBarrier<PIPE_V>();
    if (tiling_.format == BoxFormat::kMinMax) return;
    for (uint32_t axis = 0; axis < 2; ++axis) {
      const LocalTensor<float> first = scratch_[axis];
      const LocalTensor<float> second = scratch_[axis + 2];
      if (tiling_.format == BoxFormat::kAnyCorners) {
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
    const LocalTensor<uint8_t> positive = scratch_[2].ReinterpretCast<uint8_t>();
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

  GEOMOPS_DEVICE void Interleave(const GlobalTensor<int32_t>& to, uint32_t count) {
    const LocalTensor<int32_t> tile = records_.Acquire<int32_t>();
    for (uint32_t box = 0; box < count; box += kStepBoxes) {
      Gather(tile[box * kNmsFields], fields_.All().ReinterpretCast<int32_t>(), offsets_.ReinterpretCast<uint32_t>(),
             box * kFloatBytes, Min(count - box, kStepBoxes) * kNmsFields);
    }
    records_.Send(tile, to, count * kNmsFields);
  }

  const NmsPackTiling& tiling_;
  Fields fields_;
  Scratch scratch_;
  LocalTensor<int32_t> ramp_;
  LocalTensor<int32_t> offsets_;
  Reader boxReader_;
  Reader labelReader_;
  Outbox records_;
};

}  // namespace geomops::kernel
