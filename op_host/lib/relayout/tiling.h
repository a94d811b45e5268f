// How tensors are copied into another layout or float type.
#pragma once

#include <vector>

#include "op_host/ascend/chip.h"
#include "op_host/view.h"
#include "op_kernel/lib/relayout/tiling.h"

namespace geomops {

// The views have one shape, with elements. One of them is float32; if that is `from` and the other is not, it has an
// axis of stride 1, and its other strides are at least a block and do not overlap.
struct Relayout {
  View<4> from;
  View<4> to;
};

// One launch, for 1 to kRelayoutMostCopies of them.
RelayoutTiling TileRelayouts(const std::vector<Relayout>& relayouts, const Chip& chip);

}  // namespace geomops
