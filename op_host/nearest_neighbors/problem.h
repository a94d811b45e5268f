// What a search for nearest neighbours asks for once its arguments have passed the checks. Every back end plans from
// this.
#pragma once

#include "op_common/neighbors.h"
#include "op_host/lib/clouds/clouds.h"
#include "op_host/plan.h"

namespace geomops {

// There is at least one centre; there may be no points, and in a stack no clouds.
struct NeighborProblem {
  Clouds points;
  Clouds centers;
  View<3> distances;  // float32, shaped like the centres but for its k columns
  View<3> indices;    // int32, likewise
  bool squared;
};

Plan MakePlan(const NeighborProblem& problem);

}  // namespace geomops
