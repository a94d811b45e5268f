// Where the program for pairs of rotated boxes finds its planes.
#pragma once

#include "op_kernel/lib/formula/rotated_programs.h"
#include "op_kernel/lib/formula/run_program.h"

namespace geomops::kernel {

// Each field lies `pitch` floats after the one before.
struct RotatedFields {
  GEOMOPS_DEVICE Source operator[](uint32_t field) const { return {memory[field * pitch], walk}; }

  LocalTensor<float> memory;
  uint32_t pitch;
  Walk walk;
};

template <uint32_t kPlanes, uint32_t kPitchRepeats>
struct RotatedPairPlanes {
  static constexpr uint32_t kFloats = kPlanes * PoolPlanes<kPitchRepeats>::kPitch;

  GEOMOPS_DEVICE Source operator[](uint32_t plane) const {
    if (plane < kPlanes) return pool[plane];
    return plane < kPlanes + kRotatedFields ? first[plane - kPlanes] : second[plane - kPlanes - kRotatedFields];
  }

  PoolPlanes<kPitchRepeats> pool;
  RotatedFields first;
  RotatedFields second;
};

}  // namespace geomops::kernel
