/* RoIAlign: a small grid of bins for each region of a feature map, each the mean of some bilinear samples. */
#ifndef GEOMOPS_ACLNN_GEOM_ROI_ALIGN_H
#define GEOMOPS_ACLNN_GEOM_ROI_ALIGN_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * features       1 to 8 maps (B, C, H, W), which differ only in H, W and strides; float32, float16 or bfloat16, and on
 *                the cpu back end float64
 * rois           (K, 5): image, x0, y0, x1, y1; or (K, 6): image, cx, cy, w, h, radians. Of any of those types, but
 *                float64 if the maps are, and only then
 * levels         (K), int32 or int64: the map of each region. May be null if there is one map
 * spatialScales  for each map, what turns the regions' unit into its pixels. In host memory, and read only in this
 * phase samplingRatio  samples along each side of a bin, up to 1024; 0 or less for about one to a pixel aligned whether
 * a pixel's centre is at half a unit. If not, sides are also raised to one pixel out            (K, C, rows, columns),
 * of the maps' type. Zeros for a region that is not finite, or whose image or map is absent
 */
aclnnStatus aclnnGeomRoiAlignGetWorkspaceSize(const aclTensorList* features, const aclTensor* rois,
                                              const aclTensor* levels, const double* spatialScales,
                                              int64_t samplingRatio, bool aligned, const aclTensor* out,
                                              uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomRoiAlign(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/* From the gradient of `out` to those of `features`, all of whose elements are written. */
aclnnStatus aclnnGeomRoiAlignBackwardGetWorkspaceSize(const aclTensor* gradOut, const aclTensor* rois,
                                                      const aclTensor* levels, const double* spatialScales,
                                                      int64_t samplingRatio, bool aligned,
                                                      const aclTensorList* gradFeatures, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor);
aclnnStatus aclnnGeomRoiAlignBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                      aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
