/* NMS with plain scalars, and a count that stays on the device. */
#ifndef GEOMOPS_ACLNN_GEOM_NMS_H
#define GEOMOPS_ACLNN_GEOM_NMS_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * aclnnNonMaxSuppression with the number of selected rows in selectedCount, (1) int32 or int64. A null scoreThreshold
 * means none. The rows after the count are -1 if padded, and unspecified if not.
 */
aclnnStatus aclnnGeomNonMaxSuppressionGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                       int64_t maxOutputBoxesPerClass, float iouThreshold,
                                                       const float* scoreThreshold, int32_t centerPointBox, bool padded,
                                                       aclTensor* selectedIndices, aclTensor* selectedCount,
                                                       uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomNonMaxSuppression(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                       aclrtStream stream);

/*
 * torchvision's nms, or its batched_nms when labels is not null. boxes is (N, 4) xyxy; scores and labels are (N).
 * keep gets box indices by falling score, and has room for min(maxOutput, N); a negative maxOutput means no limit.
 */
aclnnStatus aclnnGeomNmsGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores, const aclTensor* labels,
                                         double iouThreshold, int64_t maxOutput, bool padded, aclTensor* keep,
                                         aclTensor* keepCount, uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomNms(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
