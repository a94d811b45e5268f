// The sweep decides most boxes of a long list without regard to the ranking, if they are spread far and wide. The boxes
// are taken in the order of x, so each meets only those in a short range of that order. Shared by the host and the
// kernels.
//
// A box is a winner if no box with a score as high as its own would suppress it, kept or not. So it is kept.
//   arrange   the records, in the order of x. This is a prune, of a list that has kept nothing
//   find      each tile of that order -> its winners, and its other boxes
//   drop      marks the winners as kept, and the boxes that they suppress as dropped
// What is left is undecided, and no winner suppresses it. So the windows can go on with that alone.
#pragma once

#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/suppress/upright_rule.h"

namespace geomops {

constexpr uint32_t kSweepTileBoxes = 512;

struct SweepTiling {
  uint32_t cores;
  uint32_t farthest;      // a range that reaches further from its group is given up
  uint32_t fewestRanked;  // a sweep pays only if the list has so many candidates,
  uint32_t fewestKept;    // and its first window has kept so many
  float reach;            // how far a box that suppresses a candidate can stick out, in the candidate's widths
  int64_t listTable;      // the row of that list
  int64_t orderTable;     // the row of the list of all boxes by falling x,
  int64_t order;          // its entries,
  int64_t arranged;       // and its records
  // A list for each tile. It keeps its winners, from the start of its room; its other boxes lie at the end, and their
  // number is its length.
  BoxLists tiles;
  UprightRule rule;
};

}  // namespace geomops
