#include <cstdint>

#include "op_host/executor.h"

namespace geomops {

constexpr uintptr_t kWorkspaceAlignment = 32;

void RunPlan(const Plan& plan, std::byte* workspace, aclrtStream stream) {
  Require(plan.workspaceBytes == 0 || reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment == 0,
          "workspace must be aligned to ", kWorkspaceAlignment, " bytes, got ", static_cast<void*>(workspace));

  // A launch returns nothing; it leaves its error with the thread. Reading clears that, so an older one is not ours.
  aclrtGetLastError(ACL_RT_THREAD_LEVEL);
  plan.run(workspace, stream);
  const aclError error = aclrtGetLastError(ACL_RT_THREAD_LEVEL);
  if (error != ACL_SUCCESS) Fail(Status::kRuntimeError, "a kernel launch failed with acl error ", error);
}

}  // namespace geomops
