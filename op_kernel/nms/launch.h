// NMS's own kernels, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/nms/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kNmsFamilies;

struct NmsInputs {
  void* boxes;
  void* scores;
  void* labels;
};

template <Family>
void LaunchNmsPrepare(const NmsInputs& inputs, void* workspace, const NmsPrepareTiling& tiling, void* stream);
template <Family>
void LaunchNmsLookUp(void* workspace, const NmsLookupTiling& tiling, void* stream);
template <Family>
void LaunchNmsMark(void* workspace, const NmsMarkTiling& tiling, void* stream);
template <Family>
void LaunchNmsEmit(void* workspace, void* selected, void* count, const NmsEmitTiling& tiling, void* stream);
template <Family>
void LaunchNmsFew(const NmsInputs& inputs, void* workspace, void* selected, void* count, const NmsFewTiling& tiling,
                  const NmsEmitTiling& emit, void* stream);
template <Family>
void LaunchNmsFinish(void* workspace, void* selected, void* count, const WindowTiling& window, const UprightRule& rule,
                     const NmsEmitTiling& emit, void* stream);

}  // namespace geomops
