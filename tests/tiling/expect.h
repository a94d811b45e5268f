// What the tiling programs share.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <iostream>

#include "op_host/ascend/chip.h"
#include "op_kernel/common/layout.h"

namespace geomops {

constexpr int64_t kLargestExtent = (int64_t{1} << 31) - 1;
constexpr std::array<Chip, 3> kChips{{{1}, {40}, {48}}};

// Ends the program with the claim that failed and the sizes that it failed for.
inline void Expect(bool holds, const char* claim, std::initializer_list<int64_t> sizes = {}) {
  if (holds) return;
  std::cerr << "not true: " << claim << "; sizes:";
  for (const int64_t size : sizes) std::cerr << ' ' << size;
  std::cerr << '\n';
  std::_Exit(EXIT_FAILURE);
}

inline bool operator==(const Layout& a, const Layout& b) {
  return a.rowStride == b.rowStride && a.columnStride == b.columnStride && a.type == b.type;
}

}  // namespace geomops
