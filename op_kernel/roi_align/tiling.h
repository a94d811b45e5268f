// What the host tells the kernels of RoIAlign. docs/roi_align.md has a diagram.
#pragma once

#include <cstdint>

#include "op_common/region.h"
#include "op_kernel/lib/layout.h"

namespace geomops {

constexpr int32_t kRoiMostLanes = 256;     // channels that are on chip at a time
constexpr int32_t kRoiPlanarLanes = 16;    // rows of bins that are, where there are too few channels to fill a block
constexpr int32_t kRoiTileFloats = 16384;  // of a map's gradient
constexpr int32_t kRoiWidestTile = 32;
constexpr int32_t kRoiBoundsPiece = 32;  // regions that a core bounds at a time
constexpr int32_t kRoiBoundsPlanes = 4;
constexpr int32_t kRoiBoundsPadding = 64;  // a repeat

// Float32 (item, channel, row, column), whose rows and pixels do not overlap. Strides count elements.
// The channels of a pixel are one run of whole blocks. Only if the kernel is planar, a row of one channel is the run.
struct RoiImages {
  uint64_t address;
  int64_t itemStride;
  int64_t channelStride;
  int64_t rowStride;
  int64_t columnStride;
};

struct RoiMap {
  RoiImages pixels;
  int32_t height;
  int32_t width;
  float scale;
  int32_t firstTileRow;  // backward, among those of all maps of an image
  int64_t firstTile;
};

struct RoiTiling {
  RoiMap maps[roi::kMostMaps];
  RoiImages bins;  // the result, or its gradient. If planar, a column of one channel is the run
  Layout rois;
  Layout levels;
  roi::Pooling pooling;
  bool hasLevels;
  bool planar;
  int32_t mapCount;
  int32_t images;
  int64_t regions;
  int32_t channels;  // rounded up to blocks, unless planar
  int32_t lanes;     // of a chunk; the last may have fewer
  int32_t chunks;    // of channels, or if planar of the rows of bins
  int64_t tasks;
  int32_t run;  // forward, of tasks that a core takes at a time
  uint32_t cores;

  // Backward.
  int32_t tileSide;
  int32_t imageTileRows;
  int64_t imageTiles;
  int64_t boundsPitch;
  uint32_t boundsCores;
};

}  // namespace geomops
