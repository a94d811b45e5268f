// The entry of multiclass NMS.
#include "aclnnop/aclnn_geom_multiclass_nms.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

namespace {

struct Detection {
  int64_t anchor;
  int64_t label;
  float score;
  Box box;
};

bool IsWanted(const Call& call, int64_t label) {
  const Value& classes = call.others.at("classes");
  if (const auto* listed = std::get_if<Dims>(&classes)) return std::count(listed->begin(), listed->end(), label) > 0;
  return call.Has("classes") ? call.Integer("classes") == label : std::holds_alternative<Null>(classes);
}

std::vector<Detection> CandidatesOf(const Call& call, int64_t image) {
  const Tensor& scores = call["scores"];
  const int64_t classes = scores.shape[1];
  const int64_t anchors = scores.shape[2];
  const int64_t boxesEach = call["boxes"].shape[2];
  std::vector<Detection> candidates;
  for (int64_t anchor = 0; anchor < anchors; ++anchor) {
    std::vector<float> row(classes);
    for (int64_t label = 0; label < classes; ++label)
      row[label] = scores.Float((image * classes + label) * anchors + anchor);
    if (std::any_of(row.begin(), row.end(), [](float score) { return std::isnan(score); })) continue;
    const int64_t best = std::max_element(row.begin(), row.end()) - row.begin();
    for (int64_t label = 0; label < classes; ++label) {
      if (label != best && call.Integer("multiLabel") == 0) continue;
      if (row[label] <= call.Real("scoreThreshold") || !IsWanted(call, label)) continue;
      Box box = BoxAt(call["boxes"], (image * anchors + anchor) * boxesEach + label % boxesEach);
      if (call.Integer("centerPointBox") == 1) box = AroundCenter(box);
      candidates.push_back({anchor, label, row[label] + 0.0F, box});
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });
  candidates.resize(std::min<uint64_t>(candidates.size(), call.Integer("maxCandidates")));
  return candidates;
}

void MulticlassReference(Call& call) {
  const int64_t rows = call["labels"].shape[1];
  const bool agnostic = call.Integer("classAgnostic") != 0;
  const double threshold = call.Real("iouThreshold");
  for (int64_t image = 0; image < call["counts"].shape[0]; ++image) {
    std::vector<Detection> kept;
    for (const Detection& candidate : CandidatesOf(call, image)) {
      const auto suppresses = [&](const Detection& other) {
        return (agnostic || other.label == candidate.label) && Overlap(other.box, candidate.box, 0, false) > threshold;
      };
      if (static_cast<int64_t>(kept.size()) < rows && std::none_of(kept.begin(), kept.end(), suppresses)) {
        kept.push_back(candidate);
      }
    }
    call["counts"].SetInteger(image, static_cast<int64_t>(kept.size()));
    kept.resize(rows, {-1, -1, 0, {}});
    for (int64_t row = 0, at = image * rows; row < rows; ++row, ++at) {
      const auto [anchor, label, score, box] = kept[row];
      int64_t element = 4 * at;
      for (const float corner : {box.x0, box.y0, box.x1, box.y1}) call["keptBoxes"].SetFloat(element++, corner);
      call["keptScores"].SetFloat(at, score);
      call["labels"].SetInteger(at, label);
      call["indices"].SetInteger(at, anchor);
    }
  }
}

void DrawOutputs(Dice& dice, Call& call, int64_t images, int64_t rows) {
  call["keptBoxes"] = dice.Layout(ACL_FLOAT, {images, rows, 4});
  call["keptScores"] = dice.Layout(ACL_FLOAT, {images, rows});
  for (const char* name : {"labels", "indices"}) call[name] = dice.Layout(dice.IntegerType(), {images, rows});
  call["counts"] = dice.Layout(dice.IntegerType(), {images});
}

void DrawMulticlass(Dice& dice, Call& call) {
  // Only so many scores bring a sample, slices and merges.
  const bool large = dice.OneIn(12);
  const int64_t classes = large ? dice.Pick({3, 40, 80, 1300}) : dice.Extent(3000);
  const int64_t anchors = large ? kMostPairs / classes : dice.Extent(kMostPairs / 4 / (classes + 1));
  const int64_t images = dice.OneIn(6) ? dice.Extent(kMostPairs / (classes + 9) / (anchors + 9)) : 1 + dice.Below(2);
  const int64_t boxesEach = !large && dice.OneIn(3) ? classes : 1;
  call["boxes"] = dice.Boxes(dice.FloatType(), {images, anchors, boxesEach, 4});
  const aclDataType scoreType = dice.FloatType();
  call["scores"] = dice.Floats(scoreType, {images, classes, anchors}, dice.Pick<float>({1, 1, 1, -1, 1e-38F}));

  const float odd = dice.OddFloat();
  call.Set("scoreThreshold", dice.Pick<float>({0, 0.25F, 0.5F, 0.9F, -0.5F, -INFINITY, std::isnan(odd) ? 0 : odd}));
  call.Set("iouThreshold", dice.Pick<double>({0, 1e-42, 0.1, 0.3, 1.0 / 3, 0.5, 0.7, 1, dice.Unit()}));
  for (const char* name : {"multiLabel", "classAgnostic", "centerPointBox"}) call.Set(name, dice.Below(2));
  Dims wanted(dice.Below(classes + 1));
  for (int64_t& label : wanted) label = dice.Below(classes);
  call.Set("classes", dice.OneIn(3) ? Value(wanted) : kNull);
  call.Set("maxCandidates", dice.Pick<int64_t>({-1, dice.Below(9), dice.Below(3000), dice.OddInteger()}));
  DrawOutputs(dice, call, images, dice.OneIn(8) ? dice.Below(1200 / (images + 1)) : dice.Extent(300));
}

void EnlargeMulticlass(Dice& dice, Call& call) {
  call["boxes"] = dice.Uniform({2, 6000, 1, 4});
  call["scores"] = dice.Uniform({2, 160, 6000});
  call.Set("scoreThreshold", 0.999);
  DrawOutputs(dice, call, 2, 20);
}

const Entry kMulticlass(ENTRY(aclnnGeomMulticlassNms),
                        {{"boxes", Tensor(ACL_FLOAT, {1, 3, 1, 4}).Fill({0, 0, 10, 10, 0, 1, 10, 11, 20, 20, 30, 30})},
                         {"scores", Tensor(ACL_FLOAT, {1, 2, 3}).Fill({0.9F, 0.8F, 0.1F, 0.5F, 0.2F, 0.3F})},
                         {"scoreThreshold", 0.25},
                         {"iouThreshold", 0.5},
                         {"multiLabel", true},
                         {"classAgnostic", false},
                         {"classes", Dims{1, 0}, kOptional},
                         {"maxCandidates", -1},
                         {"centerPointBox", 0},
                         {"keptBoxes", Tensor(ACL_FLOAT, {1, 4, 4}), kOutput},
                         {"keptScores", Tensor(ACL_FLOAT, {1, 4}), kOutput},
                         {"labels", Tensor(ACL_INT32, {1, 4}), kOutput},
                         {"indices", Tensor(ACL_INT64, {1, 4}), kOutput},
                         {"counts", Tensor(ACL_INT32, {1}), kOutput}},
                        {MulticlassReference, DrawMulticlass, EnlargeMulticlass});

}  // namespace

