// The NMS entries: CANN's, ours for ONNX, and ours with labels, for upright and for rotated boxes.
#include "aclnnop/aclnn_geom_nms.h"
#include "aclnnop/aclnn_geom_rotated.h"
#include "aclnnop/aclnn_non_max_suppression.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"
#include "tests/rotated/boxes.h"

namespace {

constexpr int64_t kMostBoxes = 5000;
constexpr const char* kLimit = "maxOutputBoxesPerClass";

Box Corners(const Call& call, int64_t index) {
  const Box raw = BoxAt(call["boxes"], index);
  if (!call.Has("centerPointBox")) return raw;
  if (call.Integer("centerPointBox") == 1) return AroundCenter(raw);
  return {Min(raw.x0, raw.x1), Min(raw.y0, raw.y1), Max(raw.x0, raw.x1), Max(raw.y0, raw.y1)};
}

// The kept boxes of one batch and class.
Dims Suppress(const Call& call, int64_t firstBox, int64_t firstScore, int64_t limit) {
  struct Candidate {
    int64_t index;
    float score;
    int64_t label;
    Box box;
    RotatedFields fields;
    std::optional<clipping::Box> polygon;
  };
  const bool rotated = call["boxes"].shape.back() != 4;
  const geomops::RotatedMode mode = RotatedModeOf(call.Has("overlap") ? call.Text("overlap") : "iou");
  const bool greedy = !call.Has("greedy") || call.Integer("greedy") != 0;
  std::vector<Candidate> candidates;
  for (int64_t index = 0; index < call["scores"].shape.back(); ++index) {
    const float score = call["scores"].Float(firstScore + index);
    const int64_t label = call.Has("labels") ? call["labels"].Integer(index) : 0;
    if (call.Has("scoreThreshold") ? score > call.Real("scoreThreshold") : !std::isnan(score)) {
      candidates.push_back({index, score, label, rotated ? Box{} : Corners(call, firstBox + index),
                            rotated ? RotatedBoxAt(call["boxes"], index, mode) : RotatedFields{},
                            rotated ? clipping::BoxAt(call["boxes"], index, /*solid=*/false) : std::nullopt});
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });

  const double threshold = call.Real("iouThreshold");
  const double coefficient = threshold * (2 - threshold) + 1e-7;  // at which ProbIoU is the threshold
  std::vector<Candidate> better;
  Dims indices;
  for (const Candidate& candidate : candidates) {
    const auto suppresses = [&](const Candidate& other) {
      if (other.label != candidate.label) return false;
      if (!rotated) return Overlap(other.box, candidate.box, 0, false) > threshold;
      if (mode == geomops::RotatedMode::kProbIou) {
        const auto bound = static_cast<float>(coefficient * coefficient);
        return coefficient < 1 - 1e-7 &&
               geomops::lanewise::GaussianSuppresses<One>(other.fields, candidate.fields, bound);
      }
      const bool decision =
          geomops::lanewise::Suppresses<One>(other.fields, candidate.fields, static_cast<float>(threshold));
      return clipping::CheckedDecision(decision, other.polygon, candidate.polygon, threshold);
    };
    if (static_cast<int64_t>(indices.size()) >= limit) break;
    const bool kept = std::none_of(better.begin(), better.end(), suppresses);
    if (kept) indices.push_back(candidate.index);
    if (kept || !greedy) better.push_back(candidate);
  }
  return indices;
}

void WriteSelection(const Call& call, const Dims& values, Tensor& output) {
  const auto written = static_cast<int64_t>(values.size());
  for (int64_t element = 0; element < output.Count(); ++element) {
    output.SetInteger(element, element < written ? values[element] : -1);
  }
  if (call.Has("padded") && !call.Integer("padded")) output.unspecifiedFrom = written;
}

void OnnxReference(Call& call) {
  const Dims shape = call["scores"].shape;
  const int64_t limit = call.Has(kLimit) ? call.Integer(kLimit) : 0;
  Dims rows;
  for (int64_t group = 0; group < shape[0] * shape[1]; ++group) {
    const int64_t batch = group / shape[1];
    for (const int64_t box : Suppress(call, batch * shape[2], group * shape[2], limit)) {
      rows.insert(rows.end(), {batch, group % shape[1], box});
    }
  }
  WriteSelection(call, rows, call["selectedIndices"]);
  if (call.Has("selectedCount")) call["selectedCount"].SetInteger(0, static_cast<int64_t>(rows.size() / 3));
}

void LabelledReference(Call& call) {
  const int64_t limit = call.Integer("maxOutput");
  const Dims kept = Suppress(call, 0, 0, limit < 0 ? INT64_MAX : limit);
  WriteSelection(call, kept, call["keep"]);
  call["keepCount"].SetInteger(0, static_cast<int64_t>(kept.size()));
}

// Draws what the entries share, and returns the limit.
int64_t DrawCommon(Dice& dice, Call& call, const Dims& boxShape, const Dims& scoreShape) {
  const int64_t n = scoreShape.back();
  call.Set("iouThreshold", dice.Pick<double>({0, 1e-42, 0.1, 0.25, 0.3, 1.0 / 3, 0.5, 0.5, 0.7, 1, dice.Unit()}));
  if (call.Has("padded")) call.Set("padded", dice.OneIn(2));
  call["boxes"] = dice.Boxes(dice.FloatType(), boxShape);
  const aclDataType scoreType = dice.FloatType();
  call["scores"] = dice.Floats(scoreType, scoreShape, dice.Pick<float>({1, 1, 1, -1, 1e-38F}));
  return dice.Pick({n, n, dice.Below(n + 2), dice.Below(5), dice.OddInteger()});
}

int64_t DrawSpareRows(Dice& dice) { return dice.OneIn(2) ? 0 : dice.Extent(9000); }

void DrawOnnx(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(kMostBoxes);
  const int64_t batches = dice.OneIn(8) ? dice.Extent(kMostBoxes / (n + 80)) : 1 + dice.Below(2);
  const int64_t classes = dice.OneIn(4) ? dice.Extent(kMostBoxes / (n + 10) / (batches + 1)) : 1 + dice.Below(2);
  const int64_t limit = DrawCommon(dice, call, {batches, n, 4}, {batches, classes, n});
  const float threshold = dice.Pick<float>({0, 0.25F, 0.5F, 0.9F, -0.5F, dice.OddFloat()});
  call.Set(kLimit, limit);
  call.Set("scoreThreshold", dice.Pick<Value>({threshold, threshold, kNull, kEmptyArray}));
  call.Set("centerPointBox", dice.Below(2));
  const Dims shape = {batches * classes * std::clamp<int64_t>(limit, 0, n) + DrawSpareRows(dice), 3};
  call["selectedIndices"] = dice.Layout(dice.IntegerType(), shape);
  if (call.Has("selectedCount")) call["selectedCount"] = dice.Layout(dice.IntegerType(), {1});
}

template <int64_t kMost = kMostBoxes>
void DrawLabelled(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(kMost);
  const int64_t limit = DrawCommon(dice, call, {n, 4}, {n});
  call.Set("maxOutput", limit);
  Tensor& labels = call["labels"] = dice.Layout(dice.IntegerType(), {n}, true);
  const int64_t kinds = dice.Pick({0, 2, 80});
  for (int64_t box = 0; box < n; ++box) labels.SetInteger(box, kinds == 0 ? dice.OddInteger() : dice.Below(kinds));
  if (dice.OneIn(3)) call.Set("labels", kNull);
  const Dims shape = {(limit < 0 ? n : std::min(limit, n)) + DrawSpareRows(dice)};
  call["keep"] = dice.Layout(dice.IntegerType(), shape);
  call["keepCount"] = dice.Layout(dice.IntegerType(), {1});
}

void DrawRotated(Dice& dice, Call& call) {
  DrawLabelled<1100>(dice, call);  // its pairs take longer
  Tensor& boxes = call["boxes"];
  boxes = DrawRotatedBoxes(dice, boxes.type, boxes.shape[0], dice.Pick({5, 7}));
  if (!call.Has("overlap")) return;
  call.Set("overlap", dice.OneIn(3) ? "iou" : "probiou");
  call.Set("greedy", dice.OneIn(3));
}

void EnlargeOnnx(Dice& dice, Call& call) {
  call.Set(kLimit, 1000);
  call["boxes"] = dice.Uniform({2, 3000, 4});
  call["scores"] = dice.Uniform({2, 8, 3000});
  call["selectedIndices"] = Tensor(ACL_INT32, {16000, 3});
}

const std::vector<float> kBoxes = {0, 0, 10, 10, 0, 1, 10, 11, 20, 20, 30, 30};
const std::vector<float> kScores = {0.9F, 0.8F, 0.7F, 0.1F, 0.2F, 0.3F};

const Entry kVendorNms(ENTRY(aclnnNonMaxSuppression),
                       {{"boxes", Tensor(ACL_FLOAT, {1, 3, 4}).Fill(kBoxes)},
                        {"scores", Tensor(ACL_FLOAT, {1, 2, 3}).Fill(kScores)},
                        {kLimit, 3},
                        {"iouThreshold", 0.5},
                        {"scoreThreshold", kEmptyArray, kOptional},
                        {"centerPointBox", 0},
                        {"selectedIndices", Tensor(ACL_INT32, {6, 3}), kOutput}},
                       {OnnxReference, DrawOnnx, nullptr});

const Entry kOnnxNms(ENTRY(aclnnGeomNonMaxSuppression),
                     {{"boxes", Tensor(ACL_FLOAT, {1, 3, 4}).Fill(kBoxes)},
                      {"scores", Tensor(ACL_FLOAT, {1, 2, 3}).Fill(kScores)},
                      {kLimit, 3},
                      {"iouThreshold", 0.5},
                      {"scoreThreshold", kNull, kOptional},
                      {"centerPointBox", 0},
                      {"padded", true},
                      {"selectedIndices", Tensor(ACL_INT32, {6, 3}), kOutput},
                      {"selectedCount", Tensor(ACL_INT32, {1}), kOutput}},
                     {OnnxReference, DrawOnnx, EnlargeOnnx});

const Entry kLabelledNms(ENTRY(aclnnGeomNms),
                         {{"boxes", Tensor(ACL_FLOAT, {3, 4}).Fill(kBoxes)},
                          {"scores", Tensor(ACL_FLOAT, {3}).Fill({0.7F, 0.8F, 0.9F})},
                          {"labels", Tensor(ACL_INT64, {3}).Fill({4, 4, 7}), kOptional},
                          {"iouThreshold", 0.5},
                          {"maxOutput", 3},
                          {"padded", true},
                          {"keep", Tensor(ACL_INT64, {3}), kOutput},
                          {"keepCount", Tensor(ACL_INT64, {1}), kOutput}},
                         {LabelledReference, DrawLabelled<>, nullptr});

const Entry kRotatedNms(ENTRY(aclnnGeomRotatedNms),
                        {{"boxes", Tensor(ACL_FLOAT, {3, 5}).Fill({0, 0, 4, 2, 1, 0, 0, 4, 2, 1.1F, 0, 0, 4, 2, 1})},
                         {"scores", Tensor(ACL_FLOAT, {3}).Fill({0.7F, 0.8F, 0.9F})},
                         {"labels", Tensor(ACL_INT64, {3}).Fill({4, 4, 7}), kOptional},
                         {"iouThreshold", 0.5},
                         {"maxOutput", 3},
                         {"padded", true},
                         {"keep", Tensor(ACL_INT64, {3}), kOutput},
                         {"keepCount", Tensor(ACL_INT64, {1}), kOutput}},
                        {LabelledReference, DrawRotated, nullptr});

const Entry kRotatedNmsV2(ENTRY(aclnnGeomRotatedNmsV2),
                          {{"boxes", Tensor(ACL_FLOAT, {3, 5}).Fill({0, 0, 4, 2, 1, 0, 0, 4, 2, 1.1F, 0, 0, 4, 2, 1})},
                           {"scores", Tensor(ACL_FLOAT, {3}).Fill({0.7F, 0.8F, 0.9F})},
                           {"labels", Tensor(ACL_INT64, {3}).Fill({4, 4, 7}), kOptional},
                           {"iouThreshold", 0.5},
                           {"maxOutput", 3},
                           {"overlap", "probiou"},
                           {"greedy", false},
                           {"padded", true},
                           {"keep", Tensor(ACL_INT64, {3}), kOutput},
                           {"keepCount", Tensor(ACL_INT64, {1}), kOutput}},
                          {LabelledReference, DrawRotated, nullptr});

// ONNX's suppress_by_IOU case.
Call OnnxCase(const Entry& entry, aclDataType indexType, int64_t rows) {
  Call call = entry.Sample();
  call["boxes"] = Tensor(ACL_FLOAT, {1, 6, 4}).Fill({0, 0,  1, 1,  0, 0.1F,  1, 1.1F,  0, -0.1F, 1, 0.9F,
                                                     0, 10, 1, 11, 0, 10.1F, 1, 11.1F, 0, 100,   1, 101});
  call["scores"] = Tensor(ACL_FLOAT, {1, 1, 6}).Fill({0.9F, 0.75F, 0.6F, 0.95F, 0.5F, 0.3F});
  call["selectedIndices"] = Tensor(indexType, {rows, 3});
  return call;
}

}  // namespace

