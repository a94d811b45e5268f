// The kernels of multiclass NMS, as the host sees them. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/multiclass_nms/tiling.h"

namespace geomops {

constexpr Families<Family::kA2, Family::k950, Family::k310P> kMulticlassNmsFamilies;

struct MulticlassOutputs {
  void* boxes;
  void* scores;
  void* labels;
  void* indices;
  void* counts;
};

template <Family>
void LaunchMulticlassAllow(void* workspace, const MulticlassAllowTiling& tiling, void* stream);
template <Family>
void LaunchMulticlassScan(void* scores, void* workspace, const MulticlassScanTiling& tiling, void* stream);
template <Family>
void LaunchMulticlassRank(void* scores, void* workspace, const MulticlassRankTiling& tiling, void* stream);
template <Family>
void LaunchMulticlassFetch(void* boxes, void* workspace, const MulticlassFetchTiling& tiling, void* stream);
template <Family>
void LaunchMulticlassEmit(void* workspace, const MulticlassOutputs& to, const MulticlassEmitTiling& tiling,
                          void* stream);

}  // namespace geomops
