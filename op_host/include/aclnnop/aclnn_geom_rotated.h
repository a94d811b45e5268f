/*
 * Rotated boxes. A box is [cx, cy, w, h, radians], or [x, y, z, dx, dy, dz, heading] with z at its centre.
 * Its first side points along (cos, sin).
 */
#ifndef GEOMOPS_ACLNN_GEOM_ROTATED_H
#define GEOMOPS_ACLNN_GEOM_ROTATED_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * boxes1 is (m, 5) and boxes2 (n, 5), for areas; or both have 7 columns, for volumes. overlap is (m, n), or (m, 1) when
 * aligned. mode "iou" divides the intersection by the union, "iof" by the box from boxes2, and "overlap" by nothing.
 * mode "probiou", for 5 columns, is the similarity of two Gaussians that ultralytics uses.
 * overlap has the boxes' type, except that mode "overlap" of float16 boxes gives float32.
 */
aclnnStatus aclnnGeomRotatedIouGetWorkspaceSize(const aclTensor* boxes1, const aclTensor* boxes2, const char* mode,
                                                bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                                aclOpExecutor** executor);
aclnnStatus aclnnGeomRotatedIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/*
 * The backward pass of an aligned call with the same mode, whose result was overlap. gradOutput is like overlap, and
 * each gradient like the boxes. A gradient that is null, or has no rows, is left out.
 */
aclnnStatus aclnnGeomRotatedIouBackwardGetWorkspaceSize(const aclTensor* boxes1, const aclTensor* boxes2,
                                                        const aclTensor* overlap, const aclTensor* gradOutput,
                                                        const char* mode, aclTensor* gradBoxes1Optional,
                                                        aclTensor* gradBoxes2Optional, uint64_t* workspaceSize,
                                                        aclOpExecutor** executor);
aclnnStatus aclnnGeomRotatedIouBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                        aclrtStream stream);

/* aclnnGeomNms for boxes of shape (N, 5), or (N, 7) seen from above. */
aclnnStatus aclnnGeomRotatedNmsGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                const aclTensor* labels, double iouThreshold, int64_t maxOutput,
                                                bool padded, aclTensor* keep, aclTensor* keepCount,
                                                uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomRotatedNms(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/*
 * The same with two choices. overlap is "iou" or "probiou". Unless greedy, it is Fast NMS: any better box suppresses,
 * kept or not.
 */
aclnnStatus aclnnGeomRotatedNmsV2GetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                  const aclTensor* labels, double iouThreshold, int64_t maxOutput,
                                                  const char* overlap, bool greedy, bool padded, aclTensor* keep,
                                                  aclTensor* keepCount, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor);
aclnnStatus aclnnGeomRotatedNmsV2(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
