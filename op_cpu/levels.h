// The operators as compiled for each instruction set. On aarch64 there is only the baseline, which is NEON.
#pragma once

#include "op_host/plan.h"

namespace geomops {

namespace baseline {
Plan MakePlan(const IouProblem& problem);
Plan MakePlan(const BallQueryProblem& problem);
Plan MakePlan(const NmsProblem& problem);
}  // namespace baseline

namespace avx2 {
Plan MakePlan(const IouProblem& problem);
Plan MakePlan(const BallQueryProblem& problem);
Plan MakePlan(const NmsProblem& problem);
}  // namespace avx2

namespace avx512 {
Plan MakePlan(const IouProblem& problem);
Plan MakePlan(const BallQueryProblem& problem);
Plan MakePlan(const NmsProblem& problem);
}  // namespace avx512

// False under GEOMOPS_CPU_BRUTE_FORCE=1, which lets tests and benchmarks compare the spatial indexes with their
// absence.
bool UseSpatialIndexes();

}  // namespace geomops
