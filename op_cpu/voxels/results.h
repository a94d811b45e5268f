// What the plans for voxels share. They run on one thread.
#pragma once

#include <cstring>

#include "op_cpu/simd.h"
#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops::GEOMOPS_LEVEL {

// Sets the rows of a contiguous output from `first` on to 0 or -1.
template <size_t Rank>
void Pad(const View<Rank>& output, int64_t first, int value) {
  const int64_t rowBytes = (Rank == 2 ? output.shape[Rank - 1] : 1) * geomops::BytesOf(output.type);
  const int64_t bytes = (output.shape[0] - first) * rowBytes;
  if (bytes > 0) std::memset(static_cast<std::byte*>(output.data) + first * rowBytes, value, bytes);
}

inline void SetCount(const View<1>& count, int64_t value) { *static_cast<int64_t*>(count.data) = value; }

template <class Worker, class Problem>
Plan PlanWith(const Problem& problem) {
  const auto run = [problem](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Worker(arena, problem).Run();
  };
  return {static_cast<uint64_t>(BytesOf<Worker>(problem)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
