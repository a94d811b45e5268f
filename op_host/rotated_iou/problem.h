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

Plan MakePlan(const RotatedIouProblem& problem);

}  // namespace geomops
