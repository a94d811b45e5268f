// The start of the Unified Buffer in a kernel that tests pairs. A pair test places its planes so that no pass has a
// bank conflict, and so must know where they lie:
//
//   0           16 KiB      32 KiB
//   | records   | records   | the pair test's planes ...   | all else, in any order
//
// Its first two planes then fill the rest of the first bank, and the next two start the second.
#pragma once

#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/suppress/tiling.h"

namespace geomops::kernel {

// A kernel makes this before it allocates anything else.
struct PairMemory {
  static constexpr uint32_t kTileBoxes = kPairPlanesStart / 2 / kRecordBytes;

  GEOMOPS_DEVICE static constexpr uint32_t Bytes(uint32_t planeFloats) {
    return kPairPlanesStart + planeFloats * kFloatBytes;
  }

  GEOMOPS_DEVICE PairMemory(TPipe& pipe, uint32_t planeFloats)
      : records(pipe, kTileBoxes * kRecordBytes, 2), planes(Allocate<float>(pipe, planeFloats)) {
    ASSERT(StartsAt(planes, kPairPlanesStart));
  }

  Inbox records;  // of the kept boxes, for a kernel that tests against them
  LocalTensor<float> planes;
};

}  // namespace geomops::kernel
