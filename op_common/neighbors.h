// The limits of a search for nearest neighbours. Shared by the host and the kernels.
#pragma once

#include <cstdint>

namespace geomops {

constexpr uint32_t kMostNeighbors = 256;

// A neighbour's squared distance is below this, which is as far as the 950's exact square root goes.
constexpr float kBeyondNeighbors = 0x1p126F;

}  // namespace geomops
