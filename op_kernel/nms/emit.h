// NMS: writes the kept boxes of all lists as consecutive rows, then the padding and the number of rows.
#pragma once

#include "op_kernel/lib/suppress/field_writer.h"
#include "op_kernel/lib/suppress/list.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsEmitter {
  static constexpr uint32_t kRecordsBytes = kEmitRows * kRecordBytes;
  static_assert(kRecordsBytes + FieldWriter::kBytes + CountScanner::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NmsEmitter(TPipe& pipe, const NmsEmitTiling& tiling)
      : tiling_(tiling),
        columnsPerStore_(IsDense(tiling) ? tiling.columns : 1),
        stride_(IsDense(tiling) ? 1 : tiling.selected.rowStride),
        writer_(pipe),
        table_(pipe),
        items_(pipe, kRecordsBytes) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace, GM_ADDR selected, GM_ADDR count) {
    const int64_t step = GetBlockNum() * kEmitRows;
    int64_t turn = GetBlockIdx() * kEmitRows;  // this core's next tile, counted from the start of the list
    int64_t rows = 0;
    table_.Open(workspace + tiling_.table, tiling_.lists, tiling_.countColumn);
    while (table_.Next()) {
      const uint32_t list = table_.Row();
      const uint32_t keptCount = Min(table_.Count(tiling_.countColumn), tiling_.limit);
      for (; turn < keptCount; turn += step) {
        EmitRows(ItemAt(workspace, tiling_.kept, list, turn), list, AddressOf(selected, tiling_.selected, rows + turn),
                 NextPiece(keptCount - turn, kEmitRows));
      }
      turn -= RoundUp(keptCount, kEmitRows);
      rows += keptCount;
    }

    for (int64_t row = rows + turn; row < tiling_.paddedRows; row += step) {
      const uint32_t tileRows = NextPiece(tiling_.paddedRows - row, kEmitRows);
      for (uint32_t column = 0; column < tiling_.columns; column += columnsPerStore_) {
        writer_.StoreCopies(-1, tileRows * columnsPerStore_, AddressOf(selected, tiling_.selected, row, column),
                            stride_, tiling_.selected.type);
      }
    }
    if (tiling_.counted && GetBlockIdx() == GetBlockNum() - 1) {
      writer_.StoreCopies(static_cast<int32_t>(rows), 1, count, 1, tiling_.countType);
    }
  }

 private:
  GEOMOPS_DEVICE static bool IsDense(const NmsEmitTiling& tiling) {
    return tiling.selected.rowStride == tiling.columns && tiling.selected.columnStride == 1;
  }

  GEOMOPS_DEVICE void EmitRows(const GlobalTensor<int32_t>& kept, uint32_t list, GM_ADDR to, uint32_t rows) {
    items_.Fetch(kept, rows * tiling_.kept.words);
    const LocalTensor<int32_t> items = items_.Take<int32_t>();
    if (tiling_.kept.words == kRecordWords) {
      EmitRecords(items, list, to, rows);
    } else {
      writer_.Store(items, rows, to, stride_, tiling_.selected.type);
    }
    items_.Release(items);
  }

  // With its labels replaced by batch and class, a record ends with its row.
  GEOMOPS_DEVICE void EmitRecords(const LocalTensor<int32_t>& records, uint32_t list, GM_ADDR to, uint32_t rows) {
    Overwrite(records, rows, (1U << kLabelLow) | (1U << kLabelHigh), list / tiling_.classes);
    PipeBarrier<PIPE_V>();
    Overwrite(records, rows, 1U << kLabelHigh, list % tiling_.classes);

    for (uint32_t column = 0; column < tiling_.columns; column += columnsPerStore_) {
      writer_.StoreFields(records, rows, kRecordWords - tiling_.columns + column, columnsPerStore_,
                          AddressOf(to, tiling_.selected, 0, column), stride_, tiling_.selected.type);
    }
  }

  GEOMOPS_DEVICE static void Overwrite(const LocalTensor<int32_t>& records, uint32_t rows, uint32_t fields,
                                       uint32_t value) {
    FillLanes(records, static_cast<int32_t>(value), kEveryRecord * fields, CeilDiv(rows, kRepeatBlocks));
  }

  const NmsEmitTiling& tiling_;
  uint32_t columnsPerStore_;  // dense rows go out in one run, others column by column
  int64_t stride_;
  FieldWriter writer_;
  CountScanner table_;
  Inbox items_;
};

}  // namespace geomops::kernel
