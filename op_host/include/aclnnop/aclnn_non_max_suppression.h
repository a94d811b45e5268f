/* ONNX NonMaxSuppression, with CANN's signature. */
#ifndef GEOMOPS_ACLNN_NON_MAX_SUPPRESSION_H
#define GEOMOPS_ACLNN_NON_MAX_SUPPRESSION_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * boxes is (B, N, 4) and scores (B, C, N). Element 0 of each array is used; a null or empty scoreThreshold means none.
 * selectedIndices, int32 or int64, has at least B * C * min(limit, N) rows: first the selected [batch, class, box],
 * then -1.
 */
aclnnStatus aclnnNonMaxSuppressionGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                   aclIntArray* maxOutputBoxesPerClass, aclFloatArray* iouThreshold,
                                                   aclFloatArray* scoreThreshold, int32_t centerPointBox,
                                                   aclTensor* selectedIndices, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor);
aclnnStatus aclnnNonMaxSuppression(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
