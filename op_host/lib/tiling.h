// What the tiling functions of all operators share.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "op_common/integers.h"
#include "op_host/ascend/chip.h"
#include "op_host/view.h"
#include "op_kernel/lib/layout.h"

namespace geomops {

constexpr int64_t kBlockBytes = 32;  // no two cores write the same one; also a row of counts
constexpr int64_t kWordBytes = 4;
constexpr int64_t kBlockWords = kBlockBytes / kWordBytes;
constexpr int64_t kLineBytes = 512;      // global memory moves in such, and copies are fastest from their starts
constexpr int64_t kCacheLineBytes = 64;  // of the scalar unit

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

// A core for each piece of work, as far as they go, and at least one.
inline uint32_t CoresFor(const Chip& chip, int64_t pieces) {
  return Narrow(std::clamp<int64_t>(pieces, 1, chip.vectorCores));
}

// Each core adds to the time of a launch, so short work is done soonest on few. `microseconds` are for one piece.
inline uint32_t CoresFor(const Chip& chip, int64_t pieces, double microseconds) {
  constexpr double kCoreMicroseconds = 0.165;
  const auto worth = static_cast<int64_t>(std::sqrt(static_cast<double>(pieces) * microseconds / kCoreMicroseconds));
  if (worth >= chip.vectorCores) return CoresFor(chip, pieces);
  return CoresFor(chip, CeilDiv(pieces, std::max<int64_t>(CeilDiv(pieces, worth + 1), 1)));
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
  const bool copied = output.stride[1] == 1 && shortestRun * BytesOf(output.type) >= kBlockBytes;
  const bool rowsInOrder = output.stride[0] > (output.shape[1] - 1) * output.stride[1];
  const bool ownLines = byLineRows && rowsInOrder && reinterpret_cast<uintptr_t>(output.data) % kCacheLineBytes == 0;
  return TraitsOf(chip.family).exactCopies || copied || ownLines ? chip.vectorCores : 1;
}

}  // namespace geomops
