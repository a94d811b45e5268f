// NMS: writes the kept boxes of all lists as consecutive rows, then the padding and the number of rows.
#pragma once

#include "op_kernel/lib/suppress/field_writer.h"
#include "op_kernel/lib/suppress/list.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

class NmsEmitter {
  static constexpr uint32_t kRecordsBytes = kEmitRows * kRecordBytes;
  static_assert(2 * kRecordsBytes + FieldWriter::kBytes + CountScanner::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NmsEmitter(TPipe& pipe, const NmsEmitTiling& tiling)
      : tiling_(tiling),
        columnsPerStore_(IsDense(tiling) ? tiling.columns : 1),
        stride_(IsDense(tiling) ? 1 : tiling.selected.rowStride),
        writer_(pipe),
        table_(pipe),
        items_(pipe, kRecordsBytes),
        records_(Allocate<int32_t>(pipe, kEmitRows * kRecordWords)) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace, GM_ADDR selected, GM_ADDR count) {
    int64_t rows = 0;  // of the lists before this one
    uint32_t keptCount = 0;
    bool padding = false;  // which is like one more list
    table_.Open(workspace + tiling_.table, tiling_.lists, tiling_.countColumn);
    // `turn` is this core's next tile, counted from the start of the list.
    for (int64_t turn = GetBlockIdx() * kEmitRows;; turn += GetBlockNum() * kEmitRows) {
      while (!padding && turn >= keptCount) {
        turn -= RoundUp(keptCount, kEmitRows);
        rows += keptCount;
        padding = !table_.Next();
        keptCount = padding ? 0 : Min(table_.Count(tiling_.countColumn), tiling_.limit);
      }
      const int64_t left = (padding ? tiling_.paddedRows - rows : keptCount) - turn;
      if (left <= 0) break;
      const uint32_t tileRows = NextPiece(left, kEmitRows);
      if (padding) {
        Duplicate(records_, -1, static_cast<int32_t>(tileRows * kRecordWords));
      } else {
        Load(ItemAt(workspace, tiling_.kept, table_.Row(), turn), table_.Row(), tileRows);
      }
      Store(AddressOf(selected, tiling_.selected, rows + turn), tileRows);
    }
    if (tiling_.counted && GetBlockIdx() == GetBlockNum() - 1) {
      writer_.StoreCopies(static_cast<int32_t>(rows), 1, count, 1, tiling_.countType);
    }
  }

 private:
  GEOMOPS_DEVICE static bool IsDense(const NmsEmitTiling& tiling) {
    return tiling.selected.rowStride == tiling.columns && tiling.selected.columnStride == 1;
  }

  // With its labels replaced by batch and class, a record ends with its row. A block of copies of an index will do too.
  GEOMOPS_DEVICE void Load(const GlobalTensor<int32_t>& kept, uint32_t list, uint32_t rows) {
    items_.Fetch(kept, rows * tiling_.kept.words);
    const LocalTensor<int32_t> items = items_.Take<int32_t>();
    if (tiling_.kept.words == kRecordWords) {
      CopyBlocks(records_, items, rows * kRecordWords);
    } else {
      SpreadOverBlocks(records_, items, rows);
    }
    items_.Release(items);
    if (tiling_.columns == 1) return;
    PipeBarrier<PIPE_V>();
    Overwrite(records_, rows, (1U << kLabelLow) | (1U << kLabelHigh), list / tiling_.classes);
    PipeBarrier<PIPE_V>();
    Overwrite(records_, rows, 1U << kLabelHigh, list % tiling_.classes);
  }

  GEOMOPS_DEVICE void Store(GM_ADDR to, uint32_t rows) {
    for (uint32_t column = 0; column < tiling_.columns; column += columnsPerStore_) {
      const uint32_t field = kRecordWords - tiling_.columns + column;
      writer_.Store(writer_.Fields(records_, rows, field, columnsPerStore_), rows * columnsPerStore_,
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
  LocalTensor<int32_t> records_;
};

GEOMOPS_DEVICE void EmitKept(GM_ADDR workspace, GM_ADDR selected, GM_ADDR count, const NmsEmitTiling& tiling) {
  TPipe pipe;
  NmsEmitter(pipe, tiling).Process(workspace, selected, count);
}

}  // namespace geomops::kernel
