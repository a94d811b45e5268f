// Ball query on the device: the two launches that op_kernel/stack_ball_query/tiling.h describes.
#include "op_host/stack_ball_query/tiling.h"
#include "op_kernel/stack_ball_query/launch.h"

namespace geomops {

Plan MakePlan(const BallQueryProblem& problem) {
  const BallQuerySchedule schedule = Tile(problem, QueryChip());
  return {schedule.workspaceBytes, [problem, schedule](std::byte* workspace, aclrtStream stream) {
            LaunchBallPrepare(problem.points.data, problem.centers.data, problem.pointCounts.data,
                              problem.centerCounts.data, workspace, schedule.prepare, stream);
            LaunchBallSearch(workspace, problem.indices.data, schedule.search, stream);
          }};
}

}  // namespace geomops
