// What a caller may ask of the library without a device.
#include "geomops.h"
#include "op_host/ascend/soc_names.h"

using namespace geomops;

const char* geomopsVersion() { return GEOMOPS_VERSION; }

uint32_t geomopsChipTraits(const char* socName) {
  const std::optional<Family> family = FamilyOf(socName != nullptr ? socName : "");
  if (!family) return 0;
  const FamilyTraits traits = TraitsOf(*family);
  return (traits.saturates ? GEOMOPS_CHIP_SATURATES : 0) | (traits.bfloat16 ? GEOMOPS_CHIP_HAS_BFLOAT16 : 0) |
         (family == Family::k950 ? GEOMOPS_CHIP_DIVIDES_EXACTLY : 0);
}
