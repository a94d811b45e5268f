// What a call of multiclass NMS asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include <cstdint>
#include <vector>

#include "op_common/box_format.h"
#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// Any extent may be 0: the counts and the padding are still written.
struct MulticlassNmsProblem {
  static constexpr int64_t kWordClasses = 64;

  View<4> boxes;                  // (B, N, C, 4); classes that share a box have a stride of 0
  View<3> scores;                 // (B, C, N)
  View<3> keptBoxes;              // (B, K, 4), float32; float64 if the boxes are
  View<2> keptScores;             // (B, K), float32
  View<2> labels;                 // (B, K), int32 or int64
  View<2> indices;                // likewise
  View<1> counts;                 // (B), likewise
  std::vector<uint64_t> allowed;  // a bit for each class; empty if no classes were named
  BoxFormat format;
  int64_t candidates;     // the most that an image can have
  int64_t limit;          // the most that it can keep
  double scoreThreshold;  // each threshold counts as the nearest float, unless its tensor is float64
  double iouThreshold;
  bool multiLabel;  // never with a single class
  bool agnostic;
};

Plan MakePlan(const MulticlassNmsProblem& problem);

}  // namespace geomops
