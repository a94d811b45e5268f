#include <string_view>

#include "aclnnop/aclnn_geom_rotated.h"
#include "op_host/executor.h"
#include "op_host/packed.h"
#include "op_host/rotated_iou/problem.h"
#include "op_host/tensor.h"

namespace geomops {
namespace {

RotatedMode ReadMode(const char* mode) {
  RequireNotNull(mode, "mode");
  const std::string_view name = mode;
  if (name == "iou") return RotatedMode::kIou;
  if (name == "iof") return RotatedMode::kIof;
  Require(name == "overlap", R"(mode must be "iou", "iof" or "overlap", got ")", name, '"');
  return RotatedMode::kOverlap;
}

}  // namespace
}  // namespace geomops

using namespace geomops;

aclnnStatus aclnnGeomRotatedIouGetWorkspaceSize(const aclTensor* boxes1, const aclTensor* boxes2, const char* mode,
                                                bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                                aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const auto first = ReadTensor<2>(boxes1, "boxes1", Kind::kReal);
    const auto second = ReadTensor<2>(boxes2, "boxes2", Kind::kReal);
    const auto result = ReadTensor<2>(overlap, "overlap", Kind::kReal);
    RequireSameType(second, first);
    const RotatedMode divisor = ReadMode(mode);
    if (divisor == RotatedMode::kOverlap && first.type == ElementType::kFloat16) {
      Require(result.type == ElementType::kFloat32,
              "overlap must be float32 for the areas of float16 boxes, as float16 ends below 256 x 256, got ",
              result.type);
    } else {
      RequireResultType(result, first);
    }

    const auto [m, columns] = first.shape;
    const int64_t n = second.shape[0];
    Require(IsRotatedBox(columns), "boxes1 must have 5 or 7 columns, got shape ", first.shape);
    RequireShape(second, {n, columns});
    Require(!aligned || m == n, "aligned needs as many boxes2 as boxes1, ", m, ", got ", n);
    RequireShape(result, {m, aligned ? 1 : n});
    RequireWritable(result, {first, second});

    if (m == 0 || n == 0) return Plan{};
    return MakePlan(RotatedIouProblem{first, second, result, divisor, aligned});
  });
}

aclnnStatus aclnnGeomRotatedIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomRotatedIou)
