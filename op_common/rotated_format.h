// What the numbers of a rotated box mean, and which measure of two a call asks for.
#pragma once

#include <cstdint>

#include "op_common/integers.h"

namespace geomops {

constexpr uint32_t kFlatColumns = 5;   // x, y, width, height, angle
constexpr uint32_t kSolidColumns = 7;  // x, y, z, three sides, angle

constexpr bool IsRotatedBox(int64_t columns) { return columns == kFlatColumns || columns == kSolidColumns; }

constexpr uint32_t kCenterZColumn = 2;
constexpr uint32_t kSideZColumn = 5;

// Which of `columns` holds column `flat` of the box as seen from above.
GEOMOPS_SHARED constexpr uint32_t ColumnFromAbove(uint32_t flat, uint32_t columns) {
  return columns == kFlatColumns ? flat : flat + flat / 2;
}

// What the kernels make of those columns: one field more, since the angle becomes a cosine and a sine.
enum RotatedField : uint8_t { kCenterX, kCenterY, kHalfX, kHalfY, kAxisX, kAxisY, kCenterZ, kHalfZ, kRotatedFields };
constexpr uint32_t kFlatFields = kCenterZ;

// What the overlap is divided by.
enum class RotatedMode : uint8_t {
  kIou,      // the union
  kIof,      // the second box
  kOverlap,  // nothing
  kProbIou,  // another measure: see probiou.h
};

// The root of kFarApart, in probiou.h, with room for rounding: two Gaussians that reach so far and do not meet give 0.
constexpr float kFarDeviations = 8.6F;
// A box with a shorter side may be so small that ProbIoU's eps stretches its reach as far as that, at any threshold.
constexpr float kSmallGaussianSide = 0.5F;

}  // namespace geomops
