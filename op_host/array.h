// Element 0 of a host array, or nothing if the array is null or empty.
#pragma once

#include <cstdint>
#include <optional>

#include "geomops.h"

namespace geomops {

std::optional<int64_t> FirstValue(const aclIntArray* array);
std::optional<float> FirstValue(const aclFloatArray* array);

}  // namespace geomops
