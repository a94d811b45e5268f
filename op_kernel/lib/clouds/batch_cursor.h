// Walks through clouds, dense or stacked.
#pragma once

#include "op_kernel/lib/clouds/stacks.h"
#include "op_kernel/lib/core.h"

namespace geomops::kernel {

// Consecutive items of a stack.
struct Span {
  GEOMOPS_DEVICE int64_t End() const { return first + count; }

  int64_t first;
  int64_t count;
};

GEOMOPS_DEVICE GM_ADDR AddressOf(GM_ADDR data, const CloudSet& set, int64_t point) {
  return AddressOf(data + point / set.pitch * set.stride * BytesOf(set.rows.type), set.rows, point % set.pitch);
}

// The host cannot see the counts, so they are clamped to what the stack holds.
class CloudCursor {
 public:
  GEOMOPS_DEVICE CloudCursor(GM_ADDR counts, const CloudSet& set) : set_(set), counts_(counts) {}

  GEOMOPS_DEVICE bool HasNext() const { return next_ < set_.clouds; }

  GEOMOPS_DEVICE Span Next() {
    cloud_ = set_.stacked ? Span{cloud_.End(), Count()} : Span{next_ * set_.pitch, set_.size};
    ++next_;
    return cloud_;
  }

 private:
  GEOMOPS_DEVICE int64_t Count() const {
    GM_ADDR address = AddressOf(counts_, set_.counts, next_);
    const int64_t count = set_.counts.type == ElementType::kInt64 ? GlobalAt<int64_t>(address).GetValue(0)
                                                                  : GlobalAt<int32_t>(address).GetValue(0);
    return Min(Max<int64_t>(count, 0), set_.size - cloud_.End());
  }

  const CloudSet& set_;
  GM_ADDR counts_;
  int64_t next_ = 0;
  Span cloud_{};
};

struct Batch {
  Span points;
  Span centers;
};

// The centres that the counts leave over come as one more batch, which has no points.
class BatchCursor {
 public:
  GEOMOPS_DEVICE BatchCursor(GM_ADDR pointCounts, GM_ADDR centerCounts, const Stacks& stacks)
      : points_(pointCounts, stacks.points), centers_(centerCounts, stacks.centers), end_(stacks.centers.end) {}

  // Moves to the next batch, unless all centres have been seen.
  GEOMOPS_DEVICE bool Next() {
    const int64_t seen = batch_.centers.End();
    if (seen == end_) return false;
    batch_ = points_.HasNext() ? Batch{points_.Next(), centers_.Next()} : Batch{{0, 0}, {seen, end_ - seen}};
    return true;
  }

  GEOMOPS_DEVICE const Batch& Current() const { return batch_; }

 private:
  CloudCursor points_;
  CloudCursor centers_;
  int64_t end_;
  Batch batch_{};
};

}  // namespace geomops::kernel
