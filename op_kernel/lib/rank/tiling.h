// Ranking puts lists of float keys, each with a 32-bit value, in the order of falling key. A tie keeps its order.
// Here is what its kernels are told. Shared by the host and the kernels.
//
// An entry is a key with its value, and a run is some entries of a list in sorted order.
//   sort       the keys that pass a bound -> runs
//   merge      four runs -> one; repeated until a list has one run, its ranking
//   partition  a list -> a list for each range of keys, without sorting
//
// Integers can be keys too, since positive normal floats sort as their bits do.
#pragma once

#include <cstdint>

#include "op_kernel/lib/layout.h"

namespace geomops {

constexpr uint32_t kSortedKeys = 4096;     // into one run by KeySorter, on A2
constexpr uint32_t kCollectedKeys = 2048;  // likewise by KeyCollector
constexpr uint32_t kMergeWays = 4;

// The columns of a table of counts that has a row for each list. The note is its user's: a merged run gets that of its
// first run, and a part that of its list.
enum ListColumn : uint8_t { kListLength, kListStart, kListNote };

// An array in the workspace, in which list l begins at item l * pitch + its start. One of the two is 0 for all lists.
struct ListArray {
  int64_t offset;
  int64_t pitch;
  uint32_t words;  // of an item
};

// Byte offsets in the workspace: some lists' runs, and a table with the length of each run.
struct Runs {
  int64_t table;
  int64_t entries;
  int64_t pitch;  // entries from one list to the next
};

// A key passes if it is above this one, or equal and `inclusive`. NaN never does.
struct KeyBound {
  float key;
  bool inclusive;
};

// A key's value is its index in its list.
struct SortTiling {
  Layout keys;  // of a batch; each column is a list
  int64_t batchStride;
  int64_t runs;  // of all lists
  Runs to;
  uint32_t listsPerBatch;
  uint32_t length;  // of a list
  KeyBound bound;
};

struct MergeTiling {
  uint32_t cores;
  uint32_t lists;
  uint32_t length;    // entries over which a list's runs are spread
  uint32_t runPitch;  // entries from one input run to the next
  uint32_t parts;     // of each merge, which different cores can make
  uint32_t most;      // entries of a merged run; later ones are dropped
  Runs from;
  Runs to;
};

// Byte offsets in the workspace: the table of some lists, their keys, and their values.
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
