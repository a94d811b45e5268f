// What a call asks for once its arguments have passed the checks. Every back end plans from these.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "op_kernel/box_format.h"
#include "op_kernel/element_type.h"

namespace geomops {

// A strided tensor. Strides count elements and are never negative; only an input's may be zero or overlap.
template <size_t Rank>
struct View {
  void* data;  // the first element: the descriptor's offset is already applied
  ElementType type;
  std::array<int64_t, Rank> shape;
  std::array<int64_t, Rank> stride;
};

// Never empty: m and n are at least 1.
struct IouProblem {
  View<2> boxes;    // (m, 4)
  View<2> gtBoxes;  // (n, 4)
  View<2> overlap;  // (m, n), or (m, 1) when aligned
  float eps;
  bool overForeground;  // "iof": divide by the area of gtBoxes
  bool aligned;
};

// There is at least one centre; there may be no points and no batches. The counts' values are unchecked.
struct BallQueryProblem {
  View<2> points;        // (3, N)
  View<2> centers;       // (M, 3)
  View<1> pointCounts;   // (B)
  View<1> centerCounts;  // (B)
  View<2> indices;       // (M, K), int32
  float radiusSquared;
};

// Both forms of NMS. Labelled NMS is one batch and one class, with a single output column.
// Any extent and the limit may be 0: the count and the padding are still written.
struct NmsProblem {
  View<3> boxes;                  // (B, N, 4)
  View<3> scores;                 // (B, C, N)
  std::optional<View<1>> labels;  // (N), int32 or int64
  View<2> selected;               // (at least B * C * limit, 3 or 1), int32 or int64; rows end with the box index
  std::optional<View<1>> count;   // (1), int32 or int64
  BoxFormat format;
  int64_t limit;  // per batch and class, within [0, N]
  float iouThreshold;
  std::optional<float> scoreThreshold;
  bool padded;  // fill the rows after the selected ones with -1
};

}  // namespace geomops
