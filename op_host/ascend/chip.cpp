#include "op_host/ascend/chip.h"

#include <new>
#include <string_view>

#include "acl/acl.h"
#include "op_host/error.h"

namespace geomops {
namespace {

void Check(aclError error, const char* call) {
  if (error == ACL_ERROR_RT_MEMORY_ALLOCATION) throw std::bad_alloc();
  if (error == ACL_ERROR_RT_CONTEXT_NULL) Fail(Status::kRuntimeError, "this thread has no device: call aclrtSetDevice");
  if (error == ACL_SUCCESS) return;
  const char* const message = aclGetRecentErrMsg();
  Fail(Status::kRuntimeError, call, " failed with acl error ", error, ": ",
       message != nullptr ? message : "no message");
}

// Atlas A2 is Ascend910B1 to B4 and their variants; a bare "Ascend910B" is the older 910. Atlas A3 is Ascend910_93xx.
bool IsAtlasA2OrA3(std::string_view name) {
  constexpr std::string_view kA2 = "Ascend910B";
  constexpr std::string_view kA3 = "Ascend910_93";
  return (name.size() > kA2.size() && name.substr(0, kA2.size()) == kA2) || name.substr(0, kA3.size()) == kA3;
}

}  // namespace

Chip QueryChip() {
  int32_t deviceId = 0;
  Check(aclrtGetDevice(&deviceId), "aclrtGetDevice");
  int64_t cores = 0;
  Check(aclrtGetDeviceInfo(deviceId, ACL_DEV_ATTR_VECTOR_CORE_NUM, &cores), "aclrtGetDeviceInfo");

  const char* const name = aclrtGetSocName();
  if (name == nullptr) Fail(Status::kRuntimeError, "aclrtGetSocName gave no name");
  if (!IsAtlasA2OrA3(name) || cores < 1) {
    Fail(Status::kRuntimeError, "the chip ", name, " is not supported: the kernels are built for Atlas A2 and A3");
  }
  return {static_cast<uint32_t>(cores)};
}

}  // namespace geomops
