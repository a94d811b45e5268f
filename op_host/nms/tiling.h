// The launches and the workspace of an NMS call, as a pure function of the problem and the chip.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_host/ascend/chip.h"
#include "op_host/nms/problem.h"
#include "op_kernel/nms/tiling.h"

namespace geomops {

// What goes around the windows when one ranking is split by labels.
struct NmsSplit {
  NmsLookupTiling hashes;
  std::vector<PartitionTiling> partitions;
  NmsMarkTiling mark;
  NmsLookupTiling marks;
  PartitionTiling join;
};

// Where nothing can be selected there are no windows, and only `emit` runs.
struct NmsSchedule {
  uint64_t workspaceBytes;
  NmsPrepareTiling prepare;
  std::vector<MergeTiling> merges;
  std::optional<NmsSplit> split;
  std::vector<WindowTiling> windows;
  NmsEmitTiling emit;
};

// `pairCost` is that of the pair rule.
NmsSchedule Tile(const NmsProblem& problem, int64_t pairCost, const Chip& chip);

}  // namespace geomops
