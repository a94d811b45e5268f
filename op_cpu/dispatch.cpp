// Picks the instruction set, once per process: the best that the CPU has, or the one that GEOMOPS_CPU_LEVEL names.
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "geomops.h"
#include "op_cpu/levels.h"

namespace geomops {
namespace {

struct Level {
  const char* name;
  Plan (*iou)(const IouProblem&);
  Plan (*ballQuery)(const BallQueryProblem&);
  Plan (*nms)(const NmsProblem&);
};

// From the oldest to the best.
std::vector<Level> LevelsOfThisCpu() {
  std::vector<Level> levels = {{"baseline", baseline::MakePlan, baseline::MakePlan, baseline::MakePlan}};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    levels.push_back({"avx2", avx2::MakePlan, avx2::MakePlan, avx2::MakePlan});
  }
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw")) {
    levels.push_back({"avx512", avx512::MakePlan, avx512::MakePlan, avx512::MakePlan});
  }
#endif
  return levels;
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Level ChooseLevel() {
  const std::vector<Level> levels = LevelsOfThisCpu();
  const std::string forced = Environment("GEOMOPS_CPU_LEVEL");
  if (forced.empty()) return levels.back();
  std::string names;
  for (const Level& level : levels) {
    if (forced == level.name) return level;
    names += (names.empty() ? "" : ", ") + std::string(level.name);
  }
  throw std::runtime_error("GEOMOPS_CPU_LEVEL must be a level that this CPU has (" + names + "), got '" + forced + "'");
}

const Level& CurrentLevel() {
  static const Level kLevel = ChooseLevel();
  return kLevel;
}

}  // namespace

bool UseSpatialIndexes() { return Environment("GEOMOPS_CPU_BRUTE_FORCE") != "1"; }

Plan MakePlan(const IouProblem& problem) { return CurrentLevel().iou(problem); }
Plan MakePlan(const BallQueryProblem& problem) { return CurrentLevel().ballQuery(problem); }
Plan MakePlan(const NmsProblem& problem) { return CurrentLevel().nms(problem); }

}  // namespace geomops

extern "C" const char* geomopsCpuLevel() {
  try {
    return geomops::CurrentLevel().name;
  } catch (const std::exception&) {
    return "none";  // every operator then fails with the reason
  }
}
