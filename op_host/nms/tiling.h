// The launches and the workspace of an NMS call, as a pure function of the problem and the chip.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_host/ascend/chip.h"
#include "op_host/nms/problem.h"
#include "op_kernel/nms/sweep/tiling.h"
#include "op_kernel/nms/tiling.h"

namespace geomops {

// Picks boxes from the ranking by their marks.
struct NmsPick {
  NmsLookupTiling lookup;
  PartitionTiling partition;
};

struct NmsSplit {
  NmsLookupTiling hashes;
  std::vector<PartitionTiling> partitions;
};

struct NmsSweep {
  WindowTiling arrange;
  SweepTiling tiling;
  NmsPick undecided;
};

struct NmsJoin {
  NmsMarkTiling mark;
  NmsPick kept;
};

// In the order of the launches. Where nothing can be selected only `emit` runs.
struct NmsSchedule {
  uint64_t workspaceBytes;
  std::optional<NmsFewTiling> few;
  std::optional<NmsPrepareTiling> prepare;
  std::vector<MergeTiling> merges;
  std::optional<NmsSplit> split;
  std::vector<WindowTiling> windows;
  std::optional<NmsSweep> sweep;  // after the first of them
  std::optional<NmsJoin> join;
  NmsEmitTiling emit;
  bool finishes;  // the last window's select is launched with `emit`
};

// Some launches exist only for the upright rule.
NmsSchedule Tile(const NmsProblem& problem, const UprightRule& rule, const Chip& chip);

// For another pair rule, of this cost.
NmsSchedule TileByCost(const NmsProblem& problem, int64_t pairCost, const Chip& chip);

template <typename Rule>
NmsSchedule Tile(const NmsProblem& problem, const Rule& /*rule*/, const Chip& chip) {
  return TileByCost(problem, Rule::kPairCost, chip);
}

}  // namespace geomops
