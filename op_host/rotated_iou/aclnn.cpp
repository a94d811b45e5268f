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
  if (name == "overlap") return RotatedMode::kOverlap;
  Require(name == "probiou", R"(mode must be "iou", "iof", "overlap" or "probiou", got ")", name, '"');
  return RotatedMode::kProbIou;
}

struct Pairs {
  Tensor<2> first;
  Tensor<2> second;
  Tensor<2> result;
};

Pairs ReadPairs(const aclTensor* boxes1, const aclTensor* boxes2, const aclTensor* overlap) {
  return {ReadTensor<2>(boxes1, "boxes1", Kind::kReal), ReadTensor<2>(boxes2, "boxes2", Kind::kReal),
          ReadTensor<2>(overlap, "overlap", Kind::kReal)};
}

RotatedIouProblem ProblemOf(const Pairs& pairs, const char* mode, bool aligned) {
  const auto& [first, second, result] = pairs;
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
  Require(columns == kFlatColumns || divisor != RotatedMode::kProbIou,
          "boxes1 must have 5 columns for ProbIoU, got shape ", first.shape);
  RequireShape(second, {n, columns});
  Require(!aligned || m == n, "aligned needs as many boxes2 as boxes1, ", m, ", got ", n);
  RequireShape(result, {m, aligned ? 1 : n});
  return {first, second, result, divisor, aligned};
}

// Without rows, if it is not wanted.
Tensor<2> ReadGradient(const aclTensor* tensor, const char* name, const Pairs& pairs, const Tensor<2>& incoming,
                       const Tensor<2>& other) {
  if (tensor == nullptr) return {};
  const auto gradient = ReadTensor<2>(tensor, name, Kind::kReal);
  RequireSameType(gradient, pairs.first);
  RequireShape(gradient, {gradient.shape[0] == 0 ? 0 : pairs.first.shape[0], pairs.first.shape[1]});
  RequireWritable(gradient, {pairs.first, pairs.second, pairs.result, incoming, other});
  return gradient;
}

}  // namespace
}  // namespace geomops

using namespace geomops;

aclnnStatus aclnnGeomRotatedIouGetWorkspaceSize(const aclTensor* boxes1, const aclTensor* boxes2, const char* mode,
                                                bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                                aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const Pairs pairs = ReadPairs(boxes1, boxes2, overlap);
    const auto& [first, second, result] = pairs;
    const RotatedIouProblem problem = ProblemOf(pairs, mode, aligned);
    RequireWritable(result, {first, second});
    return first.shape[0] == 0 || second.shape[0] == 0 ? Plan{} : MakePlan(problem);
  });
}

aclnnStatus aclnnGeomRotatedIouBackwardGetWorkspaceSize(const aclTensor* boxes1, const aclTensor* boxes2,
                                                        const aclTensor* overlap, const aclTensor* gradOutput,
                                                        const char* mode, aclTensor* gradBoxes1Optional,
                                                        aclTensor* gradBoxes2Optional, uint64_t* workspaceSize,
                                                        aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const Pairs pairs = ReadPairs(boxes1, boxes2, overlap);
    const RotatedIouProblem forward = ProblemOf(pairs, mode, /*aligned=*/true);
    const auto incoming = ReadTensor<2>(gradOutput, "gradOutput", Kind::kReal);
    RequireSameType(incoming, pairs.result);
    RequireShape(incoming, pairs.result.shape);
    const Tensor<2> first = ReadGradient(gradBoxes1Optional, "gradBoxes1Optional", pairs, incoming, {});
    const Tensor<2> second = ReadGradient(gradBoxes2Optional, "gradBoxes2Optional", pairs, incoming, first);
    if (first.shape[0] == 0 && second.shape[0] == 0) return Plan{};
    return MakePlan(RotatedGradientProblem{forward, incoming, {first, second}});
  });
}

aclnnStatus aclnnGeomRotatedIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomRotatedIouBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                        aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomRotatedIou)
GEOMOPS_PACKED(aclnnGeomRotatedIouBackward)
