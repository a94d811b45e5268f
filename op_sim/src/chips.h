// What differs between the families of chips, from the vendor's API pages and its headers for each architecture.
// Where neither promises a behaviour, the model takes the reading that breaks more kernels.
#pragma once

#include "op_sim/device.h"
#include "op_sim/instructions.h"

namespace op_sim {

// The two Kirin architectures differ in nothing that is modelled.
enum class Family : uint8_t { kA2, k950, k310P, k910A, kKirin };

template <typename T>
struct PerFamily {
  T values[5];

  constexpr const T& operator[](Family family) const { return values[static_cast<size_t>(family)]; }
};

struct Description {
  Family family;
  const char* name;
  uint32_t ubBytes;
  // The library keeps its temporaries from here on.
  uint32_t scratchBegin;
  // The start of a workspace that the library keeps.
  uint32_t systemWorkspaceBytes;
  // aclrtMalloc rounds a size up to a block, and adds this.
  uint32_t allocationExtraBytes;
  int32_t eventIds;
  // An infinite result becomes the largest finite value, and NaN becomes 0.
  bool saturates;
  // Whether a count, mask or length of 0 is promised to do nothing.
  bool skipsEmptyVectorCalls;
  bool skipsEmptyCopies;
};

const Description& Describe(uint32_t arch);

// Fail unless the chip has the call, and has it for `type`.
void CheckOffered(const Description& chip, Op op);
void CheckOffered(const Description& chip, Op op, Type type);

}  // namespace op_sim
