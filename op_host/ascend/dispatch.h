// From an operator's list of families to the copy of its kernels that the chip runs.
#pragma once

#include <type_traits>

#include "op_host/ascend/chip.h"
#include "op_host/plan.h"

namespace geomops {

template <Family... kFamilies>
Chip ChipFor(const char* operatorName, Families<kFamilies...> /*families*/, std::initializer_list<ElementType> types) {
  return ChipFor(operatorName, {kFamilies...}, types);
}

// A device library holds the kernels of one family, and the simulator's those of all.
template <Family kFamily, typename Run>
void RunIfBuilt(const Run& run, std::byte* workspace, aclrtStream stream) {
#ifdef GEOMOPS_DEVICE_ARCH
  if constexpr (kFamily == Family{GEOMOPS_DEVICE_ARCH})
#endif
    run(std::integral_constant<Family, kFamily>{}, workspace, stream);
}

// A plan that calls run(family, workspace, stream). `family` is a constant there, to choose launches with.
template <Family... kFamilies, typename Run>
Plan PlanOn(Families<kFamilies...> /*families*/, const Chip& chip, uint64_t workspaceBytes, const Run& run) {
  // A copy that is rounded up to whole blocks may pass the end of the last array.
  constexpr uint64_t kSlackBytes = 32;
  if (workspaceBytes > 0 && !TraitsOf(chip.family).exactCopies) workspaceBytes += kSlackBytes;
  return {workspaceBytes, [family = chip.family, run](std::byte* workspace, aclrtStream stream) {
            ((family == kFamilies ? RunIfBuilt<kFamilies>(run, workspace, stream) : void()), ...);
          }};
}

}  // namespace geomops
