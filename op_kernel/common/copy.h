// Copies of contiguous elements, of any length, between global memory and the Unified Buffer.
#pragma once

#include "op_kernel/common/core.h"

namespace geomops::kernel {

template <typename T>
__aicore__ inline void CopyIn(const LocalTensor<T>& to, const GlobalTensor<T>& from, uint32_t count) {
  const DataCopyExtParams shape{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
  DataCopyPad(to, from, shape, DataCopyPadExtParams<T>{});
}

// Buffers that the vector pipe fills, on their way to global memory.
class Outbox {
 public:
  __aicore__ Outbox(TPipe& pipe, uint32_t bytes, uint8_t buffers = 1) { pipe.InitBuffer(queue_, buffers, bytes); }

  template <typename T>
  __aicore__ LocalTensor<T> Acquire() {
    return queue_.AllocTensor<T>();
  }

  template <typename T>
  __aicore__ void Send(const LocalTensor<T>& filled, const GlobalTensor<T>& to, uint32_t count) {
    queue_.EnQue(filled);
    LocalTensor<T> ready = queue_.DeQue<T>();
    DataCopyPad(to, ready, DataCopyExtParams{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0});
    queue_.FreeTensor(ready);
  }

 private:
  TQue<TPosition::VECOUT, 1> queue_;
};

}  // namespace geomops::kernel
