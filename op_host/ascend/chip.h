// What tiling needs to know about the device.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "op_common/element_type.h"
#include "op_kernel/arch/family.h"

namespace geomops {

struct Chip {
  uint32_t vectorCores;  // those that our kernels may use: on the 310P and the 910A, the AI cores
  Family family = Family::kA2;
};

// The chip of the calling thread's device. Throws, naming both, if this library, the operator or one of its tensors'
// types is not for it.
Chip ChipFor(const char* operatorName, std::initializer_list<Family> families,
             std::initializer_list<ElementType> types);

}  // namespace geomops
