/* GIoU, DIoU and CIoU as torchvision computes them, their losses, and gradients. */
#ifndef GEOMOPS_ACLNN_GEOM_IOU_H
#define GEOMOPS_ACLNN_GEOM_IOU_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The tensors are those of aclnnIou. mode is "giou", "diou" or "ciou". eps is not added to the sides, but to divisors:
 * it is torchvision's argument, whose default is 1e-7.
 */
aclnnStatus aclnnGeomIouGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, float eps,
                                         bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                         aclOpExecutor** executor);
aclnnStatus aclnnGeomIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/*
 * One minus that measure, for row i with row i. bBoxes and gtBoxes are (m, 4), and loss is (m, 1). The modes
 * "mmdet_giou", "mmdet_diou", "mmdet_ciou" and "yolo_ciou" give the variants of mmdetection and of ultralytics.
 */
aclnnStatus aclnnGeomIouLossGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode,
                                             float eps, aclTensor* loss, uint64_t* workspaceSize,
                                             aclOpExecutor** executor);
aclnnStatus aclnnGeomIouLoss(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/*
 * The backward pass of an aligned call with the same mode and eps: of aclnnGeomIou, or for "iou" of aclnnIou.
 * gradOutput is (m, 1), and the two gradients are (m, 4). All tensors have one type. A gradient that is null, or (0,
 * 4), is left out.
 */
aclnnStatus aclnnGeomIouBackwardGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes,
                                                 const aclTensor* gradOutput, const char* mode, float eps,
                                                 aclTensor* gradBBoxesOptional, aclTensor* gradGtBoxesOptional,
                                                 uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomIouBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/* The same for aclnnGeomIouLoss. */
aclnnStatus aclnnGeomIouLossBackwardGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes,
                                                     const aclTensor* gradOutput, const char* mode, float eps,
                                                     aclTensor* gradBBoxesOptional, aclTensor* gradGtBoxesOptional,
                                                     uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomIouLossBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                     aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
