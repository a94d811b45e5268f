// What an NMS call asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include <cstdint>
#include <optional>

#include "op_common/box_format.h"
#include "op_common/rotated_format.h"
#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// Both forms of NMS. Labelled NMS is one batch and one class, with a single output column.
// Any extent and the limit may be 0: the count and the padding are still written.
struct NmsProblem {
  View<3> boxes;                  // (B, N, 4), or 5 or 7 columns if rotated
  View<3> scores;                 // (B, C, N)
  std::optional<View<1>> labels;  // (N), int32 or int64
  View<2> selected;               // (at least B * C * limit, 3 or 1), int32 or int64; rows end with the box index
  std::optional<View<1>> count;   // (1), int32 or int64
  BoxFormat format;
  int64_t limit;        // per batch and class, within [0, N]
  double iouThreshold;  // each threshold counts as the nearest float, unless its tensor is float64
  std::optional<double> scoreThreshold;
  bool padded;  // fill the rows after the selected ones with -1

  // Only rotated boxes have a choice of these.
  bool greedy = true;                       // or else any better box suppresses, kept or not
  RotatedMode overlap = RotatedMode::kIou;  // with ProbIoU, the threshold is for the squared Bhattacharyya coefficient,
  float deviations = kFarDeviations;        // which two Gaussians can pass only if they meet within so many
};

Plan MakePlan(const NmsProblem& problem);

}  // namespace geomops
