// What the host tells the IoU kernels.
#pragma once

#include <cstdint>

#include "op_common/iou_formula.h"
#include "op_kernel/lib/formula/program.h"
#include "op_kernel/lib/layout.h"

namespace geomops {

constexpr uint32_t kIouStripColumns = 1024;       // ground-truth boxes that a core holds at a time
constexpr uint32_t kPenalizedStripColumns = 512;  // the same for GIoU, DIoU and CIoU
constexpr uint32_t kIouTilePairs = 4096;          // outputs of one pairwise step
constexpr uint32_t kIouAlignedTile = 1536;        // outputs of one aligned step

// The output is cut into strips of columns. The strips are laid end to end, and each core takes a run of their rows.
// An aligned output is one strip of one column.
struct IouTiling {
  Layout boxes;
  Layout gtBoxes;
  Layout overlap;
  int64_t rows;
  int64_t columns;
  int64_t rowsPerCore;
  uint32_t stripColumns;
  uint32_t cores;
  IouFormula formula;
};

// GIoU, DIoU, CIoU and all gradients run as programs.

constexpr PlanePool kBoxPool{16, 9};    // its inputs are the four coordinates
constexpr PlanePool kPairPool{6, 65};   // its inputs lie beyond it: the quantities of the band, then those of the strip
constexpr uint32_t kBoxQuantities = 8;  // the coordinates, the area, the centre and the angle
using BoxProgram = Program<40>;

struct PairwiseProgramTiling {
  IouTiling shares;
  BoxProgram perBox;
  BoxProgram perPair;
};

constexpr PlanePool kAlignedPool{29, 17};
// Its inputs. An odd distance skews each coordinate against the other box's.
constexpr uint32_t kFirstBoxPlane = 0;
constexpr uint32_t kIncomingPlane = 4;
constexpr uint32_t kSecondBoxPlane = 5;
using AlignedProgram = Program<208>;

struct AlignedProgramTiling {
  IouTiling shares;  // going backward, its `overlap` is the incoming gradient
  bool backward;     // the results have four columns, not one
  uint32_t resultCount;
  Layout results[2];
  AlignedProgram program;
};

static_assert(sizeof(AlignedProgramTiling) <= kMostTilingBytes);

}  // namespace geomops
