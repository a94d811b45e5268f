// What the operators on voxels share on every back end. A cell is four integers: cloud, z, y, x.
#pragma once

#include <cstdint>

#include "op_common/integers.h"

namespace geomops {

constexpr uint32_t kCellColumns = 4;
constexpr int32_t kMostCellRows = 1 << 24;  // a row's number is exact as a float
constexpr int32_t kCellLimit = 1 << 30;     // a cell with a larger number is left out, like one with a negative one
constexpr int32_t kLongestGridSide = 1 << 20;
constexpr int32_t kMostPositions = 4096;  // of a convolution's kernel

enum class Reduction : uint8_t { kMean, kSum, kMax };

// A convolution along one axis. Output o reads input o * stride + Shift(position).
struct WindowAxis {
  [[nodiscard]] GEOMOPS_SHARED int32_t Shift(int32_t position) const { return position * dilation - padding; }

  // The most outputs that read one input.
  [[nodiscard]] GEOMOPS_SHARED int32_t Reach() const { return CeilDiv(size, period); }

  int32_t inputs;  // cells of the grid
  int32_t outputs;
  int32_t size;
  int32_t stride;
  int32_t padding;
  int32_t dilation;
  int32_t period;  // of this many positions in a row, one at most reads a given input
};

struct ConvolutionWindow {
  [[nodiscard]] GEOMOPS_SHARED int32_t Reach() const { return axes[0].Reach() * axes[1].Reach() * axes[2].Reach(); }
  [[nodiscard]] GEOMOPS_SHARED int32_t Positions() const { return axes[0].size * axes[1].size * axes[2].size; }

  WindowAxis axes[3];  // z, y, x
  bool submanifold;
};

}  // namespace geomops
