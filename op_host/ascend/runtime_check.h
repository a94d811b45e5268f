// From a status of the acl runtime to an exception.
#pragma once

#include <new>

#include "acl/acl.h"
#include "op_host/error.h"

namespace geomops {

inline void CheckRuntime(aclError error, const char* call) {
  if (error == ACL_SUCCESS) return;
  if (error == ACL_ERROR_RT_MEMORY_ALLOCATION) throw std::bad_alloc();
  if (error == ACL_ERROR_RT_CONTEXT_NULL) Fail(Status::kRuntimeError, "this thread has no device: call aclrtSetDevice");
  const char* const message = aclGetRecentErrMsg();
  Fail(Status::kRuntimeError, call, " failed with acl error ", error, ": ",
       message != nullptr ? message : "no message");
}

inline void RequireDevice() {
  int32_t deviceId = 0;
  CheckRuntime(aclrtGetDevice(&deviceId), "aclrtGetDevice");
}

}  // namespace geomops
