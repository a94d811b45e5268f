// What the kernels for voxels are told. Shared by the host and the kernels.
//
// Every operator lists cells in the workspace, and brings equal ones together:
//   list   points, given cells, or the outputs that those reach -> rows of four int32; the cloud is -1 in one left out
//   sort   a digit of each cell -> a ranking, by lib/rank. A pass for each digit, from the last
//   runs   the ranking -> the rows and their cells in that order, and where each run of equal cells starts
// Its own kernels then go through the runs.
#pragma once

#include "op_common/voxels.h"
#include "op_kernel/lib/clouds/stacks.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops {

constexpr uint32_t kListedRows = 1024;  // at a time
constexpr uint32_t kMostVoxelCores = 128;
constexpr int64_t kDigitValues = 0x7F000000;  // the positive normal floats

// Neighbouring columns of a cell make one digit, as far as their values fit in a key. One digit is the usual case.
struct Digits {
  // Bit c is set if a digit ends with column c.
  [[nodiscard]] GEOMOPS_SHARED uint32_t Ends() const {
    uint32_t ends = 1U << (kCellColumns - 1);
    int64_t values = extents[0];
    for (uint32_t column = 1; column < kCellColumns; ++column) {
      values *= extents[column];
      if (values <= kDigitValues) continue;
      ends |= 1U << (column - 1);
      values = extents[column];
    }
    return ends;
  }

  [[nodiscard]] GEOMOPS_SHARED uint32_t Count() const {
    const uint32_t ends = Ends();
    return 1 + (ends & 1U) + (ends >> 1U & 1U) + (ends >> 2U & 1U);
  }

  int32_t extents[kCellColumns];  // each column's values are below this
};

// Offsets count bytes of the workspace, here and below.
struct CellList {
  int64_t cells;
  int64_t maxima;  // a block from each core that wrote the list: two cells, with its largest number in each column
  uint32_t rows;
  uint32_t cores;
};

// The launches are planned for the most digits that the cells can have. A pass that has no digit does nothing.
struct CellSortTiling {
  CellList list;
  int64_t length;    // the table of the first pass's ranking, which counts the cells that are not left out
  int64_t previous;  // the last pass's ranking
  Runs to;
  uint32_t pass;
  uint32_t cores;
};

// Each core takes the runs that start in its share of the order.
struct CellRuns {
  CellList list;
  int64_t length;
  int64_t rows;
  int64_t sorted;
  int64_t starts;  // for each core, those of its runs and then the end of its last
  int64_t shares;  // a table: each core's number of runs, and its place in `starts`
  uint32_t cores;
};

constexpr int64_t kNoMarks = -1;

struct CellRunTiling {
  CellRuns runs;
  int64_t rankings[kCellColumns];
  int64_t marks;  // at the first row of each run, this gets the run's place in `starts`
};

struct FillTiling {
  int64_t bytes;
  int32_t value;  // 0 or -1
  uint32_t cores;
};

struct GivenCellTiling {
  Layout cells;
  Digits bounds;
  CellList to;
};

struct GridAxisTiling {
  float low;
  float size;
  float sizeHigh;  // these two add up to the size, and have 12 bits each
  float sizeLow;
  float reciprocal;
  int32_t cells;
};

struct PointCellTiling {
  CloudSet clouds;
  GridAxisTiling axes[3];  // x, y, z
  CellList to;
};

struct VoxelChoiceTiling {
  CloudSet clouds;
  int64_t marks;
  int64_t chosen;  // the marks of the voxels that are kept, in order
  uint32_t maxVoxels;
};

struct VoxelEmitTiling {
  CellRuns runs;
  int64_t chosen;
  uint32_t maxPoints;
  uint32_t cores;
};

struct VoxelReduceTiling {
  CellRuns runs;
  Layout features;  // whose channels are adjacent
  uint32_t channels;
  ElementType resultType;
  Reduction reduction;
  bool traced;  // the sources are wanted
};

constexpr uint32_t kReadingWords = 2;  // an input's row, and the position under which an output reads it

struct ReachTiling {
  ConvolutionWindow window;
  CellList from;
  CellList to;
  int64_t readings;  // one for each cell of `to`
};

struct VoxelTableTiling {
  ConvolutionWindow window;
  CellRuns runs;  // of a submanifold's inputs, and otherwise of the outputs that they reach
  int64_t readings;
  int64_t room;  // rows of the results
};

}  // namespace geomops