TEST(MulticlassNmsKeepsTheNamedClasses) {
  CHECK_EQ(Output(kMulticlass.Sample(), "labels"), "0 1 1 -1");
  CHECK_EQ(Output(kMulticlass.Sample(), "indices"), "0 0 2 -1");
  CHECK_EQ(Output(kMulticlass.With("classes", 1), "indices"), "0 2 -1 -1");
  CHECK_EQ(Output(kMulticlass.With("classes", kEmptyArray), "counts"), "0");
}

TEST(BadMulticlassNmsArguments) {
  CheckRefused(kMulticlass.With("scoreThreshold", double{NAN}), "scoreThreshold must not be NaN");
  CheckRefused(kMulticlass.With("iouThreshold", 1.1), "iouThreshold must be in [0, 1]");
  CheckRefused(kMulticlass.With("centerPointBox", 2), "centerPointBox must be 0 or 1, got 2");
  for (const int64_t label : {-1, 2}) {
    CheckRefused(kMulticlass.With("classes", label), "classes must be at least 0 and below the 2 of scores");
  }
  CheckRefused(kMulticlass.With("boxes", Tensor(ACL_FLOAT, {1, 3, 3, 4})), "boxes must have shape (1, 3, 2, 4)");
  CheckRefused(kMulticlass.With("scores", Tensor(ACL_FLOAT, {1, 3, 2})), "scores must have shape (1, 3, 3)");
  CheckRefused(kMulticlass.With("keptBoxes", Tensor(ACL_FLOAT16, {1, 4, 4})), "keptBoxes must be float32");
  CheckRefused(kMulticlass.With("indices", Tensor(ACL_INT64, {1, 5})), "indices must have shape (1, 4)");
  CheckRefused(kMulticlass.With("counts", Tensor(ACL_INT64, {2})), "counts must have shape (1)");
}

TEST(ImpossibleMulticlassNmsSizes) {
  const auto sized = [](int64_t images, int64_t classes, int64_t anchors) {
    return kMulticlass.With("boxes", Broadcast(ACL_FLOAT, {images, anchors, 1, 4}))
        .With("scores", Broadcast(ACL_FLOAT, {images, classes, anchors}));
  };
  CheckRefused(sized((1 << 24) + 1, 2, 1), "at most 2^24 images and anchors");
  CheckRefused(sized(1, 2, (1 << 24) + 1), "at most 2^24 images and anchors");
  CheckRefused(sized(1, (1 << 20) + 1, 1), "at most 2^20 classes");
  CheckRefused(sized(1, 1 << 15, (1 << 15) + 1), "at most 2^30 for an image");
  CheckRefused(sized(2, 2, 1).With("keptBoxes", Broadcast(ACL_FLOAT, {2, 1 << 30, 4})), "fewer than 2^31 rows");
}
