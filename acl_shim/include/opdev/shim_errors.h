// Not CANN's, where an operator has no public way to do this.
#pragma once

namespace acl_shim {

// Sets what aclGetRecentErrMsg gives the calling thread.
void SetRecentErrorMessage(const char* message) noexcept;

}  // namespace acl_shim
