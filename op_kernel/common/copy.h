// Buffers on their way between the workspace and the vector pipe.
#pragma once

#include "op_kernel/arch/copy.h"

namespace geomops::kernel {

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
    CopyOut(to, ready, count);
    queue_.FreeTensor(ready);
  }

 private:
  TQue<TPosition::VECOUT, 1> queue_;
};

}  // namespace geomops::kernel
