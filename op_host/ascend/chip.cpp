#include "op_host/ascend/chip.h"

#include <map>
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

Chip AskRuntime(int32_t deviceId) {
  int64_t cores = 0;
  Check(aclrtGetDeviceInfo(deviceId, ACL_DEV_ATTR_VECTOR_CORE_NUM, &cores), "aclrtGetDeviceInfo");

  const char* const name = aclrtGetSocName();
  if (name == nullptr) Fail(Status::kRuntimeError, "aclrtGetSocName gave no name");
  if (!IsAtlasA2OrA3(name)) {
    Fail(Status::kRuntimeError, "the chip ", name, " is not supported: the kernels are built for Atlas A2 and A3");
  }
  // A query that the driver fails comes back as a success with no cores.
  if (cores < 1) Fail(Status::kRuntimeError, "the runtime reports no vector cores on device ", deviceId, ", ", name);
  return {static_cast<uint32_t>(cores)};
}

}  // namespace

int32_t CurrentDevice() {
  int32_t deviceId = 0;
  Check(aclrtGetDevice(&deviceId), "aclrtGetDevice");
  return deviceId;
}

Chip QueryChip() {
  const int32_t deviceId = CurrentDevice();
#ifdef GEOMOPS_WITH_CANN  // asking goes down to the driver
  thread_local std::map<int32_t, Chip> chips;
  if (chips.count(deviceId) == 0) chips.emplace(deviceId, AskRuntime(deviceId));
  return chips.at(deviceId);
#else  // the simulated chip may change between calls
  return AskRuntime(deviceId);
#endif
}

}  // namespace geomops
