// The element types that the operators take. Shared by the host and the kernels.
#pragma once

#include <cstdint>

#include "op_common/integers.h"

namespace geomops {

// No device has kFloat64.
enum class ElementType : uint8_t { kFloat32, kFloat16, kBFloat16, kInt32, kInt64, kBool, kFloat64 };

GEOMOPS_SHARED constexpr uint32_t BytesOf(ElementType type) {
  if (type == ElementType::kBool) return 1;
  if (type == ElementType::kFloat16 || type == ElementType::kBFloat16) return 2;
  return type >= ElementType::kInt64 ? 8 : 4;
}

}  // namespace geomops
