#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string_view>

#include "aclnnop/aclnn_geom_iou.h"
#include "aclnnop/aclnn_iou.h"
#include "op_host/executor.h"
#include "op_host/iou/problem.h"
#include "op_host/packed.h"
#include "op_host/tensor.h"

using namespace geomops;

namespace {

constexpr double kDefaultEps = 1e-7;  // torchvision's CIoU loss does not pass its argument on to DIoU

IouMode ReadMode(const char* mode, std::initializer_list<IouMode> allowed, const char* names) {
  constexpr std::array<std::string_view, 5> kNames{"iou", "iof", "giou", "diou", "ciou"};
  RequireNotNull(mode, "mode");
  const auto found = std::find_if(allowed.begin(), allowed.end(),
                                  [&](IouMode each) { return kNames[static_cast<size_t>(each)] == mode; });
  Require(found != allowed.end(), "mode must be ", names, ", got \"", std::string_view(mode), '"');
  return *found;
}

IouMode ReadPenalizedMode(const char* mode) {
  return ReadMode(mode, {IouMode::kGiou, IouMode::kDiou, IouMode::kCiou}, R"("giou", "diou" or "ciou")");
}

IouFormulaOf<double> FormulaOf(IouMode mode, double eps, bool loss, IouDialect dialect = IouDialect::kTorchvision) {
  Require(eps >= 0 && eps <= FLT_MAX, "eps must be finite and at least 0, got ", eps);
  // An eps of -0 could make a width -0, whose maximum with 0 differs between instruction sets.
  eps = std::abs(eps);
  if (!IsPenalized(mode)) return {mode, loss, eps, 0, 0, 0};
  const double inner = loss && mode == IouMode::kCiou && dialect == IouDialect::kTorchvision ? kDefaultEps : eps;
  return {mode, loss, 0, loss ? inner : 0, inner, eps, dialect};
}

IouFormulaOf<double> ReadLoss(const char* mode, double eps) {
  struct Named {
    std::string_view name;
    IouMode mode;
    IouDialect dialect;
  };
  constexpr std::array<Named, 4> kDialects{{{"mmdet_giou", IouMode::kGiou, IouDialect::kMmdet},
                                            {"mmdet_diou", IouMode::kDiou, IouDialect::kMmdet},
                                            {"mmdet_ciou", IouMode::kCiou, IouDialect::kMmdet},
                                            {"yolo_ciou", IouMode::kCiou, IouDialect::kYolo}}};
  RequireNotNull(mode, "mode");
  for (const Named& each : kDialects) {
    if (each.name == mode) return FormulaOf(each.mode, eps, /*loss=*/true, each.dialect);
  }
  return FormulaOf(ReadPenalizedMode(mode), eps, /*loss=*/true);
}

// The two sets, and a tensor with an element for each pair.
struct Pairs {
  Pairs(const aclTensor* bBoxes, const aclTensor* gtBoxes, const aclTensor* perPair, const char* name)
      : first(ReadTensor<2>(bBoxes, "bBoxes", Kind::kReal)),
        second(ReadTensor<2>(gtBoxes, "gtBoxes", Kind::kReal)),
        values(ReadTensor<2>(perPair, name, Kind::kReal)) {
    RequireSameType(second, first);
    RequireResultType(values, first);
  }

  [[nodiscard]] IouProblem Problem(const IouFormulaOf<double>& formula, bool aligned) const {
    const int64_t m = first.shape[0];
    const int64_t n = second.shape[0];
    RequireShape(first, {m, 4});
    RequireShape(second, {n, 4});
    Require(!aligned || m == n, "aligned needs as many gtBoxes as bBoxes, ", m, ", got ", n);
    RequireShape(values, {m, aligned ? 1 : n});
    return {first, second, values, formula, aligned};
  }

