// The operators as compiled for each instruction set. On aarch64 there is only the baseline, which is NEON.
// An operator's plan.cpp specialises MakePlan in the namespace of the level that it is being compiled for.
#pragma once

#include "op_host/plan.h"

namespace geomops {

namespace baseline {
template <class Problem>
Plan MakePlan(const Problem& problem);
}  // namespace baseline

namespace avx2 {
template <class Problem>
Plan MakePlan(const Problem& problem);
}  // namespace avx2

namespace avx512 {
template <class Problem>
Plan MakePlan(const Problem& problem);
}  // namespace avx512

// False under GEOMOPS_CPU_BRUTE_FORCE=1, which lets tests and benchmarks compare the spatial indexes with their
// absence.
bool UseSpatialIndexes();

}  // namespace geomops
