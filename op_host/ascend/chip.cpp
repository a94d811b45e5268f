#include "op_host/ascend/chip.h"

#include <algorithm>
#include <map>
#include <new>

#include "acl/acl.h"
#include "op_host/ascend/soc_names.h"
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

struct Device {
  const char* socName;  // the runtime's own string
  Chip chip;
};

int64_t CountCores(int32_t deviceId, aclrtDevAttr kind) {
  int64_t cores = 0;
  Check(aclrtGetDeviceInfo(deviceId, kind, &cores), "aclrtGetDeviceInfo");
  return cores;
}

Device AskRuntime(int32_t deviceId) {
  const char* const name = aclrtGetSocName();
  const std::optional<Family> family = FamilyOf(name != nullptr ? name : "");
  // The 310P has vector cores too, but they lack our calls.
  const bool separate = family == Family::kA2 || family == Family::k950;
  const int64_t cores = CountCores(deviceId, separate ? ACL_DEV_ATTR_VECTOR_CORE_NUM : ACL_DEV_ATTR_AICORE_CORE_NUM);

  if (name == nullptr) Fail(Status::kRuntimeError, "aclrtGetSocName gave no name");
  if (!family) Fail(Status::kRuntimeError, "the chip ", name, " is not supported");
#ifdef GEOMOPS_DEVICE_ARCH
  if (constexpr Family kBuilt{GEOMOPS_DEVICE_ARCH}; family != kBuilt) {
    Fail(Status::kRuntimeError, "this library was built with GEOMOPS_NPU_FAMILY=", NameOf(kBuilt), ", but the chip ",
         name, " is of the ", NameOf(*family), " family");
  }
#endif
  // A query that the driver fails comes back as a success with no cores.
  if (cores < 1) Fail(Status::kRuntimeError, "the runtime reports no cores on device ", deviceId, ", ", name);
  return {name, {static_cast<uint32_t>(cores), *family}};
}

Device Describe(int32_t deviceId) {
#ifdef GEOMOPS_WITH_CANN  // asking goes down to the driver
  thread_local std::map<int32_t, Device> devices;
  if (devices.count(deviceId) == 0) devices.emplace(deviceId, AskRuntime(deviceId));
  return devices.at(deviceId);
#else  // the simulated chip may change between calls
  return AskRuntime(deviceId);
#endif
}

}  // namespace

int32_t CurrentDevice() {
  int32_t deviceId = 0;
  Check(aclrtGetDevice(&deviceId), "aclrtGetDevice");
  return deviceId;
}

Chip ChipFor(const char* operatorName, std::initializer_list<Family> families,
             std::initializer_list<ElementType> types) {
  const auto [name, chip] = Describe(CurrentDevice());
  if (std::count(families.begin(), families.end(), chip.family) == 0) {
    Fail(Status::kRuntimeError, operatorName, " is not supported on the chip ", name);
  }
  for (const ElementType type : types) {
    Require(type != ElementType::kBFloat16 || TraitsOf(chip.family).bfloat16, "bfloat16 is not supported on the chip ",
            name, ": give ", operatorName, " float16 or float32");
  }
  return chip;
}

}  // namespace geomops
