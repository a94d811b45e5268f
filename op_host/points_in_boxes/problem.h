// What points in boxes asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// The output has elements; there may be no boxes.
struct PointsInBoxesProblem {
  [[nodiscard]] bool WantsAll() const { return out.type == ElementType::kBool; }

  View<3> points;  // (B, N, 3)
  View<3> boxes;   // (B, T, 7)
  View<3> out;     // (B, N, T) bool for all boxes, or (B, N, 1) int32 for the first
  double margin;
};

Plan MakePlan(const PointsInBoxesProblem& problem);

}  // namespace geomops
