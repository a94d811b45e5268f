// What the host tells the kernel that copies tensors into another layout or float type.
#pragma once

#include <cstdint>

#include "op_kernel/lib/layout.h"

namespace geomops {

constexpr uint32_t kRelayoutTile = 8192;        // elements
constexpr uint32_t kRelayoutPaddedTile = 9216;  // with the padding of its rows
constexpr uint32_t kRelayoutStep = 16;          // a tile's sides are multiples of it
constexpr int32_t kRelayoutMostCopies = 8;      // in a launch

// A tensor as a grid of matrices.
struct RelayoutSide {
  uint64_t address;
  int64_t outerStride;
  int64_t innerStride;
  Layout matrix;
};

// One side or both are float32. Extents are the source's.
struct RelayoutCopy {
  RelayoutSide from;
  RelayoutSide to;
  int64_t innerCount;
  int64_t rows;
  int64_t columns;
  int64_t tiles;
  uint32_t tileRows;
  uint32_t tileColumns;
  uint32_t pitch;
  bool transposes;  // a column of the source is a row of the destination
  bool wholeTiles;  // one copy loads a tile. If not, the destination is float32
};

struct RelayoutTiling {
  RelayoutCopy copies[kRelayoutMostCopies];
  int64_t tiles;  // of all
  uint32_t cores;
};

}  // namespace geomops
