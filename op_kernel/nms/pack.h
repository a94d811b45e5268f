// NMS: turns the caller's boxes and labels into records, so that no later launch knows of formats, types or strides.
#pragma once

#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/suppress/records.h"

namespace geomops::kernel {

class NmsPacker {
  using Records = NmsRecordMaker<kNmsPackBoxes, kSolidColumns>;
  using Reader = PlaneReader<kSolidColumns, kNmsPackBoxes * kBlockBytes>;
  static constexpr uint32_t kPitch = Records::kPitch;
  static_assert(Records::kBytes + kPitch * kFloatBytes + 2 * Reader::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NmsPacker(TPipe& pipe, const NmsPackTiling& tiling)
      : tiling_(tiling),
        records_(pipe, tiling.format, tiling.columns),
        ramp_(Allocate<int32_t>(pipe, kPitch)),
        boxReader_(pipe, tiling.boxes, tiling.columns),
        labelReader_(pipe, tiling.labels, 1) {
    Duplicate(records_.Field(kLabelLow), 0.0F, 2 * kPitch);
    CreateVecIndex(ramp_, 0, kNmsPackBoxes);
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
        labelReader_.Read(records_.Field(kLabelLow), kPitch, AddressOf(labels, tiling_.labels, first), count);
      }
      Adds(records_.Field(kBoxIndex).ReinterpretCast<int32_t>(), ramp_, static_cast<int32_t>(first), count);
      boxReader_.Unpack(records_.Given(), kPitch);
      records_.Send(GlobalAt<int32_t>(records)[(batch * tiling_.boxCount + first) * kNmsFields], count);
    }
  }

 private:
  const NmsPackTiling& tiling_;
  Records records_;
  LocalTensor<int32_t> ramp_;
  Reader boxReader_;
  Reader labelReader_;
};

}  // namespace geomops::kernel