TEST(VendorNmsWritesRowsThenMinusOne) {
  for (const aclDataType type : {ACL_INT32, ACL_INT64}) {
    Call call = OnnxCase(kVendorNms, type, 4);
    CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 0 0 5 -1 -1 -1");
    call.Set("scoreThreshold", 0.4);
    CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 -1 -1 -1 -1 -1 -1");
    call.Set("scoreThreshold", 0.95);
    CHECK_EQ(Output(call, "selectedIndices"), ToString(Dims(12, -1)));
  }
}

TEST(VendorNmsPutsEveryClassBeforeThePadding) {
  CHECK_EQ(Output(kVendorNms.Sample(), "selectedIndices"), "0 0 0 0 0 2 0 1 2 0 1 1 -1 -1 -1 -1 -1 -1");
}

TEST(VendorNmsTakesAbsentArrays) {
  Call call = OnnxCase(kVendorNms, ACL_INT32, 3);
  call["scores"].Fill({-2, -3, -4, -1, -5, -6});
  CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 0 0 5");
  call.Set("scoreThreshold", kNull);
  CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 0 0 5");
  call.Set(kLimit, kEmptyArray);
  CHECK_EQ(Output(call, "selectedIndices"), ToString(Dims(9, -1)));
}

TEST(OnnxNmsCountsItsRowsUnderAnyLimit) {
  Call call = OnnxCase(kOnnxNms, ACL_INT64, 6);
  for (const auto& [limit, count] :
       {std::pair<int64_t, int>(-1, 0), {0, 0}, {2, 2}, {701, 3}, {1LL << 32, 3}, {INT64_MAX, 3}}) {
    call.Set(kLimit, limit);
    const Tensors result = Run(call);
    Dims rows = {0, 0, 3, 0, 0, 0, 0, 0, 5};
    rows.resize(3 * count);
    rows.resize(18, -1);
    CHECK_EQ(result.at("selectedCount").Integer(0), count);
    CHECK_EQ(ToString(result.at("selectedIndices").Integers()), ToString(rows));
  }
}

