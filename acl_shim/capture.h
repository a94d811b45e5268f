#pragma once

namespace acl_shim {

// For aclrtMemcpy and aclrtMemset, which a capture of any stream forbids unless its mode, or the thread's, is relaxed.
void RequireBlockingAllowed();

}  // namespace acl_shim
