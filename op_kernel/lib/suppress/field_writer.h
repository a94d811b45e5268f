// Stores fields of records, or other 32-bit values, to an output of 32-bit elements or of int64.
#pragma once

#include "op_kernel/arch/integers.h"
#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/lib/suppress/tiling.h"

namespace geomops::kernel {

constexpr uint64_t kEveryRecord = 0x0101010101010101;  // a bit for the first word of each

// Each store is one run, whose elements are `stride` apart. It takes up to four values from each of kEmitRows rows.
class FieldWriter {
  static constexpr uint32_t kTileValues = 4 * kEmitRows;
  static constexpr uint32_t kPickWords = kEmitRows * kRecordWords / 32;
  using Writer = TileWriter<kTileValues * sizeof(int64_t)>;

 public:
  static constexpr uint32_t kBytes = (kTileValues + kPickWords) * kFloatBytes + Writer::kBytes + Int64Widener::kBytes;

  GEOMOPS_DEVICE explicit FieldWriter(TPipe& pipe)
      : values_(Allocate<int32_t>(pipe, kTileValues)),
        picks_(Allocate<uint32_t>(pipe, kPickWords)),
        widener_(pipe),
        writer_(pipe) {}

  // So many neighbouring `fields` of each record.
  GEOMOPS_DEVICE LocalTensor<int32_t> Fields(const LocalTensor<int32_t>& records, uint32_t rows, uint32_t firstField,
                                             uint32_t fields) const {
    Duplicate(picks_, static_cast<uint32_t>(kEveryRecord * (FirstLanes(fields) << firstField)), kPickWords);
    PipeBarrier<PIPE_V>();
    Compact(values_, records, picks_.ReinterpretCast<uint8_t>(), rows * kRecordWords);
    return values_;
  }

  GEOMOPS_DEVICE void StoreCopies(int32_t value, uint32_t count, GM_ADDR to, int64_t stride, ElementType type) {
    PipeBarrier<PIPE_V>();
    Duplicate(values_, value, static_cast<int32_t>(count));
    Store(values_, count, to, stride, type);
  }

  GEOMOPS_DEVICE void Store(const LocalTensor<int32_t>& values, uint32_t count, GM_ADDR to, int64_t stride,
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

 private:
  LocalTensor<int32_t> values_;
  LocalTensor<uint32_t> picks_;
  Int64Widener widener_;
  Writer writer_;
};

}  // namespace geomops::kernel
