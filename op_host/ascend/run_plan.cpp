// A launch returns nothing. It leaves its error with the thread, which is read after every call.
#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>

#include "op_host/ascend/runtime_check.h"
#include "op_host/executor.h"
#include "op_host/tensor.h"

namespace geomops {
namespace {

constexpr uintptr_t kWorkspaceAlignment = 32;

// An entry's first launch loads its kernels. If that fails, only this launch has an error: CANN skips the later ones.
struct Loading {
  std::mutex mutex;  // held during a first launch, so that no other thread's is skipped unnoticed
  std::set<const char*> entries;
};
Loading* loading = new Loading;  // never destroyed: a framework's thread may outlive main
std::atomic<aclError> loadingError{ACL_SUCCESS};

// A child starts afresh, as the mutex may be held. Waiting for it instead would hold up a fork behind the runtime's
// locks.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { loading = new Loading; });

aclError Launch(const Plan& plan, std::byte* workspace, aclrtStream stream) {
  aclrtGetLastError(ACL_RT_THREAD_LEVEL);  // clears an older error, which is not ours
  plan.run(workspace, stream);
  return aclrtGetLastError(ACL_RT_THREAD_LEVEL);
}

// Launches the plan only if this is the entry's first call, and says whether it was.
bool LaunchIfFirst(const char* entry, const Plan& plan, std::byte* workspace, aclrtStream stream) {
  const std::lock_guard lock(loading->mutex);
  const bool first = loading->entries.count(entry) == 0;
  if (first && loadingError == ACL_SUCCESS) {
    loadingError = Launch(plan, workspace, stream);
    loading->entries.insert(entry);
  }
  if (loadingError != ACL_SUCCESS) {
    Fail(Status::kRuntimeError, "a kernel's first launch failed with acl error ", loadingError.load(),
         ", so this process cannot use geomops on the device");
  }
  return first;
}

}  // namespace

bool ComputesInFloat64() { return false; }

void RunPlan(const char* entry, const Plan& plan, std::byte* workspace, aclrtStream stream) {
  Require(plan.workspaceBytes == 0 || reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment == 0,
          "workspace must be aligned to ", kWorkspaceAlignment, " bytes, got ", static_cast<void*>(workspace));
  // A thread without a device, or a dead stream, must not pass for kernels that failed to load.
  RequireDevice();
  int32_t streamId = 0;
  CheckRuntime(aclrtStreamGetId(stream, &streamId), "aclrtStreamGetId");

  if (!LaunchIfFirst(entry, plan, workspace, stream)) CheckRuntime(Launch(plan, workspace, stream), "a kernel launch");
}

}  // namespace geomops
