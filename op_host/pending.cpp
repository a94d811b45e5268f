// Lets a library link while a back end lacks an operator. A real MakePlan takes precedence.
#include "op_host/error.h"
#include "op_host/plan.h"

namespace geomops {

[[gnu::weak]] Plan MakePlan(const IouProblem&) { Fail(Status::kInternalError, "not in this build"); }
[[gnu::weak]] Plan MakePlan(const BallQueryProblem&) { Fail(Status::kInternalError, "not in this build"); }
[[gnu::weak]] Plan MakePlan(const NmsProblem&) { Fail(Status::kInternalError, "not in this build"); }

}  // namespace geomops
