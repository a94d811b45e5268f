// Picks the instruction set, once per process: the best that the CPU has, or the one that GEOMOPS_CPU_LEVEL names.
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "geomops.h"
#include "op_cpu/levels.h"
#include "op_host/executor.h"
#include "op_host/farthest_point_sample/problem.h"
#include "op_host/iou/problem.h"
#include "op_host/multiclass_nms/problem.h"
#include "op_host/nearest_neighbors/problem.h"
#include "op_host/nms/problem.h"
#include "op_host/points_in_boxes/problem.h"
#include "op_host/roi_align/problem.h"
#include "op_host/rotated_iou/problem.h"
#include "op_host/stack_ball_query/problem.h"
#include "op_host/voxels/problem.h"

namespace geomops {
namespace {

enum Level : uint8_t { kBaseline, kAvx2, kAvx512 };
constexpr std::array kLevelNames = {"baseline", "avx2", "avx512"};

// A CPU has every level below its best.
Level BestLevel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw")) {
    return kAvx512;
  }
  if (__builtin_cpu_supports("avx2")) return kAvx2;
#endif
  return kBaseline;
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Level ChooseLevel() {
  const Level best = BestLevel();
  const std::string forced = Environment("GEOMOPS_CPU_LEVEL");
  if (forced.empty()) return best;
  std::string names;
  for (int level = kBaseline; level <= best; ++level) {
    if (forced == kLevelNames[level]) return static_cast<Level>(level);
    names += (names.empty() ? "" : ", ") + std::string(kLevelNames[level]);
  }
  throw std::runtime_error("GEOMOPS_CPU_LEVEL must be a level that this CPU has (" + names + "), got '" + forced + "'");
}

Level CurrentLevel() {
  static const Level kLevel = ChooseLevel();
  return kLevel;
}

template <class Problem>
Plan AtCurrentLevel(const Problem& problem) {
  [[maybe_unused]] const Level level = CurrentLevel();
#ifdef __x86_64__
  if (level == kAvx512) return avx512::MakePlan(problem);
  if (level == kAvx2) return avx2::MakePlan(problem);
#endif
  return baseline::MakePlan(problem);
}

// The type of the coordinates decides the arithmetic.
template <class Problem>
Plan InTypeOf(ElementType coordinates, const Problem& problem) {
  if (coordinates != ElementType::kFloat64) return AtCurrentLevel(problem);
  [[maybe_unused]] const Level level = CurrentLevel();
#ifdef __x86_64__
  if (level == kAvx512) return avx512_float64::MakePlan(problem);
  if (level == kAvx2) return avx2_float64::MakePlan(problem);
#endif
  return baseline_float64::MakePlan(problem);
}

}  // namespace

bool UseSpatialIndexes() { return Environment("GEOMOPS_CPU_BRUTE_FORCE") != "1"; }

// One line for each operator.
Plan MakePlan(const IouProblem& problem) { return InTypeOf(problem.boxes.type, problem); }
Plan MakePlan(const IouGradientProblem& problem) { return InTypeOf(problem.forward.boxes.type, problem); }
Plan MakePlan(const NmsProblem& problem) { return InTypeOf(problem.boxes.type, problem); }
Plan MakePlan(const MulticlassNmsProblem& problem) { return InTypeOf(problem.boxes.type, problem); }
Plan MakePlan(const BallQueryProblem& problem) { return InTypeOf(problem.points.type, problem); }
Plan MakePlan(const RotatedIouProblem& problem) { return InTypeOf(problem.first.type, problem); }
Plan MakePlan(const RotatedGradientProblem& problem) { return InTypeOf(problem.forward.first.type, problem); }
Plan MakePlan(const PointsInBoxesProblem& problem) { return InTypeOf(problem.points.type, problem); }
Plan MakePlan(const SamplingProblem& problem) { return InTypeOf(problem.clouds.points.type, problem); }
Plan MakePlan(const NeighborProblem& problem) { return InTypeOf(problem.points.points.type, problem); }
Plan MakePlan(const RoiAlignProblem& problem) { return InTypeOf(problem.bins.type, problem); }
Plan MakePlan(const VoxelizeProblem& problem) { return InTypeOf(problem.clouds.points.type, problem); }
Plan MakePlan(const VoxelReduceProblem& problem) { return InTypeOf(problem.features.type, problem); }
Plan MakePlan(const VoxelNeighborProblem& problem) { return baseline::MakePlan(problem); }

}  // namespace geomops

extern "C" const char* geomopsCpuLevel() {
  try {
    return geomops::kLevelNames[geomops::CurrentLevel()];
  } catch (...) {
    geomops::ReportException(__func__);
    return "none";
  }
}
