// The NMS entries. Each becomes the same NmsProblem.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "aclnnop/aclnn_geom_nms.h"
#include "aclnnop/aclnn_geom_rotated.h"
#include "aclnnop/aclnn_non_max_suppression.h"
#include "op_common/rotated_format.h"
#include "op_host/array.h"
#include "op_host/executor.h"
#include "op_host/lib/suppress/arguments.h"
#include "op_host/nms/problem.h"
#include "op_host/packed.h"
#include "op_host/tensor.h"

namespace geomops {
namespace {

constexpr int64_t kMaxBoxes = int64_t{1} << 30;
constexpr int64_t kMaxGroups = int64_t{1} << 24;

void CheckLimits(int64_t boxCount, double iouThreshold) {
  Require(boxCount <= kMaxBoxes, "boxes must hold at most 2^30 boxes in a batch, got ", boxCount);
  CheckIouThreshold(iouThreshold);
}

Tensor<1> ReadCount(const aclTensor* tensor, const char* name, std::initializer_list<Footprint> others) {
  const auto count = ReadTensor<1>(tensor, name, Kind::kInteger);
  RequireShape(count, {1});
  RequireWritable(count, others);
  return count;
}

template <size_t Rank>
View<Rank + 1> WithLeadingAxis(const View<Rank>& view) {
  View<Rank + 1> result{view.data, view.type, {1}, {view.shape[0] * view.stride[0]}};
  std::copy(view.shape.begin(), view.shape.end(), result.shape.begin() + 1);
  std::copy(view.stride.begin(), view.stride.end(), result.stride.begin() + 1);
  return result;
}

View<2> AsColumn(const View<1>& view) { return {view.data, view.type, {view.shape[0], 1}, {view.stride[0], 1}}; }

struct OnnxArguments {
  const aclTensor* boxes;
  const aclTensor* scores;
  int64_t maxOutputBoxesPerClass;
  double iouThreshold;
  std::optional<double> scoreThreshold;
  int32_t centerPointBox;
  bool padded;
  const aclTensor* selectedIndices;
  const aclTensor* selectedCount;  // null for CANN's entry, which has none
};

Plan PlanOnnx(const OnnxArguments& arguments) {
  const auto boxes = ReadTensor<3>(arguments.boxes, "boxes", Kind::kReal);
  const auto scores = ReadTensor<3>(arguments.scores, "scores", Kind::kReal);
  const auto selected = ReadTensor<2>(arguments.selectedIndices, "selectedIndices", Kind::kInteger);
  const BoxFormat format = FormatOf(arguments.centerPointBox, BoxFormat::kAnyCorners);

  const int64_t batches = boxes.shape[0];
  const int64_t boxCount = boxes.shape[1];
  const int64_t classes = scores.shape[1];
  RequireShape(boxes, {batches, boxCount, 4});
  RequireShape(scores, {batches, classes, boxCount});
  CheckLimits(boxCount, arguments.iouThreshold);
  Require(batches * classes <= kMaxGroups, "scores must hold at most 2^24 batches x classes, got shape ", scores.shape);

  const int64_t limit = std::clamp<int64_t>(arguments.maxOutputBoxesPerClass, 0, boxCount);
  const int64_t rows = batches * classes * limit;
  Require(rows <= INT32_MAX, "maxOutputBoxesPerClass must keep batches x classes x limit below 2^31, got ", rows);
  Require(selected.shape[0] >= rows && selected.shape[1] == 3, "selectedIndices must have shape (at least ", rows,
          ", 3), got ", selected.shape);
  RequireWritable(selected, {boxes, scores});

  std::optional<View<1>> count;
  if (arguments.selectedCount != nullptr) {
    count = ReadCount(arguments.selectedCount, "selectedCount", {boxes, scores, selected});
  }
  return MakePlan(NmsProblem{boxes, scores, std::nullopt, selected, count, format, limit, arguments.iouThreshold,
                             arguments.scoreThreshold, arguments.padded});
}

Plan PlanCounted(const aclTensor* boxes, const aclTensor* scores, int64_t maxOutputBoxesPerClass, double iouThreshold,
                 std::optional<double> scoreThreshold, int32_t centerPointBox, bool padded, aclTensor* selectedIndices,
                 aclTensor* selectedCount) {
  RequireNotNull(selectedCount, "selectedCount");
  return PlanOnnx({boxes, scores, maxOutputBoxesPerClass, iouThreshold, scoreThreshold, centerPointBox, padded,
                   selectedIndices, selectedCount});
}

struct LabelledArguments {
  const aclTensor* boxes;
  const aclTensor* scores;
  const aclTensor* labels;
  double iouThreshold;
  int64_t maxOutput;
  bool padded;
  const aclTensor* keep;
  const aclTensor* keepCount;
};

NmsProblem LabelledProblem(BoxFormat format, const LabelledArguments& arguments) {
  const auto [boxes, scores, labels, iouThreshold, maxOutput, padded, keep, keepCount] = arguments;
  const auto rows = ReadTensor<2>(boxes, "boxes", Kind::kReal);
  const auto ranking = ReadTensor<1>(scores, "scores", Kind::kReal);
  const auto selected = ReadTensor<1>(keep, "keep", Kind::kInteger);
  const int64_t boxCount = rows.shape[0];
  const bool rotated = format == BoxFormat::kRotated;
  Require(!rotated || IsRotatedBox(rows.shape[1]), "boxes must have 5 or 7 columns, got shape ", rows.shape);
  if (!rotated) RequireShape(rows, {boxCount, 4});
  RequireShape(ranking, {boxCount});
  CheckLimits(boxCount, iouThreshold);

  std::optional<Tensor<1>> classes;
  if (labels != nullptr) {
    classes = ReadTensor<1>(labels, "labels", Kind::kInteger);
    RequireShape(*classes, {boxCount});
  }
  const Footprint labelBytes = classes.value_or(Tensor<1>{});

  const int64_t limit = maxOutput < 0 ? boxCount : std::min(maxOutput, boxCount);
  Require(selected.shape[0] >= limit, "keep must have at least ", limit, " elements, got ", selected.shape[0]);
  RequireWritable(selected, {rows, ranking, labelBytes});
  const auto count = ReadCount(keepCount, "keepCount", {rows, ranking, labelBytes, selected});

  // Rotated NMS multiplies by the threshold, where the nearest float is the likeliest to keep a tie.
  const double threshold = rotated ? iouThreshold : RoundDown(iouThreshold, rows.type);
  return {WithLeadingAxis(rows),
          WithLeadingAxis(WithLeadingAxis(ranking)),
          classes,
          AsColumn(selected),
          count,
          format,
          limit,
          threshold,
          std::nullopt,
          padded};
}

// ProbIoU rises with the coefficient, up to 1 - sqrt(2 * eps). The slack is for the formula's roundings.
void UseProbIou(NmsProblem& problem) {
  constexpr double kEps = 1e-7;
  constexpr double kNever = 1e8;
  const double coefficient = problem.iouThreshold * (2 - problem.iouThreshold) + kEps;
  const double distance = -std::log(std::max(coefficient * 0.999 - 1e-6, 1e-9));
  problem.overlap = RotatedMode::kProbIou;
  problem.iouThreshold = coefficient < 1 - kEps ? coefficient * coefficient : kNever;
  problem.deviations = std::min(static_cast<float>(2.1 * std::sqrt(distance)), kFarDeviations);
}

}  // namespace
}  // namespace geomops

