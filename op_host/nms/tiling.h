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
  std::vector<NmsMergeTiling> merges;
  std::optional<NmsSplit> split;
  std::vector<NmsWindowTiling> windows;
  NmsEmitTiling emit;
};

NmsSchedule Tile(const NmsProblem& problem, const Chip& chip);

// Only the windows and their workspace, for a caller that ranks the candidates itself. It fills the lists' table, and
// before each window the survivors' slots. It may choose the windows' `lengths`, and do without compare launches.
NmsSchedule TileWindows(const NmsProblem& problem, const Chip& chip, const std::vector<int64_t>& lengths, bool shares);

}  // namespace geomops
