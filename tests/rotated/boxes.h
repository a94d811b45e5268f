// Rotated boxes for the C tests of IoU and of NMS. The library's formula, on one float at a time, gives the exact bits
// to expect, and clipping.h judges that formula.
#pragma once

#include <array>

#include "op_common/rotated_gradient.h"
#include "tests/c/dice.h"
#include "tests/c/one.h"
#include "tests/rotated/clipping.h"

struct RotatedFields {
  One operator()(int field) const { return values[field]; }

  std::array<float, geomops::kRotatedFields> values;
};

inline geomops::RotatedMode RotatedModeOf(const std::string& name) {
  using Mode = geomops::RotatedMode;
  return name == "iou" ? Mode::kIou : name == "iof" ? Mode::kIof : name == "overlap" ? Mode::kOverlap : Mode::kProbIou;
}

inline RotatedFields RotatedBoxAt(const Tensor& boxes, int64_t index, geomops::RotatedMode mode) {
  const auto columns = static_cast<uint32_t>(boxes.shape[1]);
  const auto column = [&](uint32_t c) { return c < columns ? boxes.Float(index * columns + c) : 0; };
  const auto [center, half, axis] = geomops::lanewise::FieldsFor<One>(mode, column, columns);
  const auto [z, halfZ] = geomops::lanewise::FromTheSide<One>(column);
  return {
      {center.x.value, center.y.value, half.x.value, half.y.value, axis.x.value, axis.y.value, z.value, halfZ.value}};
}

// Crowded or sparse; at any angles, or at a few that make edges coincide.
inline Tensor DrawRotatedBoxes(Dice& dice, aclDataType type, int64_t count, int64_t columns) {
  Tensor boxes = dice.Floats(type, {count, columns}, dice.Pick<float>({16, 16, 16, 1000, 1e-8F}));
  if (dice.OneIn(4)) return boxes;
  const float spread = dice.Pick<float>({0.25F, 1, 8});
  const float origin = dice.Pick<float>({0, 0, -8, 3000});
  for (int64_t element = 0; element < boxes.Count(); ++element) {
    const float value = boxes.Float(element);
    const int64_t column = element % columns;
    boxes.SetFloat(element, column < columns / 2   ? origin + value * spread
                            : column < columns - 1 ? value + 1
                                                   : value * 0.3926991F);
  }
  return boxes;
}
