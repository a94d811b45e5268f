// The true overlap of rotated boxes, by clipping one polygon with the other in double. It shares nothing with the
// library, whose formula is held to it within the error that docs/rotated.md allows.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "tests/c/harness.h"
#include "tests/c/tensor.h"

namespace clipping {

constexpr double kAllowedError = 1e-5;  // as a share of the union

struct Box {
  double x, y, z, width, height, depth, cosine, sine;
};

// Nothing for a box whose accuracy is not promised. Unless it is `solid`, its depth is 1.
inline std::optional<Box> BoxAt(const Tensor& boxes, int64_t index, bool solid) {
  const int64_t columns = boxes.shape[1];
  const auto at = [&](int64_t column) -> double { return boxes.Float(index * columns + column); };
  const double angle = at(columns - 1);
  const int64_t sides = columns / 2;
  const Box box{at(0),           at(1),          solid ? at(2) : 0, at(sides), at(sides + 1), solid ? at(5) : 1,
                std::cos(angle), std::sin(angle)};
  const double reach = std::abs(box.x) + std::abs(box.y) + std::abs(box.z) + box.width + box.height + box.depth;
  const bool promised = reach < 0x1p39 && std::min({box.width, box.height, box.depth}) > 0x1p-30 &&
                        box.width <= 100 * box.height && box.height <= 100 * box.width && std::abs(angle) <= 12000;
  return promised ? std::optional(box) : std::nullopt;
}

struct Polygon {
  struct Corner {
    double x, y;
  };

  // The part where x * dx + y * dy <= bound.
  Polygon Clipped(double dx, double dy, double bound) const {
    Polygon left;
    for (int i = 0; i < count; ++i) {
      const Corner from = corners[i];
      const Corner to = corners[(i + 1) % count];
      const double before = from.x * dx + from.y * dy - bound;
      const double after = to.x * dx + to.y * dy - bound;
      if (before <= 0) left.Add(from);
      if ((before <= 0) == (after <= 0)) continue;
      const double share = before / (before - after);
      left.Add({from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)});
    }
    return left;
  }

  double Area() const {
    double twice = 0;
    for (int i = 0; i < count; ++i) {
      twice += corners[i].x * corners[(i + 1) % count].y - corners[i].y * corners[(i + 1) % count].x;
    }
    return std::abs(twice) / 2;
  }

  void Add(Corner corner) { corners.at(count++) = corner; }

  std::array<Corner, 16> corners;
  int count = 0;
};

inline double SharedArea(const Box& a, const Box& b) {
  const double dx = a.x - b.x;
  const double dy = a.y - b.y;
  if (2 * std::max(std::abs(dx), std::abs(dy)) > a.width + a.height + b.width + b.height) return 0;  // saves time
  Polygon polygon;  // of a, with the centre of b as the origin
  for (const auto& [along, across] : {std::pair(0.5, 0.5), {-0.5, 0.5}, {-0.5, -0.5}, {0.5, -0.5}}) {
    polygon.Add({dx + along * a.width * a.cosine - across * a.height * a.sine,
                 dy + along * a.width * a.sine + across * a.height * a.cosine});
  }
  for (const double sign : {1, -1}) {
    polygon = polygon.Clipped(sign * b.cosine, sign * b.sine, b.width / 2)
                  .Clipped(-sign * b.sine, sign * b.cosine, b.height / 2);
  }
  return polygon.Area();
}

struct Volumes {
  double shared, either, second;
};

inline Volumes VolumesOf(const Box& a, const Box& b) {
  const double dz = a.z - b.z;
  const double depth = std::min(dz + a.depth / 2, b.depth / 2) - std::max(dz - a.depth / 2, -b.depth / 2);
  const double shared = SharedArea(a, b) * std::max(depth, 0.0);
  const double second = b.width * b.height * b.depth;
  return {shared, a.width * a.height * a.depth + second - shared, second};
}

// These two return the library's answer, once it has passed.
inline float CheckedOverlap(float value, const std::optional<Box>& a, const std::optional<Box>& b,
                            const std::string& mode) {
  if (!a || !b) return value;
  const auto [shared, either, second] = VolumesOf(*a, *b);
  const double whole = mode == "iou" ? either : mode == "iof" ? second : 1;
  if (!(std::abs(value * whole - shared) <= kAllowedError * either)) {
    harness::Fail("the formula gives ", value, ", and clipping ", shared / whole);
  }
  return value;
}

inline bool CheckedDecision(bool suppresses, const std::optional<Box>& a, const std::optional<Box>& b,
                            double threshold) {
  if (!a || !b) return suppresses;
  const Volumes volumes = VolumesOf(*a, *b);
  const double iou = volumes.shared / volumes.either;
  if (std::abs(iou - threshold) > kAllowedError && suppresses != (iou > threshold)) {
    harness::Fail("the formula decides wrongly on an IoU of ", iou);
  }
  return suppresses;
}

}  // namespace clipping
