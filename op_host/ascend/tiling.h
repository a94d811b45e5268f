// What the tiling functions of all operators share.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstddef>
#include <cstdint>

#include "op_common/integers.h"
#include "op_host/ascend/chip.h"
#include "op_host/view.h"
#include "op_kernel/common/layout.h"

namespace geomops {

template <size_t Rank>
Layout LayoutOf(const View<Rank>& view, size_t rowAxis, size_t columnAxis) {
  return {view.stride[rowAxis], view.stride[columnAxis], view.type};
}

// A single column.
template <size_t Rank>
Layout LayoutOf(const View<Rank>& view, size_t rowAxis) {
  return {view.stride[rowAxis], 1, view.type};
}

inline uint32_t Narrow(int64_t value) { return static_cast<uint32_t>(value); }

// Adds a region to the end of a workspace, and returns its offset.
inline int64_t TakeRegion(uint64_t& workspaceBytes, int64_t bytes) {
  constexpr int64_t kAlignment = 512;  // copies are fastest from such addresses
  const auto start = static_cast<int64_t>(workspaceBytes);
  workspaceBytes += static_cast<uint64_t>(RoundUp(bytes, kAlignment));
  return start;
}

// A scalar argument as the vector pipe may take it: finite, on a chip that saturates.
inline float Operand(const Chip& chip, float value) {
  return TraitsOf(chip.family).saturates ? std::clamp(value, -FLT_MAX, FLT_MAX) : value;
}

// Rows of any type and stride fill whole lines of the scalar unit's cache in multiples of this.
constexpr int64_t kLineRows = 32;

// How many cores may store to `output` in one launch, if no row of a tile has fewer than `shortestRun` elements.
//
// Without exact copies, strided elements and runs shorter than a block go through the scalar unit, which writes back
// whole 64-byte lines. Two cores must then not store to one line. They do not if `byLineRows` (each takes whole rows,
// and starts on a multiple of kLineRows) and the output lies well. Otherwise one core does all the work.
inline uint32_t StoringCores(const Chip& chip, const View<2>& output, int64_t shortestRun, bool byLineRows = false) {
  constexpr int64_t kBlockBytes = 32;
  constexpr uintptr_t kLineBytes = 64;
  const bool copied = output.stride[1] == 1 && shortestRun * BytesOf(output.type) >= kBlockBytes;
  const bool rowsInOrder = output.stride[0] > (output.shape[1] - 1) * output.stride[1];
  const bool ownLines = byLineRows && rowsInOrder && reinterpret_cast<uintptr_t>(output.data) % kLineBytes == 0;
  return TraitsOf(chip.family).exactCopies || copied || ownLines ? chip.vectorCores : 1;
}

}  // namespace geomops
