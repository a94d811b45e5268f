/* Which of some turned boxes hold each point of a cloud. */
#ifndef GEOMOPS_ACLNN_GEOM_POINTS_IN_BOXES_H
#define GEOMOPS_ACLNN_GEOM_POINTS_IN_BOXES_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * points  (B, N, 3), float32, float16 or bfloat16
 * boxes   (B, T, 7), of the same type: x, y and z of the centre, the sides dx, dy and dz, and the heading in radians
 * margin  finite; moves the four upright faces outwards. A point on one is outside; one on the top or bottom is inside
 * out     (B, N), int32: the lowest box that holds the point, or -1
 */
aclnnStatus aclnnGeomPointsInBoxesGetWorkspaceSize(const aclTensor* points, const aclTensor* boxes, double margin,
                                                   const aclTensor* out, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor);
aclnnStatus aclnnGeomPointsInBoxes(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream);

/* The same with out (B, N, T), bool: whether each box holds each point. */
aclnnStatus aclnnGeomPointsInBoxesAllGetWorkspaceSize(const aclTensor* points, const aclTensor* boxes, double margin,
                                                      const aclTensor* out, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor);
aclnnStatus aclnnGeomPointsInBoxesAll(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
