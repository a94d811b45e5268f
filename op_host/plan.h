// The seam between the aclnn entries and a back end. Each operator's problem.h declares a MakePlan, which its
// ascend.cpp defines for the device and op_cpu/dispatch.cpp for the CPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "acl/acl.h"

namespace geomops {

// Made in phase 1 without touching tensor data; run once in phase 2, perhaps on another thread.
struct Plan {
  uint64_t workspaceBytes = 0;
  std::function<void(std::byte* workspace, aclrtStream stream)> run;
};

}  // namespace geomops
