/* Ball query over stacked batches of points, with CANN's signature. */
#ifndef GEOMOPS_ACLNN_STACK_BALL_QUERY_H
#define GEOMOPS_ACLNN_STACK_BALL_QUERY_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * xyz is (3, N) and centerXyz (M, 3); the two counts are (B), int32 or int64. Each row of out, (M, sampleNum) int32,
 * gets the batch-local indices of the first points closer than maxRadius, padded with the first; an empty ball is [-1,
 * 0, ...].
 */
aclnnStatus aclnnStackBallQueryGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz,
                                                const aclTensor* xyzBatchCnt, const aclTensor* centerXyzBatchCnt,
                                                double maxRadius, int64_t sampleNum, const aclTensor* out,
                                                uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnStackBallQuery(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
