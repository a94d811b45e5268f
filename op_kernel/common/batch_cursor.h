// Walks the counts of stacked clouds.
#pragma once

#include "op_kernel/common/core.h"
#include "op_kernel/common/stacks.h"

namespace geomops::kernel {

// Consecutive items of a stack.
struct Span {
  GEOMOPS_DEVICE int64_t End() const { return first + count; }

  int64_t first;
  int64_t count;
};

struct Batch {
  Span points;
  Span centers;
};

// The host cannot see the counts, so they are clamped to what the tensors hold. The centres that they leave over come
// as one more batch, which has no points.
class BatchCursor {
 public:
  GEOMOPS_DEVICE BatchCursor(GM_ADDR pointCounts, GM_ADDR centerCounts, const Stacks& stacks)
      : stacks_(stacks), pointCounts_(pointCounts), centerCounts_(centerCounts) {}

  // Moves to the next batch, unless all centres have been seen.
  GEOMOPS_DEVICE bool Next() {
    int64_t centers = stacks_.centers - batch_.centers.End();
    if (centers == 0) return false;
    int64_t points = 0;
    if (next_ < stacks_.batches) {
      points = Count(pointCounts_, stacks_.pointCounts, stacks_.points - batch_.points.End());
      centers = Count(centerCounts_, stacks_.centerCounts, centers);
      ++next_;
    }
    batch_ = {{batch_.points.End(), points}, {batch_.centers.End(), centers}};
    return true;
  }

  GEOMOPS_DEVICE const Batch& Current() const { return batch_; }

 private:
  GEOMOPS_DEVICE int64_t Count(GM_ADDR counts, const Layout& layout, int64_t most) const {
    GM_ADDR address = AddressOf(counts, layout, next_);
    const int64_t count = layout.type == ElementType::kInt64 ? GlobalAt<int64_t>(address).GetValue(0)
                                                             : GlobalAt<int32_t>(address).GetValue(0);
    return Min(Max<int64_t>(count, 0), most);
  }

  const Stacks& stacks_;
  GM_ADDR pointCounts_;
  GM_ADDR centerCounts_;
  int64_t next_ = 0;
  Batch batch_{};
};

}  // namespace geomops::kernel
