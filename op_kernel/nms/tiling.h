// The launches of an NMS call, and what each is told. Shared by the host and the kernels.
//
// A list is the scores of one batch and class. With every list's boxes taken in order of falling score:
//   pack    boxes of any format, type and stride -> records
//   sort    scores above the threshold           -> sorted runs of (score, index) entries
//   merge   four runs                            -> one; repeated until a list has one run, its ranking
//   prune   the next window of the ranking       -> the records that no box kept so far suppresses; on all cores
//   select  those survivors                      -> more kept records, greedily; a core for each list
//   emit    kept records                         -> output rows and their count
// Prune and select repeat for each window. All counts stay on the device, so the launches depend on shapes alone.
#pragma once

#include <cstdint>

#include "op_common/box_format.h"
#include "op_kernel/common/layout.h"

namespace geomops {

// A record is one box in one 32-byte block: five floats and three int32.
enum NmsField : uint8_t { kLowX, kLowY, kHighX, kHighY, kArea, kLabelLow, kLabelHigh, kBoxIndex, kNmsFields };

constexpr uint32_t kNmsRecordBytes = 32;
constexpr uint32_t kNmsEntryWords = 2;  // the score, then the box index
constexpr uint32_t kNmsEntryBytes = 8;
constexpr uint32_t kNmsPackBoxes = 512;
constexpr uint32_t kNmsSortScores = 4096;
constexpr uint32_t kNmsMergeWays = 4;
constexpr uint32_t kNmsGroupBoxes = 64;  // one for each lane of a vector instruction, and each bit of a scalar
constexpr uint32_t kNmsEmitRows = 512;

struct NmsPackTiling {
  uint32_t cores;
  Layout boxes;
  Layout labels;
  int64_t batchStride;
  uint32_t batches;
  uint32_t boxCount;
  BoxFormat format;
  bool labelled;
};

struct NmsSortTiling {
  uint32_t cores;
  Layout scores;  // rows are boxes, columns are classes
  int64_t batchStride;
  uint32_t lists;
  uint32_t classes;
  uint32_t boxCount;
  float threshold;
  bool keepEqual;  // "no threshold" is "at least minus infinity", which still drops NaN
};

struct NmsMergeTiling {
  uint32_t cores;
  uint32_t lists;
  uint32_t boxCount;
  uint32_t runPitch;  // entries from one input run to the next
};

// The test `intersection / union > threshold`, in the form that NmsOverlap evaluates.
struct NmsRule {
  float threshold;
  float sureFactor;    // a float above the threshold
  bool exactProduct;   // union * threshold is never rounded
  uint8_t labelWords;  // 0 without labels
};

struct NmsWindowTiling {
  uint32_t pruneCores;
  uint32_t selectCores;
  uint32_t lists;
  uint32_t classes;
  uint32_t boxCount;
  uint32_t limit;
  uint32_t begin;  // the window's first rank
  uint32_t length;
  NmsRule rule;
};

struct NmsEmitTiling {
  uint32_t cores;
  Layout selected;
  int64_t paddedRows;  // 0 for no padding
  uint32_t columns;
  uint32_t lists;
  uint32_t classes;
  uint32_t limit;
  ElementType countType;
  bool counted;
};

}  // namespace geomops
