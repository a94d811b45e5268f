// What the kernel in partition.h is told. Shared by the host and the kernels.
#pragma once

#include <cstdint>

namespace geomops {

// The columns of a table of counts that says where lists lie in one array.
enum ListColumn : uint8_t { kListLength, kListStart };

// Byte offsets in the workspace: the table of some lists, their float keys, and their 32-bit values.
struct KeyedLists {
  int64_t table;
  int64_t keys;
  int64_t values;
};

// Part p, counted over all lists, takes its list's keys in [firstKey + p * width, firstKey + (p + 1) * width).
// Those bounds must be exact in float32. Other keys are dropped.
struct PartitionTiling {
  uint32_t cores;
  uint32_t lists;
  uint32_t ways;   // parts of each list
  uint32_t slack;  // items that a part may take beyond its share: a block for itself, or for each part made of it later
  float firstKey;
  float width;
  KeyedLists from;
  KeyedLists to;
};

}  // namespace geomops
