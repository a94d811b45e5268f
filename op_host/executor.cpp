#include "op_host/executor.h"

#include <array>
#include <cstdio>
#include <new>
#include <string_view>

#include "op_host/float_mode.h"
#include "op_host/waiting_plans.h"
#ifndef GEOMOPS_WITH_CANN
#include "opdev/shim_errors.h"
#endif

namespace geomops {
namespace {

thread_local std::array<char, 1024> lastError;  // fixed, so that running out of memory can be reported
thread_local bool lastErrorIsUnsupported = false;

aclnnStatus Report(Status status, const char* entry, const char* message, bool unsupported = false) {
  lastErrorIsUnsupported = unsupported;
  std::snprintf(lastError.data(), lastError.size(), "%s: %s", entry, message);
#ifdef GEOMOPS_WITH_CANN  // frameworks print aclGetRecentErrMsg(), which has no public way in
  std::fprintf(stderr, "[ERROR] [geomops] %s\n", lastError.data());
#else
  acl_shim::SetRecentErrorMessage(lastError.data());
#endif
  return static_cast<aclnnStatus>(status);
}

// The name of the second phase, from that of the first.
std::string_view SecondPhaseOf(std::string_view first) { return first.substr(0, first.rfind("GetWorkspaceSize")); }

}  // namespace

aclnnStatus ReportException(const char* entry) noexcept {
  try {
    throw;
  } catch (const Unsupported& error) {
    return Report(error.status, entry, error.what(), true);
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
    Plan plan = call(planMaker);
    const uint64_t bytes = plan.workspaceBytes;
    *executor = KeepPlan({entry, std::move(plan)});
    *workspaceSize = bytes;
    return ACL_SUCCESS;
  } catch (...) {
    return ReportException(entry);
  }
}

aclnnStatus Execute(const char* entry, void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                    aclrtStream stream) noexcept {
  const DefaultFloatMode floatMode;
  try {
    RequireNotNull(executor, "executor");
    const auto [maker, plan] = TakePlan(executor);
    Require(SecondPhaseOf(maker) == entry, "executor must come from ", entry, "GetWorkspaceSize, got one from ", maker);
    if (workspaceSize > 0) RequireNotNull(workspace, "workspace");
    Require(workspaceSize >= plan.workspaceBytes, "workspaceSize must be at least ", plan.workspaceBytes, ", got ",
            workspaceSize);
    if (plan.run) RunPlan(entry, plan, static_cast<std::byte*>(workspace), stream);
    return ACL_SUCCESS;
  } catch (...) {
    return ReportException(entry);
  }
}

}  // namespace geomops

const char* geomopsLastError() { return geomops::lastError.data(); }

bool geomopsLastErrorIsUnsupported() { return geomops::lastErrorIsUnsupported; }

aclnnStatus geomopsDestroyExecutor(aclOpExecutor* executor) {
  try {
    if (executor != nullptr) geomops::TakePlan(executor);
    return ACL_SUCCESS;
  } catch (...) {
    return geomops::ReportException(__func__);
  }
}
