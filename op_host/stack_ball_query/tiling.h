// How a ball query is shared among the cores.
#pragma once

#include <optional>

#include "op_host/ascend/chip.h"
#include "op_host/stack_ball_query/problem.h"
#include "op_kernel/stack_ball_query/plain/tiling.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops {

struct BallQuerySchedule {
  GroupTiling prepare;
  BallSearchTiling search;
  std::optional<DirectBallTiling> direct;  // takes the place of both
  uint64_t workspaceBytes;                 // the same for either, so that it never shrinks as a call grows
};

BallQuerySchedule Tile(const BallQueryProblem& problem, const Chip& chip);
PlainBallTiling TilePlainly(const BallQueryProblem& problem, const Chip& chip);

}  // namespace geomops
