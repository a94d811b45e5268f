// What the host tells the kernels of points in boxes. docs/points_in_boxes.md has a diagram.
#pragma once

#include <cstdint>

#include "op_kernel/lib/formula/program.h"
#include "op_kernel/lib/layout.h"

namespace geomops {

// The most points and boxes that are on chip at a time, and the most of those that one pass covers.
constexpr uint32_t kInBoxesTile = 512;
constexpr uint32_t kInBoxesChunk = 512;
constexpr uint32_t kInBoxesBand = 64;   // a repeat for each point
constexpr uint32_t kInBoxesGroup = 64;  // a lane for each box

using InBoxesProgram = Program<56>;
constexpr PlanePool kInBoxesPool{24, kInBoxesChunk / kInBoxesGroup + 1};

// A matrix for each cloud.
struct CloudLayout {
  int64_t cloudStride;
  Layout matrix;
};

struct InBoxesTiling {
  CloudLayout points;
  CloudLayout boxes;
  CloudLayout out;
  int64_t pointCount;  // of each cloud
  int64_t boxCount;
  int64_t cloudTiles;  // they differ by one point at most
  int64_t tiles;
  int64_t coreTiles;
  uint32_t cores;
  bool wholeRows;         // a band's flags for all boxes are one run of the output
  InBoxesProgram fields;  // from a box's columns, in the first planes of the pool, to each SolidBoxField
};

}  // namespace geomops
