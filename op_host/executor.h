// The two phases that every entry shares. No exception gets past them, and both run in the default float mode.
#pragma once

#include <cstdint>

#include "geomops.h"
#include "op_host/error.h"
#include "op_host/plan.h"

namespace geomops {

// Call while handling an exception: keeps its text for geomopsLastError and returns its status.
aclnnStatus ReportException(const char* entry) noexcept;

// Phase 1. The executor stands for the Plan that `call(planMaker)` returns. `entry` must outlive it.
aclnnStatus Prepare(const char* entry, uint64_t* workspaceSize, aclOpExecutor** executor, Plan (*call)(const void*),
                    const void* planMaker) noexcept;

template <typename PlanMaker>
aclnnStatus Prepare(const char* entry, uint64_t* workspaceSize, aclOpExecutor** executor,
                    const PlanMaker& makePlan) noexcept {
  const auto call = [](const void* maker) { return (*static_cast<const PlanMaker*>(maker))(); };
  return Prepare(entry, workspaceSize, executor, call, &makePlan);
}

// Phase 2. Frees the executor, on failure too. A plan without `run` has nothing to do.
aclnnStatus Execute(const char* entry, void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                    aclrtStream stream) noexcept;

// While one lives, its thread plans for the cores that this stream may use. Otherwise it plans, as CANN's entries do,
// for those of the stream that it last gave to aclrtUseStreamResInCurrentThread.
class PlanningFor {
 public:
  explicit PlanningFor(const aclrtStream* planned) { stream = planned; }
  PlanningFor(const PlanningFor&) = delete;
  PlanningFor& operator=(const PlanningFor&) = delete;
  ~PlanningFor() { stream = nullptr; }

  static inline thread_local const aclrtStream* stream = nullptr;
};

// Calls plan.run, with what the back end needs around it: see ascend/run_plan.cpp and op_cpu/run_plan.cpp.
void RunPlan(const char* entry, const Plan& plan, std::byte* workspace, aclrtStream stream);

}  // namespace geomops
