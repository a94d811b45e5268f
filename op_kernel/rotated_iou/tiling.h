// What the host tells the kernels of rotated IoU.
#pragma once

#include <cstdint>

#include "op_kernel/lib/formula/rotated_programs.h"
#include "op_kernel/lib/layout.h"

namespace geomops {

constexpr uint32_t kRotatedBandBoxes = 32;      // one repeat each
constexpr uint32_t kRotatedGroupBoxes = 64;     // one lane each
constexpr uint32_t kRotatedAlignedPairs = 512;  // in a tile

// The two take turns in the same memory.
constexpr RotatedPools kRotatedIouPools{{24, 17}, {13, kRotatedBandBoxes + 1}};

// How the pairs of a tile lie in it.
enum class Pairing : uint8_t {
  kAligned,
  kFirstInBands,   // a band of the first set against a group of the second, as in the output
  kSecondInBands,  // the other way round, which is transposed on its way out
};

// One set is cut into bands and the other into groups, and a tile is where two cross. Tiles are numbered band after
// band, and each core takes a run of them. Aligned sets count as one band, in groups of kRotatedAlignedPairs.
struct RotatedIouTiling {
  Layout banded;
  Layout grouped;
  Layout overlap;
  int64_t bandedCount;
  int64_t groupedCount;
  int64_t bands;
  int64_t groups;
  int64_t tilesPerCore;
  uint32_t cores;
  uint32_t columns;
  Pairing pairing;
  RotatedPrograms programs;
};

static_assert(sizeof(RotatedIouTiling) <= kMostTilingBytes);

constexpr PlanePool kRotatedGradientPool{34, 9};

// The inputs of the gradient's program, which lie after its pool.
enum GradientPlane : uint8_t {
  kOwnPlane = kRotatedGradientPool.planes,
  kOtherPlane = kOwnPlane + kRotatedFields,
  kResultPlane = kOtherPlane + kRotatedFields,
  kSlopePlane,  // the incoming gradient
  kIsSecondPlane,
  kGradientPlanes,
};

struct RotatedGradientTiling {
  Layout boxes[2];
  Layout values[2];  // the result and the incoming gradient
  Layout gradients[2];
  int64_t rows;
  int64_t rowsPerCore;
  uint32_t cores;
  uint8_t columns;
  uint8_t firstSet;  // of those that want a gradient
  uint8_t endSet;
  RotatedBoxProgram perBox;
  Program<220> perPair;  // its results are the gradient's columns
};

static_assert(sizeof(RotatedGradientTiling) + 6 * sizeof(void*) <= kMostTilingBytes);

}  // namespace geomops
