#include "aclnnop/aclnn_geom_farthest_point_sample.h"
#include "op_host/executor.h"
#include "op_host/farthest_point_sample/problem.h"
#include "op_host/packed.h"

using namespace geomops;

namespace {

enum Copies : uint8_t { kTaken, kLeft };

template <size_t Rank>
Plan PlanSampling(const aclTensor* xyz, const aclTensor* xyzBatchCnt, int64_t sampleNum, const aclTensor* out,
                  Copies copies) {
  const CloudTensors<Rank> given(xyz, "xyz", xyzBatchCnt, "xyzBatchCnt");
  Require(sampleNum >= 0 && sampleNum <= INT32_MAX, "sampleNum must be in [0, 2^31), got ", sampleNum);
  const auto indices = ReadTensor<2>(out, "out", Kind::kInteger);
  Require(indices.type == ElementType::kInt32, "out must be int32, got ", indices.type);

  const Clouds clouds = given.Checked();
  RequireShape(indices, {clouds.Count(), sampleNum});
  RequireWritable(indices, {given.points, given.counts});

  if (clouds.Count() == 0 || sampleNum == 0) return Plan{};
  return MakePlan(SamplingProblem{clouds, indices, copies == kTaken});
}

}  // namespace

aclnnStatus aclnnGeomFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz, int64_t sampleNum, const aclTensor* out,
                                                         uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanSampling<3>(xyz, nullptr, sampleNum, out, kTaken); });
}

aclnnStatus aclnnGeomFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                         aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomStackFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz, const aclTensor* xyzBatchCnt,
                                                              int64_t sampleNum, const aclTensor* out,
                                                              uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanSampling<2>(xyz, xyzBatchCnt, sampleNum, out, kTaken); });
}

aclnnStatus aclnnGeomStackFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                              aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomRepeatingFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz, int64_t sampleNum,
                                                                  const aclTensor* out, uint64_t* workspaceSize,
                                                                  aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanSampling<3>(xyz, nullptr, sampleNum, out, kLeft); });
}

aclnnStatus aclnnGeomRepeatingFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                                  aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomStackRepeatingFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz,
                                                                       const aclTensor* xyzBatchCnt, int64_t sampleNum,
                                                                       const aclTensor* out, uint64_t* workspaceSize,
                                                                       aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanSampling<2>(xyz, xyzBatchCnt, sampleNum, out, kLeft); });
}

aclnnStatus aclnnGeomStackRepeatingFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                                       aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomFarthestPointSample)
GEOMOPS_PACKED(aclnnGeomStackFarthestPointSample)
GEOMOPS_PACKED(aclnnGeomRepeatingFarthestPointSample)
GEOMOPS_PACKED(aclnnGeomStackRepeatingFarthestPointSample)
