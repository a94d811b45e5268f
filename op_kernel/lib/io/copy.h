// Buffers on their way between the workspace and the vector pipe.
#pragma once

#include "op_kernel/arch/copy.h"
#include "op_kernel/lib/core.h"

namespace geomops::kernel {

// Buffers that copies fill, for the vector pipe. With two, one is filled while the other is worked on.
class Inbox {
 public:
  GEOMOPS_DEVICE Inbox(TPipe& pipe, uint32_t bytes, uint8_t buffers = 1) { pipe.InitBuffer(queue_, buffers, bytes); }

  // Acquire, copy, Post; then Take, work, Release. Only one buffer may be posted at a time.
  template <typename T>
  GEOMOPS_DEVICE LocalTensor<T> Acquire() {
    return queue_.AllocTensor<T>();
  }

  template <typename T>
  GEOMOPS_DEVICE void Post(const LocalTensor<T>& filled) {
    queue_.EnQue(filled);
  }

  // The first three of those steps, for one run.
  template <typename T>
  GEOMOPS_DEVICE void Fetch(const GlobalTensor<T>& from, uint32_t count) {
    const LocalTensor<T> buffer = Acquire<T>();
    CopyIn(buffer, from, count);
    Post(buffer);
  }

  template <typename T>
  GEOMOPS_DEVICE LocalTensor<T> Take() {
    return queue_.DeQue<T>();
  }

  template <typename T>
  GEOMOPS_DEVICE void Release(LocalTensor<T> taken) {
    queue_.FreeTensor(taken);
  }

 private:
  TQue<TPosition::VECIN, 1> queue_;
};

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
    if (count > 0) CopyOut(to, ready, count);
    queue_.FreeTensor(ready);
  }

 private:
  TQue<TPosition::VECOUT, 1> queue_;
};

}  // namespace geomops::kernel
