/* The k nearest points of each centre. docs/nearest_neighbors.md has the contract. */
#ifndef GEOMOPS_ACLNN_GEOM_NEAREST_NEIGHBORS_H
#define GEOMOPS_ACLNN_GEOM_NEAREST_NEIGHBORS_H

#include "geomops.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * xyz is (B, N, 3) and centerXyz is (B, M, 3). distances (float32) and indices (int32) are (B, M, k), with k from 1 to
 * 256: the nearest point first, and the lower index first in a tie. A missing neighbour is infinity and -1.
 */
aclnnStatus aclnnGeomNearestNeighborsGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz, int64_t k,
                                                      bool squared, const aclTensor* distances,
                                                      const aclTensor* indices, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor);
aclnnStatus aclnnGeomNearestNeighbors(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                      aclrtStream stream);

/*
 * For clouds of different sizes: xyz is (N, 3), centerXyz is (M, 3), the counts are (B), and the outputs are (M, k).
 * Indices count from the start of their cloud.
 */
aclnnStatus aclnnGeomStackNearestNeighborsGetWorkspaceSize(const aclTensor* xyz, const aclTensor* centerXyz,
                                                           const aclTensor* xyzBatchCnt,
                                                           const aclTensor* centerXyzBatchCnt, int64_t k, bool squared,
                                                           const aclTensor* distances, const aclTensor* indices,
                                                           uint64_t* workspaceSize, aclOpExecutor** executor);
aclnnStatus aclnnGeomStackNearestNeighbors(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                           aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
