// What the tests of tiling share. They need no tensor data, so their shapes go far past what could be allocated.
#pragma once

#include <array>
#include <cstdint>

#include "op_host/ascend/chip.h"
#include "op_kernel/lib/layout.h"
#include "tests/c/harness.h"

namespace geomops {

constexpr int64_t kLargestExtent = (int64_t{1} << 31) - 1;
constexpr std::array<Chip, 3> kChips{{{1}, {40}, {48}}};

inline bool operator==(const Layout& a, const Layout& b) {
  return a.rowStride == b.rowStride && a.columnStride == b.columnStride && a.type == b.type;
}

}  // namespace geomops
