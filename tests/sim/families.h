#pragma once

#include <cstdint>

namespace sim_test {

// Stores two words: the __NPU_ARCH__ that the kernel was built for, and the floats in a sort record.
template <uint32_t kArch>
void LaunchIdentify(uint8_t* out, void* stream);

}  // namespace sim_test
