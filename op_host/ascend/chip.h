// What tiling needs to know about the device.
#pragma once

#include <cstdint>

namespace geomops {

struct Chip {
  uint32_t vectorCores;
};

// The calling thread's device. Throws if it has chosen none.
int32_t CurrentDevice();

// That device's chip. Throws for a chip that the kernels are not built for.
Chip QueryChip();

}  // namespace geomops
