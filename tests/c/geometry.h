// What the naive loops of several operators share.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/c/tensor.h"

struct Box {
  float x0, y0, x1, y1;
};

inline float Min(float a, float b) { return std::isnan(a) || a < b ? a : b; }
inline float Max(float a, float b) { return std::isnan(a) || a > b ? a : b; }

inline Box BoxAt(const Tensor& boxes, int64_t index) {
  return {boxes.Float(4 * index), boxes.Float(4 * index + 1), boxes.Float(4 * index + 2), boxes.Float(4 * index + 3)};
}

// Of a box that holds x, y, width and height.
inline Box AroundCenter(const Box& raw) {
  return {raw.x0 - raw.x1 / 2, raw.y0 - raw.y1 / 2, raw.x0 + raw.x1 / 2, raw.y0 + raw.y1 / 2};
}

inline float Overlap(const Box& a, const Box& b, float eps, bool overSecond) {
  const auto area = [eps](const Box& box) { return ((box.x1 - box.x0) + eps) * ((box.y1 - box.y0) + eps); };
  const float width = Max((Min(a.x1, b.x1) + eps) - Max(a.x0, b.x0), 0);
  const float height = Max((Min(a.y1, b.y1) + eps) - Max(a.y0, b.y0), 0);
  const float shared = width * height;
  return shared / (overSecond ? area(b) : (area(a) + area(b)) - shared);
}

// Where each batch starts, and where the last ends.
inline Dims Boundaries(const Tensor& counts, int64_t total) {
  Dims boundaries = {0};
  for (const int64_t count : counts.Integers()) {
    boundaries.push_back(boundaries.back() + std::clamp<int64_t>(count, 0, total - boundaries.back()));
  }
  return boundaries;
}

// The same for (B, N, 3) points, or for (N, 3) with counts.
inline Dims CloudBoundaries(const Tensor& xyz, const Tensor* counts) {
  if (counts != nullptr) return Boundaries(*counts, xyz.shape[0]);
  Dims boundaries;
  for (int64_t cloud = 0; cloud <= xyz.shape[0]; ++cloud) boundaries.push_back(cloud * xyz.shape[1]);
  return boundaries;
}

struct Point {
  float x, y, z;
};

inline std::vector<Point> PointsOf(const Tensor& xyz, int64_t first, int64_t end) {
  std::vector<Point> points;
  for (int64_t i = first; i < end; ++i)
    points.push_back({xyz.Float(3 * i), xyz.Float(3 * i + 1), xyz.Float(3 * i + 2)});
  return points;
}

inline float SquaredDistance(const Point& a, const Point& b) {
  return ((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)) + (a.z - b.z) * (a.z - b.z);
}
