// NMS: writes the kept boxes of all lists as consecutive rows, then the padding and the number of rows.
#pragma once

#include "op_kernel/arch/integers.h"
#include "op_kernel/common/tile_writer.h"
#include "op_kernel/nms/list.h"

namespace geomops::kernel {

class NmsEmitter {
  static constexpr uint32_t kMaxColumns = 3;
  static constexpr uint32_t kTileValues = kNmsEmitRows * kMaxColumns;
  static constexpr uint32_t kRecordsBytes = kNmsEmitRows * kNmsRecordBytes;
  static constexpr uint32_t kPickWords = kNmsEmitRows * kNmsFields / 32;
  static constexpr uint64_t kEveryRecord = 0x0101010101010101;  // a bit for the first word of each
  using Writer = TileWriter<kTileValues * sizeof(int64_t)>;
  static_assert(kRecordsBytes + (kTileValues + kPickWords) * kFloatBytes + Writer::kBytes + Int64Widener::kBytes +
                    CountScanner::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsEmitter(TPipe& pipe, const NmsEmitTiling& tiling)
      : tiling_(tiling),
        columnsPerStore_(IsDense(tiling) ? tiling.columns : 1),
        values_(Allocate<int32_t>(pipe, kTileValues)),
        picks_(Allocate<uint32_t>(pipe, kPickWords)),
        widener_(pipe),
        writer_(pipe),
        table_(pipe),
        items_(pipe, kRecordsBytes) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace, GM_ADDR selected, GM_ADDR count) {
    const int64_t step = GetBlockNum() * kNmsEmitRows;
    int64_t turn = GetBlockIdx() * kNmsEmitRows;  // this core's next tile, counted from the start of the list
    int64_t rows = 0;
    table_.Open(workspace + tiling_.table, tiling_.lists, tiling_.countColumn);
    while (table_.Next()) {
      const uint32_t list = table_.Row();
      const uint32_t keptCount = Min(table_.Count(tiling_.countColumn), tiling_.limit);
      for (; turn < keptCount; turn += step) {
        EmitRows(ItemAt(workspace, tiling_.kept, list, turn), list, AddressOf(selected, tiling_.selected, rows + turn),
                 NextPiece(keptCount - turn, kNmsEmitRows));
      }
      turn -= RoundUp(keptCount, kNmsEmitRows);
      rows += keptCount;
    }

    for (int64_t row = rows + turn; row < tiling_.paddedRows; row += step) {
      const uint32_t tileRows = NextPiece(tiling_.paddedRows - row, kNmsEmitRows);
      for (uint32_t column = 0; column < tiling_.columns; column += columnsPerStore_) {
        Fill(-1, tileRows * columnsPerStore_);
        StoreColumns(values_, AddressOf(selected, tiling_.selected, row, column), tileRows);
      }
    }
    if (tiling_.counted && GetBlockIdx() == GetBlockNum() - 1) {
      Fill(static_cast<int32_t>(rows), 1);
      Store(values_, count, 1, 1, tiling_.countType);
    }
  }

 private:
  GEOMOPS_DEVICE static bool IsDense(const NmsEmitTiling& tiling) {
    return tiling.selected.rowStride == tiling.columns && tiling.selected.columnStride == 1;
  }

  GEOMOPS_DEVICE void EmitRows(const GlobalTensor<int32_t>& kept, uint32_t list, GM_ADDR to, uint32_t rows) {
    items_.Fetch(kept, rows * tiling_.kept.words);
    const LocalTensor<int32_t> items = items_.Take<int32_t>();
    if (tiling_.kept.words == kNmsFields) {
      EmitRecords(items, list, to, rows);
    } else {
      StoreColumns(items, to, rows);
    }
    items_.Release(items);
  }

  // With its labels replaced by batch and class, a record ends with its row.
  GEOMOPS_DEVICE void EmitRecords(const LocalTensor<int32_t>& records, uint32_t list, GM_ADDR to, uint32_t rows) {
    Overwrite(records, rows, (1U << kLabelLow) | (1U << kLabelHigh), list / tiling_.classes);
    PipeBarrier<PIPE_V>();
    Overwrite(records, rows, 1U << kLabelHigh, list % tiling_.classes);

    for (uint32_t column = 0; column < tiling_.columns; column += columnsPerStore_) {
      const uint32_t fields = ((1U << columnsPerStore_) - 1) << (kNmsFields - tiling_.columns + column);
      Duplicate(picks_, static_cast<uint32_t>(kEveryRecord * fields), kPickWords);
      PipeBarrier<PIPE_V>();
      Compact(values_, records, picks_.ReinterpretCast<uint8_t>(), rows * kNmsFields);
      StoreColumns(values_, AddressOf(to, tiling_.selected, 0, column), rows);
    }
  }

  GEOMOPS_DEVICE static void Overwrite(const LocalTensor<int32_t>& records, uint32_t rows, uint32_t fields,
                                       uint32_t value) {
    FillLanes(records, static_cast<int32_t>(value), kEveryRecord * fields, CeilDiv(rows, kRepeatBlocks));
  }

  GEOMOPS_DEVICE void Fill(int32_t value, uint32_t count) {
    PipeBarrier<PIPE_V>();
    Duplicate(values_, value, static_cast<int32_t>(count));
  }

  GEOMOPS_DEVICE void StoreColumns(const LocalTensor<int32_t>& values, GM_ADDR to, uint32_t rows) {
    const int64_t stride = IsDense(tiling_) ? 1 : tiling_.selected.rowStride;
    Store(values, to, rows * columnsPerStore_, stride, tiling_.selected.type);
  }

  GEOMOPS_DEVICE void Store(const LocalTensor<int32_t>& values, GM_ADDR to, uint32_t count, int64_t stride,
                            ElementType type) {
    const LocalTensor<int32_t> tile = writer_.Acquire<int32_t>();
    PipeBarrier<PIPE_V>();
    if (type == ElementType::kInt64) {
      widener_.Widen(tile.ReinterpretCast<int64_t>(), values, count);
    } else {
      Adds(tile, values, 0, static_cast<int32_t>(count));
    }
    writer_.StoreRun(tile, count, to, stride, type);
  }

  const NmsEmitTiling& tiling_;
  uint32_t columnsPerStore_;  // dense rows go out in one run, others column by column
  LocalTensor<int32_t> values_;
  LocalTensor<uint32_t> picks_;
  Int64Widener widener_;
  Writer writer_;
  CountScanner table_;
  Inbox items_;
};

}  // namespace geomops::kernel
