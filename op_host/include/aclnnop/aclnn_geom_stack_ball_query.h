/* Ball query with hollow balls, as mmcv has them. */
#ifndef GEOMOPS_ACLNN_GEOM_STACK_BALL_QUERY_H
#define GEOMOPS_ACLNN_GEOM_STACK_BALL_QUERY_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * aclnnStackBallQuery without the points that are closer than minRadius, which is in [0, maxRadius). A point on the
 * centre itself is still taken.
 */
aclnnStatus aclnnGeomStackBallQueryGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz,
                                                    const aclTensor* xyzBatchCnt, const aclTensor* centerXyzBatchCnt,
                                                    double minRadius, double maxRadius, int64_t sampleNum,
                                                    const aclTensor* out, uint64_t* workspaceSize,
                                                    aclOpExecutor** executor);
aclnnStatus aclnnGeomStackBallQuery(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
