// The entry of multiclass NMS.
#include <algorithm>
#include <cmath>

#include "aclnnop/aclnn_geom_multiclass_nms.h"
#include "op_common/integers.h"
#include "op_host/array.h"
#include "op_host/executor.h"
#include "op_host/lib/suppress/arguments.h"
#include "op_host/multiclass_nms/problem.h"
#include "op_host/packed.h"
#include "op_host/tensor.h"

namespace geomops {
namespace {

void CheckShapes(const Tensor<4>& boxes, const Tensor<3>& scores) {
  const int64_t images = boxes.shape[0];
  const int64_t anchors = boxes.shape[1];
  const int64_t classes = scores.shape[1];
  RequireShape(scores, {images, classes, anchors});
  RequireShape(boxes, {images, anchors, boxes.shape[2] == 1 ? 1 : classes, 4});
  Require(images <= 1 << 24 && anchors <= 1 << 24, "scores must hold at most 2^24 images and anchors, got shape ",
          scores.shape);
  Require(classes <= 1 << 20, "scores must hold at most 2^20 classes, got shape ", scores.shape);
  Require(classes * anchors <= 1 << 30, "scores must hold at most 2^30 for an image, got shape ", scores.shape);
}

std::vector<uint64_t> AllowedClasses(const aclIntArray* wanted, int64_t classes) {
  constexpr int64_t kWordClasses = MulticlassNmsProblem::kWordClasses;
  if (wanted == nullptr) return {};
  std::vector<uint64_t> allowed(CeilDiv(classes, kWordClasses));
  for (const int64_t label : ValuesOf(*wanted)) {
    Require(label >= 0 && label < classes, "classes must be at least 0 and below the ", classes, " of scores, got ",
            label);
    allowed[label / kWordClasses] |= uint64_t{1} << label % kWordClasses;
  }
  return allowed;
}

template <size_t Rank>
Tensor<Rank> ReadOutput(const aclTensor* tensor, const char* name, Kind kind, const std::array<int64_t, Rank>& shape,
                        std::initializer_list<Footprint> others) {
  const auto output = ReadTensor<Rank>(tensor, name, kind);
  RequireShape(output, shape);
  RequireWritable(output, others);
  return output;
}

Plan PlanDetection(const aclTensor* boxes, const aclTensor* scores, double scoreThreshold, double iouThreshold,
                   bool multiLabel, bool classAgnostic, const aclIntArray* classes, int64_t maxCandidates,
                   int32_t centerPointBox, aclTensor* keptBoxes, aclTensor* keptScores, aclTensor* labels,
                   aclTensor* indices, aclTensor* counts) {
  auto given = ReadTensor<4>(boxes, "boxes", Kind::kReal);
  const auto table = ReadTensor<3>(scores, "scores", Kind::kReal);
  CheckShapes(given, table);
  Require(!std::isnan(scoreThreshold), "scoreThreshold must not be NaN");
  CheckIouThreshold(iouThreshold);

  const int64_t images = table.shape[0];
  const int64_t classCount = table.shape[1];
  const int64_t rows = ReadTensor<3>(keptBoxes, "keptBoxes", Kind::kReal).shape[1];
  Require(images * rows <= INT32_MAX, "keptBoxes must have fewer than 2^31 rows in all, got ", images * rows);
  const auto corners = ReadOutput<3>(keptBoxes, "keptBoxes", Kind::kReal, {images, rows, 4}, {given, table});
  const auto best = ReadOutput<2>(keptScores, "keptScores", Kind::kFloating, {images, rows}, {given, table, corners});
  const ElementType wide = given.type == ElementType::kFloat64 ? given.type : ElementType::kFloat32;
  Require(corners.type == wide, "keptBoxes must be ", wide, ", got ", corners.type);
  Require(best.type == ElementType::kFloat32, "keptScores must be float32, got ", best.type);
  const auto kinds = ReadOutput<2>(labels, "labels", Kind::kInteger, {images, rows}, {given, table, corners, best});
  const auto anchors =
      ReadOutput<2>(indices, "indices", Kind::kInteger, {images, rows}, {given, table, corners, best, kinds});
  const auto totals =
      ReadOutput<1>(counts, "counts", Kind::kInteger, {images}, {given, table, corners, best, kinds, anchors});

  if (given.shape[2] == 1) given.stride[2] = 0;
  given.shape[2] = classCount;
  const bool everyClass = multiLabel && classCount > 1;
  int64_t candidates = table.shape[2] * (everyClass ? classCount : std::min<int64_t>(classCount, 1));
  if (maxCandidates >= 0) candidates = std::min(candidates, maxCandidates);
  return MakePlan(MulticlassNmsProblem{
      given, table, corners, best, kinds, anchors, totals, AllowedClasses(classes, classCount),
      FormatOf(centerPointBox, BoxFormat::kMinMax), candidates, std::min(rows, candidates), scoreThreshold,
      RoundDown(iouThreshold, given.type), everyClass, classAgnostic || classCount == 1});
}

}  // namespace
}  // namespace geomops

using namespace geomops;

aclnnStatus aclnnGeomMulticlassNmsGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                   float scoreThreshold, double iouThreshold, bool multiLabel,
                                                   bool classAgnostic, const aclIntArray* classes,
                                                   int64_t maxCandidates, int32_t centerPointBox, aclTensor* keptBoxes,
                                                   aclTensor* keptScores, aclTensor* labels, aclTensor* indices,
                                                   aclTensor* counts, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanDetection(boxes, scores, scoreThreshold, iouThreshold, multiLabel, classAgnostic, classes, maxCandidates,
                         centerPointBox, keptBoxes, keptScores, labels, indices, counts);
  });
}

aclnnStatus aclnnGeomMulticlassNms(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED_FROM(aclnnGeomMulticlassNms, PlanDetection)
