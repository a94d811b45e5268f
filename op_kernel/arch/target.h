// The family that this source is being built for.
//
// The simulator's library holds a copy of the kernels for each family. Its build renames the namespace `kernel` in each
// copy, so whatever differs by family must be declared in that namespace.
#pragma once

#include <cfloat>

#include "kernel_operator.h"
#include "op_kernel/arch/family.h"

namespace geomops::kernel {

#ifdef __NPU_ARCH__
constexpr Family kFamily{__NPU_ARCH__};
#else  // CANN's compiler also reads each source as host code
constexpr Family kFamily{GEOMOPS_DEVICE_ARCH};
#endif

constexpr FamilyTraits kTraits = TraitsOf(kFamily);

// Nothing is above it. Where results saturate, no instruction is promised to take an infinity.
constexpr float kLargest = kTraits.saturates ? FLT_MAX : __builtin_inff();

}  // namespace geomops::kernel
