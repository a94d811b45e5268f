// Transposes a matrix of floats on chip.
#pragma once

#include "op_kernel/lib/core.h"

namespace geomops::kernel {

constexpr uint32_t kTransposedRows = 16;  // a repeat takes one block from each of so many rows

// Rows and columns are rounded up to 16, and both tensors have room for that. There are at most 2032 columns.
// A pitch that is an odd multiple of 16 spreads the rows over the banks.
GEOMOPS_DEVICE void TransposeFloats(const LocalTensor<float>& to, uint32_t toPitch, const LocalTensor<float>& from,
                                    const TileShape& shape) {
  // At least two repeats, since the chip applies the strides to a lone one.
  const auto repeats = static_cast<uint8_t>(RoundUp(shape.columns, kTransposedRows) / kBlockFloats);
  const TransDataTo5HDParams steps(false, false, repeats, /*dstRep=*/static_cast<uint16_t>(toPitch),
                                   /*srcRep=*/1);
  for (uint32_t top = 0; top < shape.rows; top += kTransposedRows) {
    LocalTensor<float> sources[kTransposedRows];
    LocalTensor<float> halves[kTransposedRows];  // each column becomes two blocks
    for (uint32_t i = 0; i < kTransposedRows; ++i) {
      sources[i] = from[(top + i) * shape.pitch];
      halves[i] = to[i / 2 * toPitch + top + i % 2 * kBlockFloats];
    }
    TransDataTo5HD(halves, sources, steps);
  }
}

}  // namespace geomops::kernel
