/* Intersection over union, with CANN's signature. */
#ifndef GEOMOPS_ACLNN_IOU_H
#define GEOMOPS_ACLNN_IOU_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * bBoxes (m, 4) and gtBoxes (n, 4) hold [x0, y0, x1, y1] in float32, float16 or bfloat16. overlap has the same type and
 * is (m, n), or (m, 1) when aligned. mode is "iou", or "iof" to divide by the area of gtBoxes. eps is added to each
 * side.
 */
aclnnStatus aclnnIouGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, float eps,
                                     bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                     aclOpExecutor** executor);
aclnnStatus aclnnIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
