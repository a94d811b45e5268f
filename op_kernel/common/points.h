// Points on chip, a plane for each axis, and their distances from a centre.
#pragma once

#include "op_kernel/common/core.h"

namespace geomops::kernel {

constexpr uint32_t kAxes = 3;

struct Point {
  float at[kAxes];
};

// A view of planes that lie `pitch` floats apart: x, y, z, and in some lists a fourth with the points' indices.
struct Points {
  GEOMOPS_DEVICE LocalTensor<float> operator[](uint32_t plane) const { return planes[plane * pitch]; }
  GEOMOPS_DEVICE LocalTensor<int32_t> Indices() const { return (*this)[kAxes].ReinterpretCast<int32_t>(); }

  // The points from `first` on, which is a multiple of 8.
  GEOMOPS_DEVICE Points From(uint32_t first) const { return {planes[first], pitch}; }

  // Read by the scalar pipe.
  GEOMOPS_DEVICE Point At(uint32_t index) const {
    return {{planes.GetValue(index), planes.GetValue(pitch + index), planes.GetValue(2 * pitch + index)}};
  }

  LocalTensor<float> planes;
  uint32_t pitch;
};

// Leaves (dx * dx + dy * dy) + dz * dz in deltas[0], for the caller to wait for. For full speed, the other two deltas
// lie in another bank than that one, and skewed against it.
GEOMOPS_DEVICE void SquaredDistances(const LocalTensor<float> (&deltas)[kAxes], const Points& points, uint32_t count,
                                     const Point& center) {
  const auto n = static_cast<int32_t>(count);
  for (uint32_t axis = 0; axis < kAxes; ++axis) Adds(deltas[axis], points[axis], -center.at[axis], n);
  PipeBarrier<PIPE_V>();
  for (const LocalTensor<float>& delta : deltas) Mul(delta, delta, delta, n);
  for (uint32_t axis = 1; axis < kAxes; ++axis) {
    PipeBarrier<PIPE_V>();
    Add(deltas[0], deltas[0], deltas[axis], n);
  }
}

}  // namespace geomops::kernel
