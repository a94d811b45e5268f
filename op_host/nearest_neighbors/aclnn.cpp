#include "aclnnop/aclnn_geom_nearest_neighbors.h"
#include "op_host/executor.h"
#include "op_host/nearest_neighbors/problem.h"
#include "op_host/packed.h"

using namespace geomops;

namespace {

template <size_t Rank>
Plan PlanSearch(const aclTensor* xyz, const aclTensor* centerXyz, const aclTensor* xyzBatchCnt,
                const aclTensor* centerXyzBatchCnt, int64_t k, bool squared, const aclTensor* distancesOut,
                const aclTensor* indicesOut) {
  const CloudTensors<Rank> cloud(xyz, "xyz", xyzBatchCnt, "xyzBatchCnt");
  const CloudTensors<Rank> centers(centerXyz, "centerXyz", centerXyzBatchCnt, "centerXyzBatchCnt");
  Require(k >= 1 && k <= kMostNeighbors, "k must be in [1, ", kMostNeighbors, "], got ", k);
  const auto distances = ReadTensor<Rank>(distancesOut, "distances", Kind::kFloating);
  const auto indices = ReadTensor<Rank>(indicesOut, "indices", Kind::kInteger);

  RequireSameType(centers.points, cloud.points);
  RequireSameType(centers.counts, cloud.counts);
  Require(distances.type == ElementType::kFloat32, "distances must be float32, got ", distances.type);
  Require(indices.type == ElementType::kInt32, "indices must be int32, got ", indices.type);

  auto shape = cloud.points.shape;
  shape[Rank - 2] = centers.points.shape[Rank - 2];
  RequireShape(centers.points, shape);
  RequireShape(centers.counts, cloud.counts.shape);
  shape[Rank - 1] = k;
  RequireShape(distances, shape);
  RequireShape(indices, shape);
  RequireWritable(distances, {cloud.points, centers.points, cloud.counts, centers.counts});
  RequireWritable(indices, {cloud.points, centers.points, cloud.counts, centers.counts, distances});

  if (centers.Checked().Points() == 0) return Plan{};
  return MakePlan(NeighborProblem{cloud.Checked(), centers.Checked(), Batched(distances), Batched(indices), squared});
}

}  // namespace

aclnnStatus aclnnGeomNearestNeighborsGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz, int64_t k,
                                                      bool squared, const aclTensor* distances,
                                                      const aclTensor* indices, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanSearch<3>(xyz, centerXyz, nullptr, nullptr, k, squared, distances, indices); });
}

aclnnStatus aclnnGeomNearestNeighbors(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                      aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomStackNearestNeighborsGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz,
                                                           const aclTensor* xyzBatchCnt,
                                                           const aclTensor* centerXyzBatchCnt, int64_t k, bool squared,
                                                           const aclTensor* distances, const aclTensor* indices,
                                                           uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanSearch<2>(xyz, centerXyz, xyzBatchCnt, centerXyzBatchCnt, k, squared, distances, indices);
  });
}

aclnnStatus aclnnGeomStackNearestNeighbors(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                           aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomNearestNeighbors)
GEOMOPS_PACKED(aclnnGeomStackNearestNeighbors)
