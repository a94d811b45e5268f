// The plain form of ball query, as the host sees it. A call enqueues and returns. Pointers are to global memory.
#pragma once

#include "op_kernel/arch/family.h"
#include "op_kernel/stack_ball_query/plain/tiling.h"

namespace geomops {

constexpr Families<Family::k910A, Family::kKirinX90, Family::kKirin9030> kPlainBallFamilies;

template <Family>
void LaunchPlainBallQuery(void* points, void* centers, void* pointCounts, void* centerCounts, void* indices,
                          const PlainBallTiling& tiling, void* stream);

}  // namespace geomops
