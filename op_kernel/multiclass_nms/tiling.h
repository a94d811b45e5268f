// The launches of multiclass NMS, and what each is told. Shared by the host and the kernels.
//
//   allow      the classes to keep, if they are given -> a bit for each in the workspace
//   scan       all scores -> each anchor's best score and class; and a sample of them -> a bound for each image
//   rank       each slice of an image's anchors -> its best candidates, sorted; again, where the bound proved too high
//   merge      an image's slices -> its ranking (lib/rank)
//   fetch      a window of each ranking -> records, from the caller's boxes
//   prune, compare, select     with a list for each image (lib/suppress)
//   emit       kept records -> the outputs
// Fetch and those three repeat for each window, and prune is in fetch's launch. The first window may have a short
// ranking of its own; rank and merge then come again after it, for the images that are not done.
// docs/multiclass_nms.md explains the method.
#pragma once

#include <cstdint>

#include "op_common/box_format.h"
#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/suppress/upright_rule.h"

namespace geomops {

// A candidate's id is its anchor, shifted left by the bits of a class, plus its class. So ids rise in the order of
// ties. Its record holds the class in kLabelLow and the anchor in kBoxIndex.
constexpr RecordField kRecordScore = kLabelHigh;

constexpr uint32_t kScoreTileBytes = 40 * 1024;
constexpr uint32_t kScanScores = 10240;      // of a tile
constexpr uint32_t kScanAnchors = 1280;      // likewise
constexpr uint32_t kRankAnchors = 64;        // of a tile, which has a word of bits for them
constexpr uint32_t kRankClasses = 1280;      // likewise
constexpr uint32_t kSliceAnchors = 1 << 14;  // the most
constexpr uint32_t kScoreSamples = 512;      // of an image
constexpr uint32_t kAllowedWords = 128;      // that one launch carries
constexpr uint32_t kAllowedWordClasses = 64;

struct MulticlassAllowTiling {
  int64_t to;
  uint64_t words[kAllowedWords];
};

// The caller's scores, and what makes one a candidate's.
struct MulticlassScores {
  Layout layout;  // rows are anchors, columns are classes
  int64_t imageStride;
  int64_t allowed;  // in the workspace; negative if all classes are
  uint32_t images;
  uint32_t anchors;
  uint32_t classes;
  uint32_t classBits;
  float threshold;
  bool multiLabel;
};

// The largest tile of scores, and how it lies on chip. Where a pitch is the caller's stride, the gaps are copied too.
struct ScoreTileShape {
  uint32_t anchors;
  uint32_t classes;
  uint32_t anchorPitch;  // bytes
  uint32_t classPitch;
  bool alongClasses;  // they are the axis with the shorter stride
};

// In the workspace, for each image: every anchor's best score, and the id of that candidate unless `multiLabel`.
struct BestClassPlanes {
  int64_t scores;
  int64_t ids;
  int64_t pitch;
};

struct MulticlassScanTiling {
  uint32_t cores;
  MulticlassScores scores;
  ScoreTileShape tile;
  BestClassPlanes best;
  Runs samples;          // the best of each image's
  uint32_t keptSamples;  // 0 for no sample
};

struct MulticlassRankTiling {
  MulticlassScanTiling scan;
  uint32_t cores;
  ScoreTileShape tile;
  uint32_t slices;  // of an image
  uint32_t sliceAnchors;
  uint32_t most;         // candidates of an image
  uint32_t boundRank;    // if an image has so many samples, the last of them is its bound; 0 for none
  uint32_t earlierMost;  // of the first window's own ranking, if this is the one after it; else 0
  int64_t earlierTable;  // that window's
  int64_t scratch;
  int64_t scratchPitch;  // entries; each core has two such arrays
  Runs to;               // a run for each slice
  uint32_t runPitch;
  int64_t firstCounts;  // a copy of its table, from the first of two launches
  bool again;
};

struct MulticlassFetchTiling {
  WindowTiling window;
  UprightRule rule;
  bool prunes;
  Layout boxes;  // rows are anchors
  int64_t imageStride;
  int64_t classStride;
  uint32_t cores;
  uint32_t classBits;
  BoxFormat format;
};

struct MulticlassEmitTiling {
  uint32_t cores;
  uint32_t images;
  uint32_t rows;
  int64_t table;  // negative if nothing can have been kept
  ListArray kept;
  int64_t imageStride;  // of the boxes
  Layout boxes;
  Layout scores;  // in these four, rows are images
  Layout labels;
  Layout indices;
  Layout counts;
};

}  // namespace geomops
