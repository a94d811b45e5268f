// For an operator's launch.asc, which holds its kernels' entries and launches. The entries are not in the kernels'
// headers because CANN 8.5 looks a kernel's type up by its file, and can miss one in an included file.
#pragma once

#include <cstdint>

namespace geomops {

// A launch takes this for a GM_ADDR.
inline uint8_t* Bytes(void* memory) { return static_cast<uint8_t*>(memory); }

}  // namespace geomops
