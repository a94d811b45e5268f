// A launch returns nothing; it leaves its error with the thread. Each reading of that writes a line to CANN's log, so
// only an entry's first call is checked, which is where a kernel that cannot be loaded shows.
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string_view>

#include "op_host/ascend/chip.h"
#include "op_host/executor.h"

namespace geomops {
namespace {

constexpr uintptr_t kWorkspaceAlignment = 32;

aclError LaunchChecked(const Plan& plan, std::byte* workspace, aclrtStream stream) {
  aclrtGetLastError(ACL_RT_THREAD_LEVEL);  // clears an older error, which is not ours
  plan.run(workspace, stream);
  return aclrtGetLastError(ACL_RT_THREAD_LEVEL);
}

// Launches the plan only if this is the entry's first call, and says whether it was.
bool LaunchIfFirst(const char* entry, const Plan& plan, std::byte* workspace, aclrtStream stream) {
  static std::mutex mutex;  // held throughout: only the thread that loads the kernels sees that this failed
  static auto& launched = *new std::set<const char*>;  // never destroyed: a framework's thread may outlive main
  static aclError failure = ACL_SUCCESS;

  const std::lock_guard lock(mutex);
  const bool first = launched.count(entry) == 0;
  if (first && failure == ACL_SUCCESS) {
    CurrentDevice();  // a thread without one must not pass for kernels that failed to load
    failure = LaunchChecked(plan, workspace, stream);
    launched.insert(entry);
  }
  // After a failed load, CANN skips later launches without an error.
  if (failure != ACL_SUCCESS) {
    Fail(Status::kRuntimeError, "a kernel's first launch failed with acl error ", failure,
         ", so this process cannot use geomops on the device");
  }
  return first;
}

}  // namespace

void RunPlan(const char* entry, const Plan& plan, std::byte* workspace, aclrtStream stream) {
  Require(plan.workspaceBytes == 0 || reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment == 0,
          "workspace must be aligned to ", kWorkspaceAlignment, " bytes, got ", static_cast<void*>(workspace));
  if (LaunchIfFirst(entry, plan, workspace, stream)) return;

  const char* const checkAll = std::getenv("GEOMOPS_CHECK_LAUNCHES");
  if (checkAll == nullptr || checkAll != std::string_view("1")) return plan.run(workspace, stream);
  const aclError error = LaunchChecked(plan, workspace, stream);
  if (error != ACL_SUCCESS) Fail(Status::kRuntimeError, "a kernel launch failed with acl error ", error);
}

}  // namespace geomops
