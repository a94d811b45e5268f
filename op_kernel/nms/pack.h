// NMS: turns the caller's boxes and labels into records, so that no later launch knows of formats, types or strides.
#pragma once

#include "op_common/rotated_format.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/suppress/records.h"
#include "op_kernel/lib/suppress/upright_fields.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsPacker {
  using Records = RecordWriter<kNmsPackBoxes>;
  using Reader = PlaneReader<kSolidColumns, kNmsPackBoxes * kBlockBytes>;
  static constexpr uint32_t kPitch = Records::kPitch;
  using Columns = PlaneSet<float, kSolidColumns, kPitch>;
  static_assert(Records::kBytes + Columns::kBytes + kPitch * kFloatBytes + 2 * Reader::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NmsPacker(TPipe& pipe, const NmsPackTiling& tiling)
      : tiling_(tiling),
        records_(pipe),
        columns_(pipe),
        upright_(tiling.format, records_.Field(0), columns_.All()),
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
      boxReader_.Unpack(upright_.Columns(), kPitch);
      MakeFields(count);
      records_.Send(GlobalAt<int32_t>(records)[(batch * tiling_.boxCount + first) * kRecordWords], count);
    }
  }

 private:
  // A rotated box's record holds its five columns as seen from above.
  GEOMOPS_DEVICE void MakeFields(uint32_t count) const {
    if (tiling_.format != BoxFormat::kRotated) return upright_.Make(count);
    PipeBarrier<PIPE_V>();
    for (uint32_t flat = 0; flat < kFlatColumns; ++flat) {
      CopyBlocks(records_.Field(flat), columns_[ColumnFromAbove(flat, tiling_.columns)], RoundUp(count, kBlockFloats));
    }
  }

  const NmsPackTiling& tiling_;
  Records records_;
  Columns columns_;
  UprightFields<kPitch> upright_;
  LocalTensor<int32_t> ramp_;
  Reader boxReader_;
  Reader labelReader_;
};

}  // namespace geomops::kernel
