// What the host tells the IoU kernels.
#pragma once

#include <cstdint>

#include "op_kernel/common/layout.h"

namespace geomops {

constexpr uint32_t kIouStripColumns = 1024;  // ground-truth boxes that a core holds at a time
constexpr uint32_t kIouTilePairs = 4096;     // outputs of one pairwise step
constexpr uint32_t kIouAlignedTile = 1536;   // outputs of one aligned step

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
  float eps;
  bool overForeground;
};

}  // namespace geomops
