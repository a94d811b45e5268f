// Copies of any length between global memory and the Unified Buffer.
#pragma once

#include "op_kernel/common/core.h"

namespace geomops::kernel {

// The shapes of DataCopyPad. A gap is what lies between the end of one row and the start of the next.
GEOMOPS_DEVICE DataCopyExtParams OneRun(uint32_t bytes) { return DataCopyExtParams(1, bytes, 0, 0, 0); }

// From global memory. Each row lands on a new block.
GEOMOPS_DEVICE DataCopyExtParams RowsIn(uint32_t rows, uint32_t rowBytes, uint32_t globalGapBytes) {
  return DataCopyExtParams(rows, rowBytes, globalGapBytes, 0, 0);
}

// To global memory. Each row starts on a block.
GEOMOPS_DEVICE DataCopyExtParams RowsOut(uint32_t rows, uint32_t rowBytes, uint32_t localPitchBytes,
                                         uint32_t globalGapBytes) {
  return DataCopyExtParams(rows, rowBytes, (localPitchBytes - rowBytes) / kBlockBytes, globalGapBytes, 0);
}

template <typename T>
GEOMOPS_DEVICE void CopyIn(const LocalTensor<T>& to, const GlobalTensor<T>& from, uint32_t count) {
  DataCopyPad(to, from, OneRun(count * sizeof(T)), DataCopyPadExtParams<T>{});
}

// Buffers that the vector pipe fills, on their way to global memory.
class Outbox {
 public:
  GEOMOPS_DEVICE Outbox(TPipe& pipe, uint32_t bytes, uint8_t buffers = 1) { pipe.InitBuffer(queue_, buffers, bytes); }

  template <typename T>
  GEOMOPS_DEVICE LocalTensor<T> Acquire() {
    return queue_.AllocTensor<T>();
  }

  template <typename T>
  GEOMOPS_DEVICE void Send(const LocalTensor<T>& filled, const GlobalTensor<T>& to, uint32_t count) {
    queue_.EnQue(filled);
    LocalTensor<T> ready = queue_.DeQue<T>();
    DataCopyPad(to, ready, OneRun(count * sizeof(T)));
    queue_.FreeTensor(ready);
  }

 private:
  TQue<TPosition::VECOUT, 1> queue_;
};

}  // namespace geomops::kernel
