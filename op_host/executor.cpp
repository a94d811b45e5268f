#include "op_host/executor.h"

#include <array>
#include <cstdio>
#include <memory>
#include <new>

#include "op_host/float_mode.h"

namespace geomops {
namespace {

thread_local std::array<char, 1024> lastError;  // fixed, so that running out of memory can be reported

aclnnStatus Report(Status status, const char* entry, const char* message) {
  std::snprintf(lastError.data(), lastError.size(), "%s: %s", entry, message);
#ifdef GEOMOPS_WITH_CANN  // frameworks print aclGetRecentErrMsg(), which has no public way in
  std::fprintf(stderr, "[ERROR] [geomops] %s\n", lastError.data());
#endif
  return static_cast<aclnnStatus>(status);
}

}  // namespace

aclnnStatus ReportException(const char* entry) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return Report(error.status, entry, error.what());
  } catch (const std::bad_alloc&) {
    return Report(Status::kOutOfMemory, entry, "out of host memory");
  } catch (const std::exception& error) {
    return Report(Status::kInternalError, entry, error.what());
  } catch (...) {
    return Report(Status::kInternalError, entry, "unknown exception");
  }
}

aclnnStatus Prepare(const char* entry, uint64_t* workspaceSize, aclOpExecutor** executor, Plan (*call)(const void*),
                    const void* planMaker) noexcept {
  const DefaultFloatMode floatMode;
  try {
    RequireNotNull(workspaceSize, "workspaceSize");
    RequireNotNull(static_cast<void*>(executor), "executor");
    auto* const plan = new Plan(call(planMaker));
    *workspaceSize = plan->workspaceBytes;
    *executor = reinterpret_cast<aclOpExecutor*>(plan);
    return ACL_SUCCESS;
  } catch (...) {
    return ReportException(entry);
  }
}

aclnnStatus Execute(const char* entry, void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                    aclrtStream stream) noexcept {
  const DefaultFloatMode floatMode;
  const std::unique_ptr<const Plan> plan(reinterpret_cast<Plan*>(executor));
  try {
    RequireNotNull(executor, "executor");
    if (workspaceSize > 0) RequireNotNull(workspace, "workspace");
    Require(workspaceSize >= plan->workspaceBytes, "workspaceSize must be at least ", plan->workspaceBytes, ", got ",
            workspaceSize);
    if (plan->run) RunPlan(entry, *plan, static_cast<std::byte*>(workspace), stream);
    return ACL_SUCCESS;
  } catch (...) {
    return ReportException(entry);
  }
}

}  // namespace geomops

const char* geomopsLastError() { return geomops::lastError.data(); }

void geomopsDestroyExecutor(aclOpExecutor* executor) { delete reinterpret_cast<geomops::Plan*>(executor); }