using namespace geomops;

aclnnStatus aclnnNonMaxSuppressionGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                   aclIntArray* maxOutputBoxesPerClass, aclFloatArray* iouThreshold,
                                                   aclFloatArray* scoreThreshold, int32_t centerPointBox,
                                                   aclTensor* selectedIndices, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    RequireNotNull(maxOutputBoxesPerClass, "maxOutputBoxesPerClass");
    const std::optional<float> threshold = FirstValue(iouThreshold);
    if (!threshold) Fail(Status::kNullArgument, "iouThreshold is null or empty");
    return PlanOnnx({boxes, scores, FirstValue(maxOutputBoxesPerClass).value_or(0), *threshold,
                     FirstValue(scoreThreshold), centerPointBox, /*padded=*/true, selectedIndices, nullptr});
  });
}

aclnnStatus aclnnGeomNonMaxSuppressionGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                       int64_t maxOutputBoxesPerClass, float iouThreshold,
                                                       const float* scoreThreshold, int32_t centerPointBox, bool padded,
                                                       aclTensor* selectedIndices, aclTensor* selectedCount,
                                                       uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const auto minScore = scoreThreshold != nullptr ? std::optional(*scoreThreshold) : std::nullopt;
    return PlanCounted(boxes, scores, maxOutputBoxesPerClass, iouThreshold, minScore, centerPointBox, padded,
                       selectedIndices, selectedCount);
  });
}

aclnnStatus aclnnGeomNmsGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores, const aclTensor* labels,
                                         double iouThreshold, int64_t maxOutput, bool padded, aclTensor* keep,
                                         aclTensor* keepCount, uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return MakePlan(
        LabelledProblem(BoxFormat::kMinMax, {boxes, scores, labels, iouThreshold, maxOutput, padded, keep, keepCount}));
  });
}

aclnnStatus aclnnGeomRotatedNmsGetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                const aclTensor* labels, double iouThreshold, int64_t maxOutput,
                                                bool padded, aclTensor* keep, aclTensor* keepCount,
                                                uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return MakePlan(LabelledProblem(BoxFormat::kRotated,
                                    {boxes, scores, labels, iouThreshold, maxOutput, padded, keep, keepCount}));
  });
}

aclnnStatus aclnnGeomRotatedNmsV2GetWorkspaceSize(const aclTensor* boxes, const aclTensor* scores,
                                                  const aclTensor* labels, double iouThreshold, int64_t maxOutput,
                                                  const char* overlap, bool greedy, bool padded, aclTensor* keep,
                                                  aclTensor* keepCount, uint64_t* workspaceSize,
                                                  aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    NmsProblem problem =
        LabelledProblem(BoxFormat::kRotated, {boxes, scores, labels, iouThreshold, maxOutput, padded, keep, keepCount});
    RequireNotNull(overlap, "overlap");
    const std::string_view name = overlap;
    Require(name == "iou" || name == "probiou", R"(overlap must be "iou" or "probiou", got ")", name, '"');
    if (name == "probiou") UseProbIou(problem);
    problem.greedy = greedy;
    return MakePlan(problem);
  });
}

aclnnStatus aclnnNonMaxSuppression(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomNonMaxSuppression(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                       aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomNms(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomRotatedNms(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomRotatedNmsV2(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                  aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED_FROM(aclnnGeomNonMaxSuppression, PlanCounted)
GEOMOPS_PACKED(aclnnGeomNms)
GEOMOPS_PACKED(aclnnGeomRotatedNms)
GEOMOPS_PACKED(aclnnGeomRotatedNmsV2)
