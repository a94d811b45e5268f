// Stores a tile to a strided matrix, and changes no byte between or after its elements. TileWriter is the only user.
//
// Each form is a class TileStore. Its Store takes a tile that has just left a VECOUT queue, and may overwrite it.
#pragma once

#if __NPU_ARCH__ == 2002
#include "op_kernel/arch/store_blocks.h"
#else
#include "op_kernel/arch/store_exact.h"
#endif
