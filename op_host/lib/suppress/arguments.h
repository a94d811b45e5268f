// The scalar arguments of entries that suppress boxes.
#pragma once

#include <cmath>
#include <cstdint>

#include "op_common/box_format.h"
#include "op_common/element_type.h"
#include "op_host/error.h"

namespace geomops {

inline void CheckIouThreshold(double threshold) {
  Require(threshold >= 0 && threshold <= 1, "iouThreshold must be in [0, 1], got ", threshold);
}

// The IoU of two such boxes exceeds `value` exactly when it exceeds the result, which its type can hold.
inline double RoundDown(double value, ElementType boxes) {
  if (boxes == ElementType::kFloat64) return value;
  const auto nearest = static_cast<float>(value);
  return nearest > value ? std::nextafter(nearest, 0.0F) : nearest;
}

// 0 stands for the entry's own kind of `corners`.
inline BoxFormat FormatOf(int32_t centerPointBox, BoxFormat corners) {
  Require(centerPointBox == 0 || centerPointBox == 1, "centerPointBox must be 0 or 1, got ", centerPointBox);
  return centerPointBox == 1 ? BoxFormat::kCenterSize : corners;
}

}  // namespace geomops