  Tensor<2> first;
  Tensor<2> second;
  Tensor<2> values;
};

Plan PlanForward(const Pairs& pairs, const IouFormulaOf<double>& formula, bool aligned) {
  const IouProblem problem = pairs.Problem(formula, aligned);
  RequireWritable(pairs.values, {pairs.first, pairs.second});
  return pairs.first.shape[0] == 0 || pairs.second.shape[0] == 0 ? Plan{} : MakePlan(problem);
}

// No rows, if it is left out.
Tensor<2> ReadGradient(const aclTensor* tensor, const char* name, const Pairs& pairs, const Footprint& other) {
  if (tensor == nullptr) return {};
  const auto gradient = ReadTensor<2>(tensor, name, Kind::kReal);
  RequireResultType(gradient, pairs.first);
  RequireShape(gradient, {gradient.shape[0] == 0 ? 0 : pairs.first.shape[0], 4});
  RequireWritable(gradient, {pairs.first, pairs.second, pairs.values, other});
  return gradient;
}

Plan PlanBackward(const Pairs& pairs, const IouFormulaOf<double>& formula, aclTensor* gradBBoxes,
                  aclTensor* gradGtBoxes) {
  const IouProblem forward = pairs.Problem(formula, /*aligned=*/true);
  const Tensor<2> first = ReadGradient(gradBBoxes, "gradBBoxesOptional", pairs, {});
  const Tensor<2> second = ReadGradient(gradGtBoxes, "gradGtBoxesOptional", pairs, first);
  return first.shape[0] == 0 && second.shape[0] == 0 ? Plan{} : MakePlan(IouGradientProblem{forward, {first, second}});
}

Plan PlanIou(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, double eps, bool aligned,
             aclTensor* overlap) {
  const Pairs pairs(bBoxes, gtBoxes, overlap, "overlap");
  const IouMode chosen = ReadMode(mode, {IouMode::kIou, IouMode::kIof}, R"("iou" or "iof")");
  return PlanForward(pairs, FormulaOf(chosen, eps, /*loss=*/false), aligned);
}

Plan PlanPenalized(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, double eps, bool aligned,
                   aclTensor* overlap) {
  const Pairs pairs(bBoxes, gtBoxes, overlap, "overlap");
  return PlanForward(pairs, FormulaOf(ReadPenalizedMode(mode), eps, /*loss=*/false), aligned);
}

Plan PlanLoss(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, double eps, aclTensor* loss) {
  const Pairs pairs(bBoxes, gtBoxes, loss, "loss");
  return PlanForward(pairs, ReadLoss(mode, eps), /*aligned=*/true);
}

Plan PlanIouBackward(const aclTensor* bBoxes, const aclTensor* gtBoxes, const aclTensor* gradOutput, const char* mode,
                     double eps, aclTensor* gradBBoxesOptional, aclTensor* gradGtBoxesOptional) {
  const Pairs pairs(bBoxes, gtBoxes, gradOutput, "gradOutput");
  const IouMode chosen = ReadMode(mode, {IouMode::kIou, IouMode::kGiou, IouMode::kDiou, IouMode::kCiou},
                                  R"("iou", "giou", "diou" or "ciou")");
  return PlanBackward(pairs, FormulaOf(chosen, eps, /*loss=*/false), gradBBoxesOptional, gradGtBoxesOptional);
}

Plan PlanLossBackward(const aclTensor* bBoxes, const aclTensor* gtBoxes, const aclTensor* gradOutput, const char* mode,
                      double eps, aclTensor* gradBBoxesOptional, aclTensor* gradGtBoxesOptional) {
  const Pairs pairs(bBoxes, gtBoxes, gradOutput, "gradOutput");
  return PlanBackward(pairs, ReadLoss(mode, eps), gradBBoxesOptional, gradGtBoxesOptional);
}

}  // namespace

aclnnStatus aclnnIouGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, float eps,
                                     bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                     aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanIou(bBoxes, gtBoxes, mode, eps, aligned, overlap); });
}

aclnnStatus aclnnGeomIouGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode, float eps,
                                         bool aligned, aclTensor* overlap, uint64_t* workspaceSize,
                                         aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor,
                 [&] { return PlanPenalized(bBoxes, gtBoxes, mode, eps, aligned, overlap); });
}

aclnnStatus aclnnGeomIouLossGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes, const char* mode,
                                             float eps, aclTensor* loss, uint64_t* workspaceSize,
                                             aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] { return PlanLoss(bBoxes, gtBoxes, mode, eps, loss); });
}

aclnnStatus aclnnGeomIouBackwardGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes,
                                                 const aclTensor* gradOutput, const char* mode, float eps,
                                                 aclTensor* gradBBoxesOptional, aclTensor* gradGtBoxesOptional,
                                                 uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanIouBackward(bBoxes, gtBoxes, gradOutput, mode, eps, gradBBoxesOptional, gradGtBoxesOptional);
  });
}

aclnnStatus aclnnGeomIouLossBackwardGetWorkspaceSize(const aclTensor* bBoxes, const aclTensor* gtBoxes,
                                                     const aclTensor* gradOutput, const char* mode, float eps,
                                                     aclTensor* gradBBoxesOptional, aclTensor* gradGtBoxesOptional,
                                                     uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanLossBackward(bBoxes, gtBoxes, gradOutput, mode, eps, gradBBoxesOptional, gradGtBoxesOptional);
  });
}

aclnnStatus aclnnIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomIou(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomIouLoss(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomIouBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomIouLossBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                     aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED_FROM(aclnnIou, PlanIou)
GEOMOPS_PACKED_FROM(aclnnGeomIou, PlanPenalized)
GEOMOPS_PACKED_FROM(aclnnGeomIouLoss, PlanLoss)
GEOMOPS_PACKED_FROM(aclnnGeomIouBackward, PlanIouBackward)
GEOMOPS_PACKED_FROM(aclnnGeomIouLossBackward, PlanLossBackward)
