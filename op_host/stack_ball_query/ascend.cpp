// Ball query on the device: one launch and no workspace.
#include "op_host/stack_ball_query/tiling.h"
#include "op_kernel/stack_ball_query/launch.h"

namespace geomops {

Plan MakePlan(const BallQueryProblem& problem) {
  const BallQueryTiling tiling = Tile(problem, QueryChip());
  return {0, [problem, tiling](std::byte* /*workspace*/, aclrtStream stream) {
            LaunchStackBallQuery(problem.points.data, problem.centers.data, problem.pointCounts.data,
                                 problem.centerCounts.data, problem.indices.data, tiling, stream);
          }};
}

}  // namespace geomops
