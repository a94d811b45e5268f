// Transposes a matrix of floats on chip.
#pragma once

#include "op_kernel/lib/core.h"

namespace geomops::kernel {

constexpr uint32_t kTransposedRows = 16;  // a repeat takes one block from each of so many rows

// GetPhyAddr gives an integer on the chip, and a pointer in CANN's CPU debug mode.
GEOMOPS_DEVICE uint64_t AddressOf(const LocalTensor<float>& tensor) {
  return reinterpret_cast<uint64_t>(tensor.GetPhyAddr());
}

// Rows and columns are rounded up to 16, and both tensors have room for that. There are at most 2032 columns.
// A pitch that is an odd multiple of 16 spreads the rows over the banks.
GEOMOPS_DEVICE void TransposeFloats(const LocalTensor<float>& to, uint32_t toPitch, const LocalTensor<float>& from,
                                    const TileShape& shape) {
  // At least two repeats, since the chip applies the strides to a lone one.
  const auto repeats = static_cast<uint8_t>(RoundUp(shape.columns, kTransposedRows) / kBlockFloats);
  const TransDataTo5HDParams steps(false, false, repeats, /*dstRep=*/static_cast<uint16_t>(toPitch),
                                   /*srcRep=*/1);
  for (uint32_t top = 0; top < shape.rows; top += kTransposedRows) {
    // Addresses, since CANN's CPU debug mode wants a listed tensor to have room for one repeat more than runs.
    uint64_t sources[kTransposedRows];
    uint64_t halves[kTransposedRows];  // each column becomes two blocks
    for (uint32_t i = 0; i < kTransposedRows; ++i) {
      sources[i] = AddressOf(from[(top + i) * shape.pitch]);
      halves[i] = AddressOf(to[i / 2 * toPitch + top + i % 2 * kBlockFloats]);
    }
    TransDataTo5HD<float>(halves, sources, steps);
  }
}

}  // namespace geomops::kernel
