// The seam between the aclnn entries and a back end: op_host/ascend and op_cpu each define MakePlan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "acl/acl.h"
#include "op_host/problem.h"

namespace geomops {

// Made in phase 1 without touching tensor data; run once in phase 2, perhaps on another thread.
struct Plan {
  uint64_t workspaceBytes = 0;
  std::function<void(std::byte* workspace, aclrtStream stream)> run;
};

Plan MakePlan(const IouProblem& problem);
Plan MakePlan(const BallQueryProblem& problem);
Plan MakePlan(const NmsProblem& problem);

}  // namespace geomops
