// The element types that the operators take. Shared by the host and the kernels.
#pragma once

#include <cstdint>

namespace geomops {

enum class ElementType : uint8_t { kFloat32, kFloat16, kBFloat16, kInt32, kInt64 };

}  // namespace geomops
