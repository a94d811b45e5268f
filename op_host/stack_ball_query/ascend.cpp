// Ball query on the device: the launches that op_kernel/stack_ball_query/tiling.h describes, or the plain form.
#include "op_host/ascend/dispatch.h"
#include "op_host/stack_ball_query/tiling.h"
#include "op_kernel/stack_ball_query/launch.h"
#include "op_kernel/stack_ball_query/plain/launch.h"

namespace geomops {
namespace {

Plan PlanByGroups(const BallQueryProblem& problem, const Chip& chip) {
  const BallQuerySchedule schedule = Tile(problem, chip);
  const auto run = [problem, schedule](auto family, std::byte* workspace, aclrtStream stream) {
    if (schedule.direct) {
      return LaunchDirectBallQuery<family>(problem.points.data, problem.centers.data, problem.pointCounts.data,
                                           problem.centerCounts.data, problem.indices.data, *schedule.direct, stream);
    }
    LaunchPrepareGroups<family>(problem.points.data, problem.centers.data, problem.pointCounts.data,
                                problem.centerCounts.data, workspace, schedule.prepare, stream);
    LaunchBallSearch<family>(workspace, problem.indices.data, schedule.prepare.workspace, schedule.search, stream);
  };
  return PlanOn(kBallFamilies, chip, schedule.workspaceBytes, run);
}

Plan PlanPlainly(const BallQueryProblem& problem, const Chip& chip) {
  const auto run = [problem, tiling = TilePlainly(problem, chip)](auto family, std::byte* /*workspace*/,
                                                                  aclrtStream stream) {
    LaunchPlainBallQuery<family>(problem.points.data, problem.centers.data, problem.pointCounts.data,
                                 problem.centerCounts.data, problem.indices.data, tiling, stream);
  };
  return PlanOn(kPlainBallFamilies, chip, 0, run);
}

}  // namespace

Plan MakePlan(const BallQueryProblem& problem) {
  const Chip chip = ChipFor("ball query", kBallFamilies + kPlainBallFamilies, {problem.points.type});
  return kPlainBallFamilies.Has(chip.family) ? PlanPlainly(problem, chip) : PlanByGroups(problem, chip);
}

}  // namespace geomops
