// Tables of counts that one launch leaves in global memory for the next. A row is a block, so that no two cores write
// the same one, and holds up to three counts.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

constexpr uint32_t kCountRowWords = kBlockBytes / sizeof(int32_t);

// For a few counts. Each line of the scalar unit's cache takes as long as a copy.
GEOMOPS_DEVICE uint32_t ReadCount(GM_ADDR table, int64_t row, uint32_t column = 0) {
  return static_cast<uint32_t>(GlobalAt<int32_t>(table).GetValue(row * kCountRowWords + column));
}

// For many counts. Visits the rows whose count in one column is above a bound, in order. The vector pipe finds them.
class CountScanner {
  static constexpr uint32_t kPieceRows = 128;
  static constexpr uint32_t kWordRows = 64;
  static constexpr uint32_t kNoPiece = ~0U;

 public:
  static constexpr uint32_t kBytes = kPieceRows * (kBlockBytes + 2 * kFloatBytes) + kBlockBytes;

  GEOMOPS_DEVICE explicit CountScanner(TPipe& pipe)
      : piece_(Allocate<int32_t>(pipe, kPieceRows * kCountRowWords)),
        offsets_(Allocate<uint32_t>(pipe, kPieceRows)),
        excess_(Allocate<int32_t>(pipe, kPieceRows)),
        above_(Allocate<uint8_t>(pipe, kBlockBytes)) {
    FillOffsets(offsets_, kBlockBytes, kPieceRows);
  }

  GEOMOPS_DEVICE void Open(GM_ADDR table, uint32_t rows, uint32_t column = 0, uint32_t bound = 0) {
    table_ = GlobalAt<int32_t>(table);
    rows_ = rows;
    column_ = column;
    bound_ = bound;
    loaded_ = kNoPiece;
    Rewind();
  }

  GEOMOPS_DEVICE void Rewind() {
    unscanned_ = 0;
    unvisited_ = 0;
  }

  // False after the last row.
  GEOMOPS_DEVICE bool Next() {
    for (; unvisited_ == 0; unscanned_ += kWordRows) {
      if (unscanned_ >= rows_) return false;
      if (unscanned_ / kPieceRows != loaded_) Load(unscanned_ / kPieceRows);
      unvisited_ = above_.ReinterpretCast<uint64_t>().GetValue(unscanned_ % kPieceRows / kWordRows);
    }
    row_ = unscanned_ - kWordRows + TakeLowestBit(unvisited_);
    return true;
  }

  GEOMOPS_DEVICE uint32_t Row() const { return row_; }

  GEOMOPS_DEVICE uint32_t Count(uint32_t column = 0) const {
    return static_cast<uint32_t>(piece_.GetValue(row_ % kPieceRows * kCountRowWords + column));
  }

 private:
  GEOMOPS_DEVICE void Load(uint32_t piece) {
    loaded_ = piece;
    const uint32_t rows = Min(rows_ - piece * kPieceRows, kPieceRows);
    Sync<HardEvent::S_MTE2>();
    CopyIn(piece_, table_[int64_t{piece} * kPieceRows * kCountRowWords], rows * kCountRowWords);
    Sync<HardEvent::MTE2_V>();
    Duplicate(excess_, 0, kPieceRows);
    PipeBarrier<PIPE_V>();
    Gather(excess_, piece_, offsets_, column_ * kFloatBytes, rows);
    PipeBarrier<PIPE_V>();
    Adds(excess_, excess_, -static_cast<int32_t>(bound_), kPieceRows);
    PipeBarrier<PIPE_V>();
    IntegersToFloats(excess_.ReinterpretCast<float>(), excess_, kPieceRows);
    PipeBarrier<PIPE_V>();
    CompareScalar(above_, excess_.ReinterpretCast<float>(), 0.0F, CMPMODE::GT, kPieceRows);
    Sync<HardEvent::V_S>();
  }

  LocalTensor<int32_t> piece_;
  LocalTensor<uint32_t> offsets_;
  LocalTensor<int32_t> excess_;
  LocalTensor<uint8_t> above_;
  GlobalTensor<int32_t> table_;
  uint32_t rows_ = 0;
  uint32_t column_ = 0;
  uint32_t bound_ = 0;
  uint32_t loaded_ = kNoPiece;
  uint32_t unscanned_ = 0;  // the first row whose bit has not been read
  uint64_t unvisited_ = 0;  // of the 64 rows before that
  uint32_t row_ = 0;
};

// Writes with a copy: scalar stores of two cores to one cache line would lose one of them.
class CountWriter {
 public:
  static constexpr uint32_t kBytes = kBlockBytes;

  GEOMOPS_DEVICE explicit CountWriter(TPipe& pipe) : outbox_(pipe, kBytes) {}

  GEOMOPS_DEVICE void Write(GM_ADDR table, int64_t row, uint32_t first, uint32_t second = 0, uint32_t third = 0) {
    const LocalTensor<int32_t> counts = outbox_.Acquire<int32_t>();
    FillLanes(counts, static_cast<int32_t>(first), 0x01, /*repeats=*/1);
    PipeBarrier<PIPE_V>();
    FillLanes(counts, static_cast<int32_t>(second), 0x02, /*repeats=*/1);
    PipeBarrier<PIPE_V>();
    FillLanes(counts, static_cast<int32_t>(third), 0xFC, /*repeats=*/1);
    outbox_.Send(counts, GlobalAt<int32_t>(table)[row * kCountRowWords], kCountRowWords);
  }

 private:
  Outbox outbox_;
};

}  // namespace geomops::kernel
