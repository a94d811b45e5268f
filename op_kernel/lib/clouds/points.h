// Points on chip, a plane for each axis, and their distances from a centre.
#pragma once

#include "op_kernel/arch/copy.h"
#include "op_kernel/lib/core.h"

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

// Between planes on chip and planes of the workspace, `pitch` floats apart.
GEOMOPS_DEVICE void CopyPlanesIn(const Points& to, const GlobalTensor<float>& from, int64_t pitch, uint32_t planes,
                                 uint32_t count) {
#pragma GCC unroll 1
  for (uint32_t plane = 0; plane < planes; ++plane) CopyIn(to[plane], from[plane * pitch], count);
}

// Stores whole blocks, after what the vector pipe has done and before what it does next.
GEOMOPS_DEVICE void StorePlanes(const GlobalTensor<float>& to, int64_t pitch, const Points& from, uint32_t planes,
                                uint32_t count) {
  Sync<HardEvent::V_MTE3>();
#pragma GCC unroll 1
  for (uint32_t plane = 0; plane < planes; ++plane)
    CopyOut(to[plane * pitch], from[plane], RoundUp(count, kBlockFloats));
  Sync<HardEvent::MTE3_V>();
}

// Room to work out squared distances. Those from several centres may lie side by side, and share the barriers.
// For full speed, dy and dz lie in another bank than dx, and skewed against it.
struct Distances {
  GEOMOPS_DEVICE const LocalTensor<float>& operator[](uint32_t axis) const { return deltas[axis]; }

  // Puts the differences between some points and a centre in the lanes from `first` on.
  GEOMOPS_DEVICE void Subtract(uint32_t first, const Points& points, uint32_t count, const Point& center) const {
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Adds(deltas[axis][first], points[axis], -center.at[axis], static_cast<int32_t>(count));
    }
  }

  // Leaves (dx * dx + dy * dy) + dz * dz in the place of dx, ready to be read.
  GEOMOPS_DEVICE void SumSquares(uint32_t count) const {
    const auto n = static_cast<int32_t>(count);
    PipeBarrier<PIPE_V>();
    for (const LocalTensor<float>& delta : deltas) Mul(delta, delta, delta, n);
    for (uint32_t axis = 1; axis < kAxes; ++axis) {
      PipeBarrier<PIPE_V>();
      Add(deltas[0], deltas[0], deltas[axis], n);
    }
    PipeBarrier<PIPE_V>();
  }

  LocalTensor<float> deltas[kAxes];
};

}  // namespace geomops::kernel
