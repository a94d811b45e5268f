// From the name that the runtime gives a chip to its family. The device build also asks this, to choose one.
#pragma once

#include <fnmatch.h>

#include <optional>

#include "op_kernel/arch/family.h"

namespace geomops {

inline std::optional<Family> FamilyOf(const char* socName) {
  const auto matches = [socName](const char* pattern) { return fnmatch(pattern, socName, 0) == 0; };
  if (matches("Ascend910B?*") || matches("Ascend910_93*")) return Family::kA2;  // a bare Ascend910B is the older 910
  if (matches("Ascend950PR_*") || matches("Ascend950DT_*")) return Family::k950;
  if (matches("Ascend310P*")) return Family::k310P;
  if (matches("Ascend910[AB]") || matches("Ascend910Pro[AB]") || matches("Ascend910PremiumA")) return Family::k910A;
  if (matches("KirinX90")) return Family::kKirinX90;
  if (matches("Kirin9030")) return Family::kKirin9030;
  return std::nullopt;
}

// As GEOMOPS_NPU_FAMILY and docs/chips.md spell it.
inline const char* NameOf(Family family) {
  switch (family) {
    case Family::kA2:
      return "A2";
    case Family::k950:
      return "950";
    case Family::k310P:
      return "310P";
    case Family::k910A:
      return "910A";
    case Family::kKirinX90:
      return "KirinX90";
    default:
      return "Kirin9030";
  }
}

}  // namespace geomops
