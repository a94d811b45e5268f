// The launches of an NMS call, and what its own are told. Shared by the host and the kernels.
//
// A list is the boxes of one batch and class, or of some labels.
//   prepare                    boxes of any format, type and stride -> records; scores above the threshold -> runs
//   merge                      runs -> each list's ranking (lib/rank)
//   look up, partition         to split by labels: the one ranking -> a list for each range of label hashes
//   prune, compare, select     for each window of the rankings: its candidates -> more kept boxes (lib/suppress)
//   sweep, look up, partition  after the first window of a very long list: its ranking -> the undecided boxes
//   mark, look up, partition   after a split or a sweep: all kept boxes -> one list, in ranking order
//   emit                       kept boxes -> output rows and their count
// For one list of upright boxes, the last select emits too. If it has few boxes, one launch does all before compare,
// and if it has very few, all there is to do.
// All counts stay on the device, so the launches depend on shapes alone. docs/nms.md explains the method.
#pragma once

#include <cstdint>

#include "op_common/box_format.h"
#include "op_kernel/lib/layout.h"
#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/suppress/upright_rule.h"

namespace geomops {

constexpr uint32_t kNmsPackBoxes = 512;  // of a tile
constexpr uint32_t kFewBoxes = 1024;
constexpr uint32_t kFewestBoxes = 256;
constexpr int32_t kDroppedIndex = INT32_MAX;

// For a sweep, the scores are packed in the place of labels.
constexpr RecordField kSweptScore = kLabelLow;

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
  SortTiling sorts[2];  // of the scores; and for a sweep, of the boxes' first column
};

enum class LookupGoal : uint8_t {
  kSplit,      // a candidate's key is a hash of its label, which is any int32
  kUndecided,  // it is the index in its record, and so shows its mark
  kKept,       // likewise, and its value is the index from before the mark
};

struct NmsLookupTiling {
  uint32_t cores;
  uint32_t firstRank;  // of a group; earlier ones get a key of 0
  LookupGoal goal;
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

// The launch for at most kFewBoxes.
struct NmsFewTiling {
  Layout boxes;
  Layout scores;
  Layout labels;
  BoxLists lists;
  UprightRule rule;
  KeyBound bound;
  uint32_t count;
  BoxFormat format;
  bool selects;  // and emits; for at most kFewestBoxes
};

}  // namespace geomops
