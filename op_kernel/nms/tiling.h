// The launches of an NMS call, and what its own are told. Shared by the host and the kernels.
//
// A list is the boxes of one batch and class, or of some labels.
//   prepare                    boxes of any format, type and stride -> records; scores above the threshold -> runs
//   merge                      runs -> each list's ranking (lib/rank)
//   look up, partition         with labels and a high limit: the one ranking -> a list for each range of label hashes
//   prune, compare, select     for each window of the rankings: its candidates -> more kept boxes (lib/suppress)
//   mark, look up, partition   after a split by labels: the kept boxes of all lists -> one list, in ranking order
//   emit                       kept boxes -> output rows and their count
// All counts stay on the device, so the launches depend on shapes alone. docs/nms.md explains the method.
#pragma once

#include <cstdint>

#include "op_common/box_format.h"
#include "op_kernel/lib/layout.h"
#include "op_kernel/lib/suppress/tiling.h"

namespace geomops {

constexpr uint32_t kNmsPackBoxes = 512;  // of a tile

struct NmsPackTiling {
  Layout boxes;
  Layout labels;
  int64_t batchStride;
  int64_t tiles;
  int64_t records;
  uint32_t boxCount;
  uint32_t columns;
  BoxFormat format;
  bool labelled;
};

struct NmsPrepareTiling {
  uint32_t cores;
  NmsPackTiling pack;
  SortTiling sort;
};

// The key of a candidate is a hash of its label, which is any int32; or a number that is negative if it was kept.
struct NmsLookupTiling {
  uint32_t cores;
  bool byLabel;
  int64_t records;
  ListArray ranking;
  KeyedLists to;  // its table is the ranking's
};

struct NmsMarkTiling {
  uint32_t cores;
  BoxLists lists;
};

struct NmsEmitTiling {
  uint32_t cores;
  Layout selected;
  int64_t paddedRows;  // 0 for no padding
  int64_t table;
  ListArray kept;  // records, or bare indices
  uint32_t countColumn;
  uint32_t columns;
  uint32_t lists;
  uint32_t classes;
  uint32_t limit;
  ElementType countType;
  bool counted;
};

}  // namespace geomops