TEST(LabelsKeepBoxesApart) {
  Call call = kLabelledNms.Sample();
  CHECK_EQ(Output(call, "keep"), "2 1 -1");
  CHECK_EQ(Output(call, "keepCount"), "2");
  call["labels"].SetInteger(0, (int64_t{1} << 32) + 4);
  CHECK_EQ(Output(call, "keep"), "2 1 0");
  call.Set("labels", kNull);
  call.Set("maxOutput", -1);
  CHECK_EQ(Output(call, "keep"), "2 1 -1");
}

// The quotient is float32(0.3), just above 0.3: torchvision suppresses, and onnxruntime does not.
TEST(OnlyLabelledNmsComparesWithADouble) {
  const std::vector<float> boxes = {0, 0, 10, 1, 0, 0, 3, 1, 20, 20, 30, 30};
  Call labelled = kLabelledNms.Sample();
  Call onnx = kOnnxNms.Sample();
  for (Call* call : {&labelled, &onnx}) {
    (*call)["boxes"].Fill(boxes);
    call->Set("iouThreshold", 0.3);
  }
  CHECK_EQ(Output(labelled, "keepCount"), "2");
  CHECK_EQ(Output(onnx, "selectedCount"), "6");
}

// Zero lies next to the subnormals, which a flushing thread takes for zero too.
TEST(NmsOfZeroScoresInAnyFloatMode) {
  Call crowd = kLabelledNms.With("labels", kNull).With("maxOutput", 100);
  crowd["scores"] = Broadcast(ACL_FLOAT, {5000});
  crowd["scores"].SetFloat(0, 0);
  crowd["boxes"] = Tensor(ACL_FLOAT, {5000, 4});
  for (int64_t element = 0; element < 20000; ++element) crowd["boxes"].SetFloat(element, element % 4 < 2 ? 0 : 1);
  crowd["boxes"].SetFloat(19999, 0);
  crowd["keep"] = Tensor(ACL_INT64, {100});
  Call filtered = kOnnxNms.With("scoreThreshold", 0);
  filtered["scores"].Fill({0, 0, 0, 0, 0, 1e-45F});

  for (const FloatMode& mode : kFloatModes) {
    crowd.floatMode = filtered.floatMode = mode;
    CHECK_EQ(Output(crowd, "keep").substr(0, 9), "0 4999 -1");
    CHECK_EQ(Output(filtered, "selectedIndices").substr(0, 8), "0 1 2 -1");
  }
}

