// The families of chips, and how they differ. Shared by the host and the kernels; docs/chips.md names their members.
#pragma once

#include <cstdint>

namespace geomops {

// Each value is the family's __NPU_ARCH__. cmake/families.cmake reads these lines.
enum class Family : uint16_t {
  kA2 = 2201,  // and A3
  k950 = 3510,
  k310P = 2002,
  k910A = 1001,
  kKirinX90 = 3003,
  kKirin9030 = 3113,
};

// Those that an operator's kernels are built for. Its launch.h has one such list.
template <Family... kMembers>
struct Families {
  static constexpr bool Has(Family family) { return ((family == kMembers) || ...); }

  template <Family... kOthers>
  constexpr Families<kMembers..., kOthers...> operator+(Families<kOthers...> /*others*/) const {
    return {};
  }
};

struct FamilyTraits {
  uint32_t ubBytes;  // the Unified Buffer, less the library's scratch
  bool bfloat16;
  bool saturates;       // an infinite result becomes the largest finite value, and NaN becomes 0
  bool exactCopies;     // a copy can have any length, and not only whole blocks
  uint32_t entryWords;  // of 32 bits, that a key and its value take when sorted
};

constexpr FamilyTraits TraitsOf(Family family) {
  switch (family) {
    case Family::kA2:
      return {184 * 1024, true, false, true, 2};
    case Family::k950:
      return {248 * 1024, true, false, true, 2};
    case Family::k310P:
    case Family::k910A:
      return {248 * 1024, false, true, false, 8};
    default:
      return {118 * 1024, false, true, false, 2};
  }
}

// How many keys a kernel sorts at a time, if that is `onA2` there. Where entries are four times as large, half as many
// fit, as the Unified Buffer is larger too.
constexpr uint32_t SortCapacity(Family family, uint32_t onA2) {
  return TraitsOf(family).entryWords == 2 ? onA2 : onA2 / 2;
}

}  // namespace geomops
