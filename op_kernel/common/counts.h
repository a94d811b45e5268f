// Tables of counts that one launch leaves in global memory for the next. A row is a block, so that no two cores write
// the same one, and holds up to three counts.
#pragma once

#include "op_kernel/common/copy.h"
#include "op_kernel/common/vector.h"

namespace geomops::kernel {

constexpr uint32_t kCountRowWords = kBlockBytes / sizeof(int32_t);

// For a few counts. Each line of the scalar unit's cache takes as long as a copy.
GEOMOPS_DEVICE uint32_t ReadCount(GM_ADDR table, int64_t row, uint32_t column = 0) {
  return static_cast<uint32_t>(GlobalAt<int32_t>(table).GetValue(row * kCountRowWords + column));
}

// Writes with a copy: scalar stores of two cores to one cache line would lose one of them.
class CountWriter {
 public:
  static constexpr uint32_t kBytes = kBlockBytes;

  GEOMOPS_DEVICE explicit CountWriter(TPipe& pipe) : outbox_(pipe, kBytes) {}

  GEOMOPS_DEVICE void Write(GM_ADDR table, int64_t row, uint32_t first, uint32_t second = 0, uint32_t third = 0) {
    const LocalTensor<int32_t> counts = outbox_.Acquire<int32_t>();
    FillLanes(counts, static_cast<int32_t>(first), 0x01, /*repeats=*/1);
    FillLanes(counts, static_cast<int32_t>(second), 0x02, /*repeats=*/1);
    FillLanes(counts, static_cast<int32_t>(third), 0xFC, /*repeats=*/1);
    outbox_.Send(counts, GlobalAt<int32_t>(table)[row * kCountRowWords], kCountRowWords);
  }

 private:
  Outbox outbox_;
};

}  // namespace geomops::kernel
