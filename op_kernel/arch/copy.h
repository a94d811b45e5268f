// Copies between global memory and the Unified Buffer. A2 and the 950 copy any length; the 310P only whole blocks.
// No copy may be empty.
#pragma once

#include "op_kernel/lib/core.h"

namespace geomops::kernel {

#if __NPU_ARCH__ != 2002

GEOMOPS_DEVICE DataCopyExtParams OneRun(uint32_t bytes) { return DataCopyExtParams(1, bytes, 0, 0, 0); }

// These two are for the workspace: a chip may round the length up to whole blocks, and so touch what follows the run.
// A store that starts where another ended may then overlap it, and must be ordered after it.
template <typename T>
GEOMOPS_DEVICE void CopyIn(const LocalTensor<T>& to, const GlobalTensor<T>& from, uint32_t count) {
  DataCopyPad(to, from, OneRun(count * sizeof(T)), DataCopyPadExtParams<T>{});
}

template <typename T>
GEOMOPS_DEVICE void CopyOut(const GlobalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
  DataCopyPad(to, from, OneRun(count * sizeof(T)));
}

// These two are for the caller's tensors, and never read past their last byte. They fill a buffer of a VECIN queue.
// Lengths are even, and the rest of a block on chip is garbage.
GEOMOPS_DEVICE void LoadRun(const LocalTensor<uint8_t>& to, GM_ADDR from, uint32_t bytes) {
  CopyIn(to.ReinterpretCast<uint16_t>(), GlobalAt<uint16_t>(from), bytes / sizeof(uint16_t));
}

// Rows that start more than a block apart, and do not overlap. They land `pitch` bytes apart, on blocks.
GEOMOPS_DEVICE void LoadRows(const LocalTensor<uint8_t>& to, GM_ADDR from, int64_t strideBytes, uint32_t rows,
                             uint32_t rowBytes, uint32_t pitch = kBlockBytes) {
  const int64_t gap = strideBytes - rowBytes;
  if (gap <= kMaxCopyGap) {
    const DataCopyExtParams shape(rows, rowBytes, static_cast<uint32_t>(gap), (pitch - rowBytes) / kBlockBytes, 0);
    DataCopyPad(to.ReinterpretCast<uint16_t>(), GlobalAt<uint16_t>(from), shape, DataCopyPadExtParams<uint16_t>{});
    return;
  }
  for (uint32_t row = 0; row < rows; ++row) LoadRun(to[row * pitch], from + row * strideBytes, rowBytes);
}

#else

template <typename T>
GEOMOPS_DEVICE void CopyIn(const LocalTensor<T>& to, const GlobalTensor<T>& from, uint32_t count) {
  DataCopy(to, from, RoundUp(count, uint32_t{kBlockBytes / sizeof(T)}));
}

template <typename T>
GEOMOPS_DEVICE void CopyOut(const GlobalTensor<T>& to, const LocalTensor<T>& from, uint32_t count) {
  DataCopy(to, from, RoundUp(count, uint32_t{kBlockBytes / sizeof(T)}));
}

// The scalar pipe fetches what is left after the whole blocks.
GEOMOPS_DEVICE void LoadRun(const LocalTensor<uint8_t>& to, GM_ADDR from, uint32_t bytes) {
  const uint32_t whole = bytes / kBlockBytes * kBlockBytes;
  if (whole > 0) DataCopy(to, GlobalAt<uint8_t>(from), whole);
  if (whole == bytes) return;
  const LocalTensor<uint16_t> rest = to[whole].ReinterpretCast<uint16_t>();
  const GlobalTensor<uint16_t> source = GlobalAt<uint16_t>(from + whole);
  Sync<HardEvent::V_S>();  // the queue holds back only copies until the buffer is free
  for (uint32_t word = 0; word < (bytes - whole) / sizeof(uint16_t); ++word) rest.SetValue(word, source.GetValue(word));
  Sync<HardEvent::S_V>();
}

// The whole blocks of any row but the last end before the next row does.
GEOMOPS_DEVICE void LoadRows(const LocalTensor<uint8_t>& to, GM_ADDR from, int64_t strideBytes, uint32_t rows,
                             uint32_t rowBytes, uint32_t pitch = kBlockBytes) {
  for (uint32_t row = 0; row < rows; ++row) {
    LoadRun(to[row * pitch], from + row * strideBytes, row + 1 < rows ? RoundUp(rowBytes, kBlockBytes) : rowBytes);
  }
}

#endif

// On the 310P the vendor's library empties the scalar pipe's cache only when a TPipe is destroyed. A kernel that reads
// global memory by that pipe after its last TPipe ends with this, or a later launch could get the old values.
GEOMOPS_DEVICE void ForgetScalarReads(GM_ADDR anywhere) {
  if constexpr (kFamily == Family::k310P) {
    DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE>(GlobalAt<int32_t>(anywhere));
  }
}

}  // namespace geomops::kernel
