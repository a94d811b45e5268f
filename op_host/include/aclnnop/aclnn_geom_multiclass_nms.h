/* A detector's whole post-processing, with results of a fixed size. */
#ifndef GEOMOPS_ACLNN_GEOM_MULTICLASS_NMS_H
#define GEOMOPS_ACLNN_GEOM_MULTICLASS_NMS_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * boxes is (B, N, 1, 4), or (B, N, C, 4) with a box for each class; scores is (B, C, N). A null `classes` keeps all
 * classes, and a negative maxCandidates all candidates. keptBoxes (B, K, 4) and keptScores (B, K) are float32; labels
 * (B, K), indices (B, K) and counts (B) are int32 or int64. After an image's count, floats are 0 and integers -1.
 */
aclnnStatus aclnnGeomMulticlassNmsGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                   float scoreThreshold, double iouThreshold, bool multiLabel,
                                                   bool classAgnostic, const aclIntArray* classes,
                                                   int64_t maxCandidates, int32_t centerPointBox, aclTensor* keptBoxes,
                                                   aclTensor* keptScores, aclTensor* labels, aclTensor* indices,
                                                   aclTensor* counts, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor);
aclnnStatus aclnnGeomMulticlassNms(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
