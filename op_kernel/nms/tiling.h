// The launches of an NMS call, and what each is told. Shared by the host and the kernels.
//
// A list is the boxes that can suppress each other: those of one batch and class, or of some labels.
//   prepare    boxes of any format, type and stride -> records; and scores above the threshold -> sorted runs
//   merge      four runs -> one; repeated until a list has one run, its ranking by falling score
//   look up, partition         with labels and a high limit: the one ranking -> a list for each range of label hashes
//   prune      a window of each ranking -> its survivors, which no box kept so far suppresses
//   compare    the survivors of the longest lists -> a bit for each pair
//   select     survivors -> more kept records, greedily, with those bits if there are any
//   mark, look up, partition   after a split by labels: the kept boxes of all lists -> one list, in ranking order
//   emit       kept boxes -> output rows and their count
// Prune, compare and select repeat for each window. All counts stay on the device, so the launches depend on shapes
// alone. docs/nms.md explains the method.
#pragma once

#include <cstdint>

#include "op_common/box_format.h"
#include "op_common/integers.h"
#include "op_kernel/lib/layout.h"
#include "op_kernel/lib/rank/partition_tiling.h"

namespace geomops {

// A record is one box in one 32-byte block. Only the packer and the pair test know its first five words.
enum NmsField : uint8_t { kLowX, kLowY, kHighX, kHighY, kArea, kLabelLow, kLabelHigh, kBoxIndex, kNmsFields };

constexpr uint32_t kNmsRecordBytes = 32;
constexpr uint32_t kNmsPackBoxes = 512;
constexpr uint32_t kNmsSortScores = 4096;  // on A2
constexpr uint32_t kNmsMergeWays = 4;
constexpr uint32_t kNmsGroupBoxes = 64;  // one for each lane of a vector instruction, and each bit of a scalar
constexpr uint32_t kNmsTileBytes = kNmsGroupBoxes * kNmsGroupBoxes / 8;  // a bit for each pair of two groups
constexpr uint32_t kNmsMostShared = 192 * kNmsGroupBoxes;
constexpr uint32_t kNmsMostSharedLists = 32;
constexpr uint32_t kNmsEmitRows = 512;

// A pair test counts on the banks. It takes the Unified Buffer from here on, so this much is allocated before it.
constexpr uint32_t kBytesBeforePairTest = 32 * 1024;

// Each group against itself and all later ones.
GEOMOPS_SHARED constexpr uint32_t NmsTilesOf(uint32_t groups) { return groups * (groups + 1) / 2; }

// The lists' table of counts has one more column. A list that reaches the limit gets a length of 0.
constexpr uint32_t kNmsKeptCount = kListStart + 1;

// The table of the lists whose pairs all cores share out: a row for each, after one that says how many there are.
enum NmsSharedColumn : uint8_t { kSharedList, kSharedGroups, kSharedFirstTile };

// Sorted entries in the workspace, and a row of counts for each run of them.
struct NmsRuns {
  int64_t table;
  int64_t entries;
  int64_t pitch;  // entries from one list to the next
};

// An array in the workspace in which list l begins at item l * pitch + its start. Lists differ in one or the other.
struct NmsItems {
  int64_t offset;
  int64_t pitch;
  uint32_t words;  // of a record, a sorted entry, or a bare index
};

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

struct NmsSortTiling {
  Layout scores;  // rows are boxes, columns are classes
  int64_t batchStride;
  int64_t runs;
  NmsRuns to;
  uint32_t classes;
  uint32_t boxCount;
  float threshold;
  bool keepEqual;  // "no threshold" is "at least minus infinity", which still drops NaN
};

struct NmsPrepareTiling {
  uint32_t cores;
  NmsPackTiling pack;
  NmsSortTiling sort;
};

struct NmsMergeTiling {
  uint32_t cores;
  uint32_t lists;
  uint32_t boxCount;
  uint32_t runPitch;  // entries from one input run to the next
  uint32_t most;      // entries of a merged run; worse ones are dropped
  NmsRuns from;
  NmsRuns to;
};

// The key of a candidate is a hash of its label, which is any int32; or a number that is negative if it was kept.
struct NmsLookupTiling {
  uint32_t cores;
  bool byLabel;
  int64_t records;
  NmsItems ranking;
  KeyedLists to;  // its table is the ranking's
};

// The test `intersection / union > threshold`, in the form that NmsOverlap evaluates.
struct NmsRule {
  float threshold;
  float sureFactor;    // a float above the threshold
  bool exactProduct;   // union * threshold is never rounded
  uint8_t labelWords;  // 0 without labels
};

struct NmsLists {
  uint32_t count;
  uint32_t perBatch;
  uint32_t boxCount;
  uint32_t limit;
  int64_t table;
  int64_t records;  // negative if a window's candidates come as records, in the survivors' slots
  NmsItems ranking;
  NmsItems survivors;  // of a window, in a slot for each group of its candidates
  int64_t slotTable;
  int64_t slotPitch;  // list l's rows of that table begin at l * slotPitch + its start / kNmsGroupBoxes
  NmsItems kept;
};

struct NmsMarkTiling {
  uint32_t cores;
  NmsLists lists;
};

// What a window may spend on bits.
struct NmsSharing {
  uint32_t lists;  // 0 if it has no compare launch
  uint32_t fewestSurvivors;
  uint32_t survivors;
  uint32_t tileCount;
  int64_t table;
  int64_t tiles;
};

struct NmsWindowTiling {
  uint32_t pruneCores;  // 0 if the survivors are in their slots already
  uint32_t compareCores;
  uint32_t selectCores;
  uint32_t begin;  // the window's first rank
  uint32_t length;
  NmsRule rule;
  NmsLists lists;
  NmsSharing sharing;
};

struct NmsEmitTiling {
  uint32_t cores;
  Layout selected;
  int64_t paddedRows;  // 0 for no padding
  int64_t table;
  NmsItems kept;
  uint32_t countColumn;
  uint32_t columns;
  uint32_t lists;
  uint32_t classes;
  uint32_t limit;
  ElementType countType;
  bool counted;
};

}  // namespace geomops
