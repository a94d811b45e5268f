// Reads rows of a narrow strided matrix (boxes, points, scores, labels) into one contiguous plane per column.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

// Fetch starts the copy and Unpack finishes it, so the next rows can travel while the last ones are worked on.
// Any number of rows may be asked for. Those that do not fit in `kStagingBytes` are copied during Unpack: a dense
// matrix needs 4 bytes for each element, a view such as dets[:, :4] its row pitch (32 bytes at most) for each row.
//
// Planes hold 32-bit elements: float16 and bfloat16 are widened, and an int64 vector gives two planes, low words first.
template <uint32_t kMaxColumns, uint32_t kStagingBytes>
class PlaneReader {
  static constexpr uint32_t kRowQuantum = 16;            // keeps every piece on a block, in 16-bit elements too
  static constexpr uint32_t kSlackBytes = kRepeatBytes;  // for the last row of each segment
  static constexpr uint32_t kGatherRows = 256;
  static_assert(kMaxColumns * kBlockBytes <= kSlackBytes, "at most 8 columns");
  static_assert(kStagingBytes >= kRowQuantum * kMaxColumns * (kBlockBytes + 2) && kStagingBytes % kBlockBytes == 0);
  static_assert(kStagingBytes / kBlockBytes <= kMaxCopyRows);

 public:
  static constexpr uint32_t kBytes = kStagingBytes + kSlackBytes + kGatherRows * sizeof(uint32_t);

  GEOMOPS_DEVICE PlaneReader(TPipe& pipe, const Layout& layout, uint32_t columns = kMaxColumns) : columns_(columns) {
    ASSERT(columns <= kMaxColumns);
    pipe.InitBuffer(staging_, 1, kStagingBytes + kSlackBytes);
    rowOffsets_ = Allocate<uint32_t>(pipe, kGatherRows);
    Describe(layout);
  }

  // For another matrix with as many columns. The scalar pipe must have waited for the last Unpack.
  GEOMOPS_DEVICE void Describe(const Layout& layout) {
    type_ = layout.type;
    elementBytes_ = BytesOf(type_);
    rowStrideBytes_ = layout.rowStride * elementBytes_;
    columnStrideBytes_ = layout.columnStride * elementBytes_;
    if (type_ == ElementType::kInt64) {
      columns_ = 2;
      columnStrideBytes_ = elementBytes_ = sizeof(int32_t);
    }

    // Columns that lie within a block of each other travel together; others each in a segment of their own.
    const int64_t wholeRowBytes = (columns_ - 1) * columnStrideBytes_ + elementBytes_;
    const bool together = wholeRowBytes <= kBlockBytes;
    segments_ = together ? 1 : columns_;
    rowBytes_ = together ? static_cast<uint32_t>(wholeRowBytes) : elementBytes_;
    pitch_ = NextPiece(rowStrideBytes_, kBlockBytes);

    // 16-bit elements that must be gathered wait behind the segments to be widened.
    dense_ = pitch_ == elementBytes_ && segments_ == columns_;
    const uint32_t waitingBytes = elementBytes_ == 2 && !dense_ ? columns_ * elementBytes_ : 0;
    const uint32_t bytesPerRow = segments_ * Max(pitch_, elementBytes_) + waitingBytes;
    capacity_ = kStagingBytes / bytesPerRow / kRowQuantum * kRowQuantum;
    segmentBytes_ = capacity_ * pitch_ + kBlockBytes;
    stagedColumnBytes_ = together && columns_ > 1 ? static_cast<uint32_t>(columnStrideBytes_) : segmentBytes_;
    if (!dense_) FillOffsets(rowOffsets_, pitch_, kGatherRows);
  }

  // Starts to copy `count` rows, at least one. Unpack must come before the next Fetch.
  GEOMOPS_DEVICE void Fetch(GM_ADDR firstRow, uint32_t count) {
    firstRow_ = firstRow;
    count_ = count;
    FetchPiece(0);
  }