TEST(BadNmsArguments) {
  for (const double threshold : {-0.1, 1.1, double{NAN}}) {
    for (const Entry* nms : {&kVendorNms, &kOnnxNms, &kLabelledNms}) {
      CheckRefused(nms->With("iouThreshold", threshold), "iouThreshold must be in [0, 1]");
    }
  }
  for (const Entry* nms : {&kVendorNms, &kOnnxNms}) {
    CheckRefused(nms->With("centerPointBox", 2), "centerPointBox must be 0 or 1, got 2");
    CheckRefused(nms->With("boxes", Tensor(ACL_FLOAT, {1, 3, 5})), "boxes must have shape (1, 3, 4)");
    CheckRefused(nms->With("scores", Tensor(ACL_FLOAT, {2, 2, 3})), "scores must have shape (1, 2, 3)");
    CheckRefused(nms->With("scores", Tensor(ACL_FLOAT, {1, 2, 4})), "scores must have shape (1, 2, 3)");
    CheckRefused(nms->With("selectedIndices", Tensor(ACL_INT32, {5, 3})),
                 "selectedIndices must have shape (at least 6, 3)");
    CheckRefused(nms->With("selectedIndices", Tensor(ACL_INT32, {9, 2})),
                 "selectedIndices must have shape (at least 6, 3)");
  }
  CheckRefused(kVendorNms.With("iouThreshold", kEmptyArray), "iouThreshold is null or empty", kNullArgument);
  CheckRefused(kOnnxNms.With("selectedCount", Tensor(ACL_INT32, {0})), "selectedCount must have shape (1)");

  CheckRefused(kLabelledNms.With("boxes", Tensor(ACL_FLOAT, {3, 5})), "boxes must have shape (3, 4)");
  CheckRefused(kLabelledNms.With("scores", Tensor(ACL_FLOAT, {4})), "scores must have shape (3)");
  CheckRefused(kLabelledNms.With("labels", Tensor(ACL_INT64, {2})), "labels must have shape (3)");
  CheckRefused(kLabelledNms.With("keep", Tensor(ACL_INT64, {2})), "keep must have at least 3 elements, got 2");
  CheckRefused(kLabelledNms.With("keepCount", Tensor(ACL_INT64, {2})), "keepCount must have shape (1)");
}

