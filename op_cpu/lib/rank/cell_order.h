// Sorting of cells, which are four integers. Scalar code, shared by all levels.
#pragma once

#include <array>
#include <cstdint>

#include "op_common/voxels.h"
#include "op_host/view.h"

namespace geomops {

using Cell = std::array<int32_t, kCellColumns>;

constexpr Cell kNoCell{-1, -1, -1, -1};

// A cell with a number outside [0, its bound) becomes kNoCell.
void ReadCells(const View<2>& view, Cell bounds, Cell* cells);

// The rows of some cells, in the order of those. Equal ones keep their order, and kNoCell is left out.
class CellOrder {
 public:
  // `room` is twice as long as `cells`.
  CellOrder(const Cell* cells, int64_t count, uint64_t* room);

  [[nodiscard, gnu::always_inline]] int64_t Count() const { return count_; }
  [[gnu::always_inline]] int32_t operator[](int64_t i) const { return static_cast<int32_t>(items_[i] % kMostCellRows); }

 private:
  void SortByKeys(int bits);

  uint64_t* items_;  // a key above each row
  uint64_t* spare_;
  int64_t count_ = 0;
};

[[gnu::always_inline]] inline bool SameCell(const Cell& a, const Cell& b) {
  return __builtin_memcmp(&a, &b, sizeof(Cell)) == 0;
}

// How many bits it takes.
[[gnu::always_inline]] inline int BitsOf(uint32_t value) { return value == 0 ? 0 : 32 - __builtin_clz(value); }

}  // namespace geomops
