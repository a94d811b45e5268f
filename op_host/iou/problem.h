// What an IoU call asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include "op_common/iou_formula.h"
#include "op_host/plan.h"
#include "op_host/view.h"

namespace geomops {

// Never empty: m and n are at least 1.
struct IouProblem {
  View<2> boxes;    // (m, 4)
  View<2> gtBoxes;  // (n, 4)
  View<2> overlap;  // (m, n), or (m, 1) when aligned
  IouFormulaOf<double> formula;
  bool aligned;
};

// At least one gradient is wanted.
struct IouGradientProblem {
  IouProblem forward;                // aligned; its `overlap` holds the incoming gradient
  std::array<View<2>, 2> gradients;  // of each set: (m, 4), or without rows if it is not wanted
};

Plan MakePlan(const IouProblem& problem);
Plan MakePlan(const IouGradientProblem& problem);

}  // namespace geomops
