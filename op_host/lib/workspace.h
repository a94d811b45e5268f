// Lays out the regions of a call's workspace.
//
// A workspace that serves a call must serve every smaller one. So the size of a region may never shrink when a size or
// a limit of the call grows. Where a choice of the tiling would make it do so, it takes the room that any choice may
// need.
#pragma once

#include <algorithm>
#include <cstdint>

#include "op_host/lib/tiling.h"

namespace geomops {

class Workspace {
 public:
  // Returns the offset of a new region, which starts on a line.
  int64_t Take(int64_t bytes) {
    const int64_t start = next_;
    MoveTo(start + bytes);
    return start;
  }

  // The next region starts here. Going back reuses the regions that no later launch touches.
  void MoveTo(int64_t offset) {
    next_ = RoundUp(offset, kLineBytes);
    bytes_ = std::max(bytes_, next_);
  }

  [[nodiscard]] int64_t Next() const { return next_; }
  [[nodiscard]] uint64_t Bytes() const { return static_cast<uint64_t>(bytes_); }

 private:
  int64_t next_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace geomops
