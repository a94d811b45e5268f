// The operators as compiled for each instruction set, for floats and for doubles. On aarch64 there is only the
// baseline, which is NEON. An operator's plan.cpp specialises MakePlan in the namespace that it is being compiled for.
#pragma once

#include "op_host/plan.h"

namespace geomops {

// clang-format off
namespace baseline { template <class Problem> Plan MakePlan(const Problem& problem); }
namespace avx2 { template <class Problem> Plan MakePlan(const Problem& problem); }
namespace avx512 { template <class Problem> Plan MakePlan(const Problem& problem); }
namespace baseline_float64 { template <class Problem> Plan MakePlan(const Problem& problem); }
namespace avx2_float64 { template <class Problem> Plan MakePlan(const Problem& problem); }
namespace avx512_float64 { template <class Problem> Plan MakePlan(const Problem& problem); }
// clang-format on

// False under GEOMOPS_CPU_BRUTE_FORCE=1, which lets tests and benchmarks compare the spatial indexes with their
// absence.
bool UseSpatialIndexes();

}  // namespace geomops
