// The first include of an operator's launch.asc, which holds its kernels' entries and launches. The entries are not in
// the kernels' headers because CANN 8.5 looks a kernel's type up by its file, and can miss one in an included file.
//
// A launch's second argument is a literal 0: CANN 8.5 takes a pointer there, and later versions a size.
#pragma once

#include <cstdint>

#include "op_kernel/lib/core.h"

namespace geomops {

// A launch takes this for a GM_ADDR.
inline uint8_t* Bytes(void* memory) { return static_cast<uint8_t*>(memory); }

}  // namespace geomops
