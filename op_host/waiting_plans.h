// The plans that wait for phase 2. An executor is only a key to one, and is never followed as a pointer, so that a
// spent or a foreign executor is refused instead of crashing. Safe from any thread, and in a forked child.
#pragma once

#include "geomops.h"
#include "op_host/plan.h"

namespace geomops {

struct WaitingPlan {
  const char* maker;  // the name of the function whose phase 1 this was
  Plan plan;
};

aclOpExecutor* KeepPlan(WaitingPlan waiting);

// Spends the executor. Throws if it is spent already, or is none of this library's.
WaitingPlan TakePlan(const aclOpExecutor* executor);

}  // namespace geomops
