/*
 * Voxels. A cell is a row of four integers: cloud, z, y, x. A given cell with one outside [0, 2^30) is left out.
 *
 * Outputs are contiguous, and int32 unless they are features. count is (1) int64, and gets the number of real rows.
 * The rows after those are unspecified unless padded: then they are 0 in features and numbers of points, and else -1.
 */
#ifndef GEOMOPS_ACLNN_GEOM_VOXELS_H
#define GEOMOPS_ACLNN_GEOM_VOXELS_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Each cloud's first maxVoxels voxels, in the order of their first points. xyz is (N, 3), and xyzBatchCnt (B), or null
 * for one cloud. cells is (R, 4), indices (R, maxPoints) and sizes (R), where R is at least min(N, B * maxVoxels).
 */
aclnnStatus aclnnGeomVoxelizeGetWorkspaceSize(const aclTensor* xyz, const aclTensor* xyzBatchCnt, double sizeX,
                                              double sizeY, double sizeZ, double x0, double y0, double z0, double x1,
                                              double y1, double z1, int64_t maxPoints, int64_t maxVoxels, bool padded,
                                              aclTensor* cells, aclTensor* indices, aclTensor* sizes, aclTensor* count,
                                              uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomVoxelize(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/*
 * The "mean", "sum" or "max" of the rows of features (N, C) that share one of cells (N, 4). reduced is (N, C), of the
 * features' type; voxels (N, 4) gets the distinct cells, sorted; inverse (N) each row's voxel or -1; and sizes (N) each
 * voxel's number of rows. sources is (N, 0), or with "max" it may be (N, C), and then gets the row of each maximum.
 */
aclnnStatus aclnnGeomVoxelReduceGetWorkspaceSize(const aclTensor* features, const aclTensor* cells, const char* reduce,
                                                 bool padded, aclTensor* reduced, aclTensor* voxels, aclTensor* inverse,
                                                 aclTensor* sizes, aclTensor* sources, aclTensor* count,
                                                 uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomVoxelReduce(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream);

/*
 * The table of a sparse convolution over cells (N, 4); those outside the grid are left out. outputs is (R, 4) and table
 * (R, kernelZ * kernelY * kernelX), for any R: a count above R shows that rows were cut off.
 */
aclnnStatus aclnnGeomVoxelNeighborsGetWorkspaceSize(const aclTensor* cells, int64_t depth, int64_t height,
                                                    int64_t width, int64_t kernelZ, int64_t kernelY, int64_t kernelX,
                                                    int64_t strideZ, int64_t strideY, int64_t strideX, int64_t paddingZ,
                                                    int64_t paddingY, int64_t paddingX, int64_t dilationZ,
                                                    int64_t dilationY, int64_t dilationX, bool submanifold, bool padded,
                                                    aclTensor* outputs, aclTensor* table, aclTensor* count,
                                                    uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomVoxelNeighbors(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                    aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
