// The int32 counts that one NMS launch leaves in global memory for the next.
#pragma once

#include "op_kernel/common/copy.h"

namespace geomops::kernel {

GEOMOPS_DEVICE uint32_t ReadCount(GM_ADDR counts, int64_t index) {
  return static_cast<uint32_t>(GlobalAt<int32_t>(counts).GetValue(index));
}

// Reads many counts in order, with one copy for each piece of them.
class CountScanner {
  static constexpr uint32_t kPiece = 256;

 public:
  static constexpr uint32_t kBytes = kPiece * sizeof(int32_t);

  GEOMOPS_DEVICE explicit CountScanner(TPipe& pipe) : piece_(Allocate<int32_t>(pipe, kPiece)) {}

  GEOMOPS_DEVICE void Start(GM_ADDR counts, int64_t first, uint32_t length) {
    counts_ = GlobalAt<int32_t>(counts)[first];
    length_ = length;
    next_ = 0;
  }

  GEOMOPS_DEVICE uint32_t Next() {
    if (next_ % kPiece == 0) {
      Sync<HardEvent::S_MTE2>();
      CopyIn(piece_, counts_[next_], Min(length_ - next_, kPiece));
      Sync<HardEvent::MTE2_S>();
    }
    return static_cast<uint32_t>(piece_.GetValue(next_++ % kPiece));
  }

 private:
  LocalTensor<int32_t> piece_;
  GlobalTensor<int32_t> counts_;
  uint32_t length_ = 0;
  uint32_t next_ = 0;
};

// Writes with a copy: scalar stores of two cores to one cache line would lose one of them.
class CountWriter {
 public:
  static constexpr uint32_t kBytes = kBlockBytes;

  GEOMOPS_DEVICE explicit CountWriter(TPipe& pipe) : outbox_(pipe, kBytes) {}

  GEOMOPS_DEVICE void Write(GM_ADDR counts, int64_t index, uint32_t count) {
    const LocalTensor<int32_t> word = outbox_.Acquire<int32_t>();
    Duplicate(word, static_cast<int32_t>(count), 1);
    outbox_.Send(word, GlobalAt<int32_t>(counts)[index], 1);
  }

 private:
  Outbox outbox_;
};

}  // namespace geomops::kernel
