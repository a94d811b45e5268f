// Greedy suppression: a list's candidates are taken in the order of its ranking, and each is kept unless a kept box
// suppresses it. Here is what its kernels are told. Shared by the host and the kernels.
//
// A list is boxes that can suppress each other. Its ranking is taken a window at a time, in groups of 64 candidates.
//   prune      a window's candidates -> its survivors, which no box kept in an earlier window suppresses
//   compare    the survivors of the longest lists -> a bit for each pair, in a bitmap for each two groups
//   select     survivors -> more kept boxes: by those bitmaps if the list has them, and otherwise by tests of its own
//
// Whether one box suppresses another is up to a pair rule. upright_rule.h has one, and says what a rule consists of.
// If a rule is not greedy, any better candidate suppresses, kept or not. That is Fast NMS. Prune then tests against all
// of those, and select keeps every survivor.
#pragma once

#include <cstdint>

#include "op_common/integers.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops {

// A record is one box in one block. Its first five words are the pair rule's own, and have the upright rule's names.
enum RecordField : uint8_t { kLowX, kLowY, kHighX, kHighY, kArea, kLabelLow, kLabelHigh, kBoxIndex, kRecordWords };

constexpr uint32_t kRecordBytes = 32;
constexpr uint32_t kGroupBoxes = 64;  // one for each lane of a vector instruction, and each bit of a scalar
constexpr uint32_t kBitmapBytes = kGroupBoxes * kGroupBoxes / 8;
constexpr uint32_t kMostCompared = 416 * kGroupBoxes;  // survivors of one list: what select has room for
constexpr uint32_t kMostComparedLists = 32;
constexpr uint32_t kEmitRows = 512;  // records that go to an output at a time

constexpr uint32_t kPairPlanesStart = 32 * 1024;  // in the Unified Buffer: see memory.h

// Each group against itself and all later ones.
GEOMOPS_SHARED constexpr uint32_t BitmapsOf(uint32_t groups) { return groups * (groups + 1) / 2; }

// In the lists' table, the note says how many boxes each has kept. A list that reaches the limit gets a length of 0.
constexpr uint32_t kListKept = kListNote;

// The table of the compared lists has a row for each, after one that says how many there are.
enum ComparedColumn : uint8_t { kComparedList, kComparedGroups, kComparedFirstBitmap };

// The records of all boxes, by batch and index. Several lists may rank the boxes of one batch.
struct AllRecords {
  int64_t offset;  // negative if there are none: the operator then puts each window's candidates into the slots
  uint32_t listsPerBatch;
  uint32_t boxesPerBatch;
};

// Where the lists lie in the workspace. Each group of a window has a slot, with room for its 64 records, in which
// pruning leaves the survivors.
struct BoxLists {
  uint32_t count;
  uint32_t limit;  // of the boxes that one list keeps
  int64_t table;
  AllRecords records;
  ListArray ranking;  // of entries whose values are box indices, or of bare indices
  ListArray slots;
  int64_t slotTable;  // how many survivors each slot holds
  int64_t slotPitch;  // list l's rows of that table begin at l * slotPitch + its start / kGroupBoxes
  ListArray kept;
  // The parts of a single list are mostly empty or short. So prune lists those that reach its window, in a table whose
  // first row says how many they are. Other lists have none, and 0 here.
  int64_t reaching;
};

// What compare may take on. Which lists it does take depends on the data, so the kernel chooses them.
struct Comparison {
  uint32_t share;  // a list must have more than 1 / share of the window's pairs
  uint32_t fewestSurvivors;
  uint32_t mostSurvivors;
  uint32_t mostBitmaps;  // of all lists together
  int64_t table;
  int64_t bitmaps;
};

struct WindowTiling {
  uint32_t pruneCores;    // 0 if the survivors are in their slots already
  uint32_t compareCores;  // 0 if there is no such launch
  uint32_t selectCores;   // likewise
  uint32_t begin;         // the window's first rank
  uint32_t length;
  BoxLists lists;
  Comparison comparison;
  ListArray
      ranked;  // for a rule that is not greedy, each list's records in order; it has no words until they are there
};

}  // namespace geomops
