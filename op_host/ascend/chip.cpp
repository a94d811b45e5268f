#include "op_host/ascend/chip.h"

#include <algorithm>

#include "op_host/ascend/runtime_check.h"
#include "op_host/ascend/soc_names.h"
#include "op_host/executor.h"

namespace geomops {
namespace {

// All that the chip has, unless the user has set a limit on the stream or the device.
uint32_t UsableCores(std::optional<Family> family) {
  // The 310P has vector cores too, but they lack our calls.
  const auto kind =
      family == Family::kA2 || family == Family::k950 ? ACL_RT_DEV_RES_VECTOR_CORE : ACL_RT_DEV_RES_CUBE_CORE;
  uint32_t cores = 0;
  if (PlanningFor::stream != nullptr) {
    CheckRuntime(aclrtGetStreamResLimit(*PlanningFor::stream, kind, &cores), "aclrtGetStreamResLimit");
  } else {
    CheckRuntime(aclrtGetResInCurrentThread(kind, &cores), "aclrtGetResInCurrentThread");
  }
  return cores;
}

}  // namespace

Chip ChipFor(const char* operatorName, std::initializer_list<Family> families,
             std::initializer_list<ElementType> types) {
  RequireDevice();
  const char* const name = aclrtGetSocName();
  const std::optional<Family> family = FamilyOf(name != nullptr ? name : "");
  const uint32_t cores = UsableCores(family);  // first, as its failure says why there is no name

  if (name == nullptr) Fail(Status::kRuntimeError, "aclrtGetSocName gave no name");
  if (!family) Fail(Status::kRuntimeError, "the chip ", name, " is not supported");
#ifdef GEOMOPS_DEVICE_ARCH
  if (constexpr Family kBuilt{GEOMOPS_DEVICE_ARCH}; family != kBuilt) {
    Fail(Status::kRuntimeError, "this library was built with GEOMOPS_NPU_FAMILY=", NameOf(kBuilt), ", but the chip ",
         name, " is of the ", NameOf(*family), " family");
  }
#endif
  if (cores == 0) {
    Fail(Status::kRuntimeError, "the runtime reports no cores on the chip ", name,
         ": either the stream or the device is limited to 0, or the driver failed");
  }

  if (std::count(families.begin(), families.end(), *family) == 0) {
    Fail<Unsupported>(Status::kRuntimeError, operatorName, " is not supported on the chip ", name);
  }
  if (!TraitsOf(*family).bfloat16 && std::count(types.begin(), types.end(), ElementType::kBFloat16) > 0) {
    Fail<Unsupported>(Status::kInvalidArgument, "bfloat16 is not supported on the chip ", name, ": give ", operatorName,
                      " float16 or float32");
  }
  return {cores, *family};
}

}  // namespace geomops
