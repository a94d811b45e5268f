// The launches and the workspace of an NMS call, as a pure function of the problem and the chip.
#pragma once

#include <cstdint>
#include <vector>

#include "op_host/ascend/chip.h"
#include "op_host/nms/problem.h"
#include "op_kernel/nms/tiling.h"

namespace geomops {

// Byte offsets. Sorting and merging go back and forth between `ranking` and `spare`, and end in `ranking`.
struct NmsWorkspace {
  uint64_t records;
  uint64_t ranking;
  uint64_t rankedCounts;
  uint64_t spare;  // then a window's survivors
  uint64_t spareCounts;
  uint64_t kept;
  uint64_t keptCounts;
  uint64_t bytes;
};

// Where nothing can be selected there are no windows, and only `emit` runs.
struct NmsSchedule {
  NmsWorkspace workspace;
  NmsPackTiling pack;
  NmsSortTiling sort;
  std::vector<NmsMergeTiling> merges;
  std::vector<NmsWindowTiling> windows;
  NmsEmitTiling emit;
};

NmsSchedule Tile(const NmsProblem& problem, const Chip& chip);

}  // namespace geomops
