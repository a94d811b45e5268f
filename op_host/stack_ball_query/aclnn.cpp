#include <algorithm>
#include <cmath>
#include <limits>

#include "aclnnop/aclnn_geom_stack_ball_query.h"
#include "aclnnop/aclnn_stack_ball_query.h"
#include "op_host/executor.h"
#include "op_host/packed.h"
#include "op_host/stack_ball_query/problem.h"
#include "op_host/tensor.h"

using namespace geomops;

namespace {

template <typename Real>
void SetRadii(BallQueryProblem& problem, Real inner, Real outer) {
  problem.hollowSquared = inner * inner;
  problem.radiusSquared = outer * outer;
  // Rounding is monotonic, so a difference above the root gives a square of at least the radius's.
  // No larger difference has a finite square than the root of the largest number, so an infinite radius has a reach
  // too.
  constexpr Real kLargest = std::numeric_limits<Real>::max();
  problem.reach = std::nextafter(std::sqrt(std::min(outer * outer, kLargest)), kLargest);
}

Plan PlanQuery(const aclTensor* xyz, const aclTensor* centerXyz, const aclTensor* xyzBatchCnt,
               const aclTensor* centerXyzBatchCnt, double minRadius, double maxRadius, int64_t sampleNum,
               const aclTensor* out) {
  const auto points = ReadTensor<2>(xyz, "xyz", Kind::kReal);
  const auto centers = ReadTensor<2>(centerXyz, "centerXyz", Kind::kReal);
  const auto pointCounts = ReadTensor<1>(xyzBatchCnt, "xyzBatchCnt", Kind::kInteger);
  const auto centerCounts = ReadTensor<1>(centerXyzBatchCnt, "centerXyzBatchCnt", Kind::kInteger);
  Require(maxRadius > 0, "maxRadius must be above 0, got ", maxRadius);
  Require(minRadius >= 0 && minRadius < maxRadius, "minRadius must be in [0, ", maxRadius, "), got ", minRadius);
  Require(sampleNum >= 1 && sampleNum <= INT32_MAX, "sampleNum must be in [1, 2^31), got ", sampleNum);
  const auto indices = ReadTensor<2>(out, "out", Kind::kInteger);

  RequireSameType(centers, points);
  RequireSameType(centerCounts, pointCounts);
  Require(indices.type == ElementType::kInt32, "out must be int32, got ", indices.type);

  const int64_t m = centers.shape[0];
  Require(points.shape[0] == 3, "xyz must have shape (3, N), got ", points.shape);
  RequireShape(centers, {m, 3});
  RequireShape(centerCounts, pointCounts.shape);
  RequireShape(indices, {m, sampleNum});
  RequireWritable(indices, {points, centers, pointCounts, centerCounts});

  if (m == 0) return Plan{};
  BallQueryProblem problem{points, centers, pointCounts, centerCounts, indices, 0, 0, 0};
  if (points.type == ElementType::kFloat64) {
    SetRadii(problem, minRadius, maxRadius);
  } else {
    SetRadii(problem, static_cast<float>(minRadius), static_cast<float>(maxRadius));
  }
  return MakePlan(problem);
}

}  // namespace

aclnnStatus aclnnStackBallQueryGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz,
                                                const aclTensor* xyzBatchCnt, const aclTensor* centerXyzBatchCnt,
                                                double maxRadius, int64_t sampleNum, const aclTensor* out,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanQuery(xyz, centerXyz, xyzBatchCnt, centerXyzBatchCnt, 0, maxRadius, sampleNum, out);
  });
}

aclnnStatus aclnnStackBallQuery(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomStackBallQueryGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz,
                                                    const aclTensor* xyzBatchCnt, const aclTensor* centerXyzBatchCnt,
                                                    double minRadius, double maxRadius, int64_t sampleNum,
                                                    const aclTensor* out, uint64_t* workspaceSize,
                                                    aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanQuery(xyz, centerXyz, xyzBatchCnt, centerXyzBatchCnt, minRadius, maxRadius, sampleNum, out);
  });
}

aclnnStatus aclnnGeomStackBallQuery(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                    aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomStackBallQuery)
