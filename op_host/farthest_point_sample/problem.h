// What farthest point sampling asks for once its arguments have passed the checks. Every back end plans from this.
#pragma once

#include "op_host/lib/clouds/clouds.h"
#include "op_host/plan.h"

namespace geomops {

// There is at least one cloud and one sample; there may be no points.
struct SamplingProblem {
  Clouds clouds;
  View<2> indices;   // (B, M), int32
  bool takesCopies;  // whether points that lie on a sample are taken too, before the first sample repeats
};

Plan MakePlan(const SamplingProblem& problem);

}  // namespace geomops
