// Picks the instruction set, once per process: the best that the CPU has, or the one that GEOMOPS_CPU_LEVEL names.
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "geomops.h"
#include "op_cpu/levels.h"
#include "op_host/executor.h"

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

}  // namespace

bool UseSpatialIndexes() { return Environment("GEOMOPS_CPU_BRUTE_FORCE") != "1"; }

// One line for each operator. `struct` declares the problem, so its header is not needed here.
Plan MakePlan(const struct IouProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct IouGradientProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct NmsProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct MulticlassNmsProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct BallQueryProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct RotatedIouProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct PointsInBoxesProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct SamplingProblem& problem) { return AtCurrentLevel(problem); }
Plan MakePlan(const struct NeighborProblem& problem) { return AtCurrentLevel(problem); }

}  // namespace geomops

extern "C" const char* geomopsCpuLevel() {
  try {
    return geomops::kLevelNames[geomops::CurrentLevel()];
  } catch (...) {
    geomops::ReportException(__func__);
    return "none";
  }
}
