// A core's share of a pairwise output, cut into the rectangles where a band of rows crosses a strip of columns.
#pragma once

#include "op_kernel/iou/tiling.h"
#include "op_kernel/lib/core.h"

namespace geomops::kernel {

struct Patch {
  int64_t row;
  int64_t column;
  uint32_t rows;
  uint32_t columns;
  bool newStrip;  // the patch before it, if any, had other columns
};

class Patches {
 public:
  GEOMOPS_DEVICE Patches(const IouTiling& tiling, uint32_t bandRows)
      : tiling_(tiling),
        bandRows_(bandRows),
        position_(GetBlockIdx() * tiling.rowsPerCore),
        end_(Min(position_ + tiling.rowsPerCore, CeilDiv(tiling.columns, tiling.stripColumns) * tiling.rows)) {
    Find();
    next_.newStrip = true;
  }

  GEOMOPS_DEVICE bool Done() const { return position_ == end_; }

  // What Take will give, so that its boxes can be sent for early.
  GEOMOPS_DEVICE const Patch& Next() const { return next_; }

  GEOMOPS_DEVICE Patch Take() {
    const Patch patch = next_;
    position_ += patch.rows;
    if (!Done()) Find();
    return patch;
  }

 private:
  GEOMOPS_DEVICE void Find() {
    const int64_t row = position_ % tiling_.rows;
    const int64_t column = position_ / tiling_.rows * tiling_.stripColumns;
    next_ = {row, column, NextPiece(Min(tiling_.rows - row, end_ - position_), bandRows_),
             NextPiece(tiling_.columns - column, tiling_.stripColumns), row == 0};
  }

  const IouTiling& tiling_;
  uint32_t bandRows_;
  int64_t position_;  // counts the rows of the strips laid end to end
  int64_t end_;
  Patch next_{};
};

}  // namespace geomops::kernel
