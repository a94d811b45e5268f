// What a ball query asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// There is at least one centre; there may be no points and no batches. The counts' values are unchecked.
struct BallQueryProblem {
  View<2> points;        // (3, N)
  View<2> centers;       // (M, 3)
  View<1> pointCounts;   // (B)
  View<1> centerCounts;  // (B)
  View<2> indices;       // (M, K), int32
  // These three were worked out in the type that is computed in.
  double hollowSquared;  // of the inner radius; 0 for a solid ball
  double radiusSquared;
  double reach;  // finite; no point of a ball is this far from its centre along any axis
};

Plan MakePlan(const BallQueryProblem& problem);

}  // namespace geomops
