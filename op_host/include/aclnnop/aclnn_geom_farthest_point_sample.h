/* Farthest point sampling. docs/farthest_point_sample.md has the contract. */
#ifndef GEOMOPS_ACLNN_GEOM_FARTHEST_POINT_SAMPLE_H
#define GEOMOPS_ACLNN_GEOM_FARTHEST_POINT_SAMPLE_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * xyz is (B, N, 3), and out is (B, sampleNum) int32. The first sample of a cloud is its point 0, and each later one is
 * the point that is farthest from all before it; the lower index wins a tie. Every index comes once before
 * the first sample repeats. A point that is not finite is left out, and a cloud without any other gives -1.
 */
aclnnStatus aclnnGeomFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz, int64_t sampleNum, const aclTensor* out,
                                                         uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                         aclrtStream stream);

/* For clouds of different sizes: xyz is (N, 3), and xyzBatchCnt is (B). Indices count from the start of their cloud. */
aclnnStatus aclnnGeomStackFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz, const aclTensor* xyzBatchCnt,
                                                              int64_t sampleNum, const aclTensor* out,
                                                              uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomStackFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                              aclrtStream stream);

/* As in PointNet++: the first sample repeats as soon as all points that are left are copies of samples. */
aclnnStatus aclnnGeomRepeatingFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz, int64_t sampleNum,
                                                                  const aclTensor* out, uint64_t* workspaceSize,
                                                                  aclOpExecutor** executor);
aclnnStatus aclnnGeomRepeatingFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                                  aclrtStream stream);
aclnnStatus aclnnGeomStackRepeatingFarthestPointSampleGetWorkspaceSize(const aclTensor* xyz,
                                                                       const aclTensor* xyzBatchCnt, int64_t sampleNum,
                                                                       const aclTensor* out, uint64_t* workspaceSize,
                                                                       aclOpExecutor** executor);
aclnnStatus aclnnGeomStackRepeatingFarthestPointSample(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                                       aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
