// The values of host arrays.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "geomops.h"

namespace geomops {

std::vector<int64_t> ValuesOf(const aclIntArray& array);
std::vector<const aclTensor*> TensorsOf(const aclTensorList& list);

// Nothing if the array is null or empty.
std::optional<int64_t> FirstValue(const aclIntArray* array);
std::optional<float> FirstValue(const aclFloatArray* array);

}  // namespace geomops
