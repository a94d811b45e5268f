// What a rotated IoU call asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include "op_common/rotated_format.h"
#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// Never empty: m and n are at least 1.
struct RotatedIouProblem {
  View<2> first;    // (m, 5 or 7)
  View<2> second;   // (n, as many)
  View<2> overlap;  // (m, n), or (m, 1) when aligned
  RotatedMode mode;
  bool aligned;
};

// The backward pass of an aligned call, whose `overlap` is now an input.
struct RotatedGradientProblem {
  RotatedIouProblem forward;
  View<2> incoming;                  // (m, 1)
  std::array<View<2>, 2> gradients;  // like each set; one may have no rows, if it is not wanted
};

Plan MakePlan(const RotatedIouProblem& problem);
Plan MakePlan(const RotatedGradientProblem& problem);

}  // namespace geomops