  // Writes column c of the fetched rows to planes[c * planePitch], on the vector pipe.
  // The caller orders that against its own use of the planes, before and after.
  template <typename T>
  GEOMOPS_DEVICE void Unpack(const LocalTensor<T>& planes, uint32_t planePitch) {
    static_assert(sizeof(T) == kFloatBytes);
    for (uint32_t done = 0; done < count_; done += capacity_) {
      if (done > 0) FetchPiece(done);
      LocalTensor<uint8_t> staged = staging_.template DeQue<uint8_t>();
      const uint32_t rows = Min(count_ - done, capacity_);
      if (elementBytes_ == kFloatBytes) {
        UnpackWords(planes[done].template ReinterpretCast<int32_t>(), planePitch, staged, rows);
      } else {
        UnpackHalves(planes[done].template ReinterpretCast<float>(), planePitch, staged, rows);
      }
      staging_.FreeTensor(staged);
    }
  }

  template <typename T>
  GEOMOPS_DEVICE void Read(const LocalTensor<T>& planes, uint32_t planePitch, GM_ADDR firstRow, uint32_t count) {
    Fetch(firstRow, count);
    Unpack(planes, planePitch);
  }

 private:
  GEOMOPS_DEVICE void FetchPiece(uint32_t done) {
    const uint32_t rows = Min(count_ - done, capacity_);
    const LocalTensor<uint8_t> staged = staging_.template AllocTensor<uint8_t>();
    for (uint32_t segment = 0; segment < segments_; ++segment) {
      const LocalTensor<uint8_t> to = staged[segment * segmentBytes_];
      GM_ADDR from = firstRow_ + done * rowStrideBytes_ + segment * columnStrideBytes_;
      if (rowStrideBytes_ <= kBlockBytes) {  // one long copy, gaps and all, beats many short ones
        LoadRun(to, from, (rows - 1) * pitch_ + rowBytes_);
      } else {
        LoadRows(to, from, rowStrideBytes_, rows, rowBytes_);
      }
    }
    staging_.EnQue(staged);
  }

  GEOMOPS_DEVICE void UnpackWords(const LocalTensor<int32_t>& planes, uint32_t planePitch,
                                  const LocalTensor<uint8_t>& staged, uint32_t rows) const {
    for (uint32_t column = 0; column < columns_; ++column) {
      if (dense_) {
        const LocalTensor<int32_t> words = staged[column * segmentBytes_].ReinterpretCast<int32_t>();
        Adds(planes[column * planePitch], words, 0, static_cast<int32_t>(rows));
      } else {
        GatherColumn(planes[column * planePitch], staged, column, rows);
      }
    }
  }

  GEOMOPS_DEVICE void UnpackHalves(const LocalTensor<float>& planes, uint32_t planePitch,
                                   const LocalTensor<uint8_t>& staged, uint32_t rows) const {
    const LocalTensor<half> halves = staged[dense_ ? 0 : segments_ * segmentBytes_].ReinterpretCast<half>();
    const uint32_t halfPitch = dense_ ? segmentBytes_ / elementBytes_ : capacity_;
    if (!dense_) {
      for (uint32_t column = 0; column < columns_; ++column)
        GatherColumn(halves[column * halfPitch], staged, column, rows);
      PipeBarrier<PIPE_V>();
    }
    for (uint32_t column = 0; column < columns_; ++column) {
      WidenHalves(planes[column * planePitch], halves[column * halfPitch], type_, rows);
    }
  }

  template <typename T>
  GEOMOPS_DEVICE void GatherColumn(const LocalTensor<T>& plane, const LocalTensor<uint8_t>& staged, uint32_t column,
                                   uint32_t rows) const {
    for (uint32_t row = 0; row < rows; row += kGatherRows) {
      const uint32_t start = column * stagedColumnBytes_ + row * pitch_;
      Gather(plane[row], staged.ReinterpretCast<T>(), rowOffsets_, start, Min(rows - row, kGatherRows));
    }
  }

  // The matrix in global memory.
  ElementType type_;
  uint32_t columns_;
  uint32_t elementBytes_;
  int64_t rowStrideBytes_;
  int64_t columnStrideBytes_;

  // Its image in the staging buffer: `segments_` times up to `capacity_` rows of `rowBytes_`, `pitch_` bytes apart.
  uint32_t segments_;
  uint32_t segmentBytes_;
  uint32_t capacity_;
  uint32_t rowBytes_;
  uint32_t pitch_;
  uint32_t stagedColumnBytes_;  // from one column to the next
  bool dense_;                  // each segment is a plane already
  TQue<TPosition::VECIN, 1> staging_;
  LocalTensor<uint32_t> rowOffsets_;

  // The rows being fetched.
  GM_ADDR firstRow_ = nullptr;
  uint32_t count_ = 0;
};

}  // namespace geomops::kernel