TEST(ImpossibleNmsSizes) {
  const auto sized = [](const Entry& nms, const Dims& boxes, const Dims& scores) {
    return nms.With("boxes", Broadcast(ACL_FLOAT, boxes)).With("scores", Broadcast(ACL_FLOAT, scores));
  };
  const int64_t many = (1 << 30) + 1;
  CheckRefused(sized(kLabelledNms, {many, 4}, {many}), "at most 2^30 boxes");
  for (const Entry* nms : {&kVendorNms, &kOnnxNms}) {
    CheckRefused(sized(*nms, {1, many, 4}, {1, 1, many}), "at most 2^30 boxes");
    CheckRefused(sized(*nms, {4097, 3, 4}, {4097, 4096, 3}), "at most 2^24 batches x classes");
    CheckRefused(sized(*nms, {2, 1 << 20, 4}, {2, 1024, 1 << 20}).With(kLimit, INT64_MAX),
                 "maxOutputBoxesPerClass must keep");
  }
}

TEST(EachNmsEntryRefusesTheOtherKindOfBox) {
  CheckRefused(kRotatedNms.With("boxes", Tensor(ACL_FLOAT, {3, 4})), "boxes must have 5 or 7 columns");
  CheckRefused(kLabelledNms.With("boxes", Tensor(ACL_FLOAT, {3, 5})), "boxes must have shape (3, 4)");
}
