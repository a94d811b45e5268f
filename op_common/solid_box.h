// A turned box in space, in the form that points are tested against. Shared by the host and the kernels.
#pragma once

#include <cstdint>

#include "op_common/rotated_format.h"

namespace geomops {

// Made from its kSolidColumns. The first six are by axis; a reach is half a side, with the margin.
enum SolidBoxField : uint8_t { kBoxX, kBoxY, kBoxZ, kReachX, kReachY, kReachZ, kCosine, kSine, kSolidBoxFields };

}  // namespace geomops
