// Multiclass NMS: writes each image's kept records to the outputs, then the padding, and their count.
#pragma once

#include "op_kernel/lib/suppress/field_writer.h"
#include "op_kernel/lib/suppress/list.h"
#include "op_kernel/multiclass_nms/tiling.h"

namespace geomops::kernel {

class DetectionEmitter {
  static constexpr uint32_t kRecordsBytes = kEmitRows * kRecordBytes + kRepeatBytes;
  static constexpr uint32_t kColumns = 4;
  static_assert(kRecordsBytes + FieldWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE DetectionEmitter(TPipe& pipe, const MulticlassEmitTiling& tiling)
      : tiling_(tiling), writer_(pipe), records_(pipe, kRecordsBytes) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace, GM_ADDR boxes, GM_ADDR scores, GM_ADDR labels, GM_ADDR indices,
                              GM_ADDR counts) {
    const uint32_t tiles = Max(CeilDiv(tiling_.rows, kEmitRows), 1U);  // of an image
    for (int64_t tile = GetBlockIdx(); tile < int64_t{tiling_.images} * tiles; tile += GetBlockNum()) {
      const int64_t image = tile / tiles;
      const uint32_t first = static_cast<uint32_t>(tile % tiles) * kEmitRows;
      const uint32_t rows = Min(tiling_.rows - first, kEmitRows);
      const uint32_t count = tiling_.table < 0 ? 0 : ReadCount(workspace + tiling_.table, image, kListKept);
      if (first == 0) {
        writer_.StoreCopies(static_cast<int32_t>(count), 1, AddressOf(counts, tiling_.counts, image), 1,
                            tiling_.counts.type);
      }
      if (rows == 0) continue;

      const LocalTensor<int32_t> records =
          Load(ItemAt(workspace, tiling_.kept, image, first), Min(Max(count, first) - first, rows), rows);
      StoreBoxes(records, rows, AddressOf(boxes + image * tiling_.imageStride * kFloatBytes, tiling_.boxes, first));
      StoreField(records, rows, kRecordScore, AddressOf(scores, tiling_.scores, image, first), tiling_.scores);
      StoreField(records, rows, kLabelLow, AddressOf(labels, tiling_.labels, image, first), tiling_.labels);
      StoreField(records, rows, kBoxIndex, AddressOf(indices, tiling_.indices, image, first), tiling_.indices);
      records_.Release(records);
    }
  }

 private:
  // Records of padding follow the kept ones.
  GEOMOPS_DEVICE LocalTensor<int32_t> Load(const GlobalTensor<int32_t>& from, uint32_t kept, uint32_t rows) {
    const LocalTensor<int32_t> records = records_.Acquire<int32_t>();
    if (kept > 0) CopyIn(records, from, kept * kRecordWords);
    records_.Post(records);
    records_.Take<int32_t>();
    if (kept < rows) {
      constexpr uint64_t kIntegers = kEveryRecord * (1U << kLabelLow | 1U << kBoxIndex);
      FillLanes(records[kept * kRecordWords], -1, kIntegers, CeilDiv(rows - kept, kRepeatBlocks));
      PipeBarrier<PIPE_V>();
      FillLanes(records[kept * kRecordWords], 0, ~kIntegers, CeilDiv(rows - kept, kRepeatBlocks));
    }
    return records;
  }

  // Dense rows go out in one run, others column by column.
  GEOMOPS_DEVICE void StoreBoxes(const LocalTensor<int32_t>& records, uint32_t rows, GM_ADDR to) {
    const Layout& layout = tiling_.boxes;
    const uint32_t together = layout.rowStride == kColumns && layout.columnStride == 1 ? kColumns : 1;
    for (uint32_t column = 0; column < kColumns; column += together) {
      writer_.Store(writer_.Fields(records, rows, column, together), rows * together, AddressOf(to, layout, 0, column),
                    layout.rowStride / together, layout.type);
    }
  }

  GEOMOPS_DEVICE void StoreField(const LocalTensor<int32_t>& records, uint32_t rows, RecordField field, GM_ADDR to,
                                 const Layout& layout) {
    writer_.Store(writer_.Fields(records, rows, field, 1), rows, to, layout.columnStride, layout.type);
  }

  const MulticlassEmitTiling& tiling_;
  FieldWriter writer_;
  Inbox records_;
};

}  // namespace geomops::kernel
