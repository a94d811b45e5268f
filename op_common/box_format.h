// What the numbers of a box mean. Shared by the host and the kernels.
#pragma once

#include <cstdint>

namespace geomops {

enum class BoxFormat : uint8_t {
  kMinMax,      // torchvision: [x0, y0, x1, y1] as given
  kAnyCorners,  // ONNX: either diagonal
  kCenterSize,  // ONNX: [x, y, width, height]
  kRotated,     // five or seven numbers: see rotated_format.h
};

}  // namespace geomops
