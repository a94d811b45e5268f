// What an IoU call asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// Never empty: m and n are at least 1.
struct IouProblem {
  View<2> boxes;    // (m, 4)
  View<2> gtBoxes;  // (n, 4)
  View<2> overlap;  // (m, n), or (m, 1) when aligned
  float eps;
  bool overForeground;  // "iof": divide by the area of gtBoxes
  bool aligned;
};

Plan MakePlan(const IouProblem& problem);

}  // namespace geomops
