#include <cfloat>
#include <cmath>

#include "aclnnop/aclnn_geom_points_in_boxes.h"
#include "op_common/rotated_format.h"
#include "op_host/executor.h"
#include "op_host/packed.h"
#include "op_host/points_in_boxes/problem.h"
#include "op_host/tensor.h"

using namespace geomops;

namespace {

// The rank is that of `out`: 2 for the first box, and 3 for all.
template <size_t Rank>
Plan PlanSearch(const aclTensor* pointsTensor, const aclTensor* boxesTensor, double margin,
                const aclTensor* outTensor) {
  const auto points = ReadTensor<3>(pointsTensor, "points", Kind::kReal);
  const auto boxes = ReadTensor<3>(boxesTensor, "boxes", Kind::kReal);
  Require(std::abs(margin) <= FLT_MAX, "margin must be finite in float32, got ", margin);
  const auto out = ReadTensor<Rank>(outTensor, "out", Rank == 3 ? Kind::kBool : Kind::kInteger);

  RequireSameType(boxes, points);
  const auto [clouds, count, axes] = points.shape;
  Require(axes == 3, "points must have shape (B, N, 3), got ", points.shape);
  RequireShape(boxes, {clouds, boxes.shape[1], kSolidColumns});
  PointsInBoxesProblem problem{points, boxes, {}, margin};
  if constexpr (Rank == 3) {
    RequireShape(out, {clouds, count, boxes.shape[1]});
    problem.out = out;
  } else {
    Require(out.type == ElementType::kInt32, "out must be int32, got ", out.type);
    RequireShape(out, {clouds, count});
    problem.out = {out.data, out.type, {clouds, count, 1}, {out.stride[0], out.stride[1], 1}};
  }
  RequireWritable(out, {points, boxes});
  return out.begin == out.end ? Plan{} : MakePlan(problem);
}

}  // namespace

aclnnStatus aclnnGeomPointsInBoxesGetWorkspaceSize(const aclTensor* points, const aclTensor* boxes, double margin,
                                                   const aclTensor* out, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] { return PlanSearch<2>(points, boxes, margin, out); });
}

aclnnStatus aclnnGeomPointsInBoxes(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomPointsInBoxesAllGetWorkspaceSize(const aclTensor* points, const aclTensor* boxes, double margin,
                                                      const aclTensor* out, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] { return PlanSearch<3>(points, boxes, margin, out); });
}

aclnnStatus aclnnGeomPointsInBoxesAll(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                      aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomPointsInBoxes)
GEOMOPS_PACKED(aclnnGeomPointsInBoxesAll)
