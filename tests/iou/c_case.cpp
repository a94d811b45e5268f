#include "aclnnop/aclnn_geom_iou.h"
#include "aclnnop/level2/aclnn_iou.h"
#include "op_common/penalized_iou.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"
#include "tests/c/one.h"
#include "tests/iou/definition.h"

namespace {

void Reference(Call& call) {
  Tensor& overlap = call["overlap"];
  const auto eps = static_cast<float>(call.Real("eps"));
  for (int64_t element = 0; element < overlap.Count(); ++element) {
    const int64_t row = element / overlap.shape[1];
    const int64_t column = call.Integer("aligned") ? row : element % overlap.shape[1];
    overlap.SetFloat(
        element, Overlap(BoxAt(call["bBoxes"], row), BoxAt(call["gtBoxes"], column), eps, call.Text("mode") == "iof"));
  }
}

void DrawPairs(Dice& dice, Call& call) {
  const bool aligned = dice.OneIn(4);
  int64_t m = dice.Extent(9000);
  int64_t n = aligned ? m : dice.Extent(kMostPairs / (m + 1));
  if (dice.OneIn(2)) std::swap(m, n);
  const aclDataType type = dice.FloatType();
  call.Set("aligned", aligned);
  call.Set("eps", dice.Pick({0.0, -0.0, 0.01, 1.0}));
  call["bBoxes"] = dice.Boxes(type, {m, 4});
  call["gtBoxes"] = dice.Boxes(type, {n, 4});
  call["overlap"] = dice.Layout(type, {m, aligned ? 1 : n});
}

void Draw(Dice& dice, Call& call) {
  DrawPairs(dice, call);
  call.Set("mode", dice.Pick({"iou", "iof"}));
}

void Enlarge(Dice& dice, Call& call) {
  call["bBoxes"] = call["gtBoxes"] = dice.Uniform({2000, 4});
  call["overlap"] = Tensor(ACL_FLOAT, {2000, 2000});
}

Tensor ThreeBoxes() { return Tensor(ACL_FLOAT, {3, 4}).Fill({0, 0, 10, 10, 0, 1, 10, 11, 20, 20, 30, 30}); }
Tensor ThreeOthers() { return Tensor(ACL_FLOAT, {3, 4}).Fill({0, 0, 10, 5, 20, 20, 30, 30, 21, 19, 28, 33}); }

std::vector<Parameter> PairwiseSample(const char* mode) {
  return {{"bBoxes", ThreeBoxes()}, {"gtBoxes", Tensor(ACL_FLOAT, {2, 4}).Fill({0, 0, 10, 5, 20, 20, 30, 30})},
          {"mode", mode},           {"eps", 0},
          {"aligned", false},       {"overlap", Tensor(ACL_FLOAT, {3, 2}), kOutput}};
}

const Entry kIou(ENTRY(aclnnIou), PairwiseSample("iou"), {Reference, Draw, Enlarge});

// For the other entries, the library's own formulas, run on one float at a time, give the exact bits to expect.
// definition.h judges those formulas.
geomops::IouFormula FormulaOf(const Call& call, bool loss) {
  using geomops::IouDialect;
  using geomops::IouMode;
  const float eps = std::fabs(static_cast<float>(call.Real("eps")));
  if (call.Text("mode") == "iou") return {IouMode::kIou, false, eps, 0, 0, 0};
  if (call.Text("mode") == "giou") return {IouMode::kGiou, loss, 0, eps, 0, 0};
  if (call.Text("mode") == "diou") return {IouMode::kDiou, loss, 0, eps, eps, 0};
  if (call.Text("mode") == "ciou") return {IouMode::kCiou, loss, 0, 1e-7F, loss ? 1e-7F : eps, eps};
  if (call.Text("mode") == "mmdet_giou") return {IouMode::kGiou, true, 0, eps, 0, 0, IouDialect::kMmdet};
  if (call.Text("mode") == "mmdet_diou") return {IouMode::kDiou, true, 0, eps, eps, 0, IouDialect::kMmdet};
  const IouDialect dialect = call.Text("mode") == "mmdet_ciou" ? IouDialect::kMmdet : IouDialect::kYolo;
  return {IouMode::kCiou, true, 0, eps, eps, eps, dialect};
}

std::vector<geomops::lanewise::Box<One>> BoxesOf(const Tensor& tensor, const geomops::IouFormula& formula) {
  std::vector<geomops::lanewise::Box<One>> boxes;
  for (int64_t row = 0; row < tensor.shape[0]; ++row) {
    const Box box = BoxAt(tensor, row);
    boxes.push_back(geomops::lanewise::BoxOf<One>({box.x0, box.y0}, {box.x1, box.y1}, formula));
  }
  return boxes;
}

template <bool kLoss>
void PenalizedReference(Call& call) {
  const geomops::IouFormula formula = FormulaOf(call, kLoss);
  const auto a = BoxesOf(call["bBoxes"], formula);
  const auto b = BoxesOf(call["gtBoxes"], formula);
  Tensor& result = call[kLoss ? "loss" : "overlap"];
  const bool aligned = kLoss || call.Integer("aligned") != 0;
  const Definition definition(call, kLoss);
  for (int64_t element = 0; element < result.Count(); ++element) {
    const int64_t row = element / result.shape[1];
    const int64_t column = aligned ? row : element % result.shape[1];
    const float value = PenalizedIou(a[row], b[column], formula).value;
    definition.CheckValue(row, column, value);
    result.SetFloat(element, value);
  }
}

constexpr std::array kGradientNames = {"gradBBoxesOptional", "gradGtBoxesOptional"};

template <bool kLoss>
void BackwardReference(Call& call) {
  const geomops::IouFormula formula = FormulaOf(call, kLoss);
  const std::array sets{BoxesOf(call["bBoxes"], formula), BoxesOf(call["gtBoxes"], formula)};
  const Definition definition(call, kLoss);
  for (const int set : {0, 1}) {
    if (call.tensors.count(kGradientNames[set]) == 0) continue;
    Tensor& gradient = call[kGradientNames[set]];
    for (int64_t row = 0; row < gradient.shape[0]; ++row) {
      const auto slopes = Differentiate(sets[0][row], sets[1][row], One(call["gradOutput"].Float(row)), formula);
      const auto [low, high] = GradientOf(sets[set][row], sets[1 - set][row], set == 0, slopes, formula);
      int coordinate = 0;
      for (const One each : {low.x, low.y, high.x, high.y}) {
        definition.CheckGradient(row, set, coordinate, call["gradOutput"].Float(row), each.value);
        gradient.SetFloat(4 * row + coordinate++, each.value);
      }
    }
  }
}

void DrawPenalized(Dice& dice, Call& call) {
  DrawPairs(dice, call);
  call.Set("mode", dice.Pick({"giou", "diou", "ciou"}));
}

void DrawAligned(Dice& dice, Call& call) {
  const int64_t m = dice.Extent(5000);
  const aclDataType type = dice.FloatType();
  call.Set("mode", dice.Pick({"giou", "diou", "ciou"}));
  call.Set("eps", dice.Pick({0.0, -0.0, 1e-7, 0.01}));
  call["bBoxes"] = dice.Boxes(type, {m, 4});
  call["gtBoxes"] = dice.Boxes(type, {m, 4});
  if (call.Has("loss")) {
    call["loss"] = dice.Layout(type, {m, 1});
    return;
  }
  call["gradOutput"] = dice.Floats(type, {m, 1}, 2);
  for (const char* name : kGradientNames) {
    const int64_t rows = dice.OneIn(4) ? 0 : m;
    call[name] = dice.Layout(type, {rows, 4});
  }
}

void DrawAlsoPlain(Dice& dice, Call& call) {
  DrawAligned(dice, call);
  if (dice.OneIn(2)) call.Set("mode", "iou");
}

void DrawAnyLoss(Dice& dice, Call& call) {
  DrawAligned(dice, call);
  if (dice.OneIn(2)) call.Set("mode", dice.Pick({"mmdet_giou", "mmdet_diou", "mmdet_ciou", "yolo_ciou"}));
}

void EnlargeBackward(Dice& dice, Call& call) {
  constexpr int64_t kPairs = 150000;
  call.Set("mode", "giou");
  call["bBoxes"] = dice.Uniform({kPairs, 4});
  call["gtBoxes"] = dice.Uniform({kPairs, 4});
  call["gradOutput"] = dice.Uniform({kPairs, 1});
  for (const char* name : kGradientNames) call[name] = Tensor(ACL_FLOAT, {kPairs, 4});
}

std::vector<Parameter> BackwardSample() {
  return {{"bBoxes", ThreeBoxes()},
          {"gtBoxes", ThreeOthers()},
          {"gradOutput", Tensor(ACL_FLOAT, {3, 1}).Fill({1, -2, 3})},
          {"mode", "ciou"},
          {"eps", 1e-7},
          {kGradientNames[0], Tensor(ACL_FLOAT, {3, 4}), kOptionalOutput},
          {kGradientNames[1], Tensor(ACL_FLOAT, {3, 4}), kOptionalOutput}};
}

const Entry kPenalized(ENTRY(aclnnGeomIou), PairwiseSample("ciou"),
                       {PenalizedReference<false>, DrawPenalized, nullptr});
const Entry kLoss(ENTRY(aclnnGeomIouLoss),
                  {{"bBoxes", ThreeBoxes()},
                   {"gtBoxes", ThreeOthers()},
                   {"mode", "ciou"},
                   {"eps", 1e-7},
                   {"loss", Tensor(ACL_FLOAT, {3, 1}), kOutput}},
                  {PenalizedReference<true>, DrawAnyLoss, nullptr});
const Entry kBackward(ENTRY(aclnnGeomIouBackward), BackwardSample(),
                      {BackwardReference<false>, DrawAlsoPlain, nullptr});
const Entry kLossBackward(ENTRY(aclnnGeomIouLossBackward), BackwardSample(),
                          {BackwardReference<true>, DrawAnyLoss, EnlargeBackward});

}  // namespace

TEST(IouOfTheVendorsExample) {
  Call call = kIou.With("aligned", true);
  call["bBoxes"] = Tensor(ACL_FLOAT, {2, 4}).Fill({1, 1, 5, 3, 1, 1, 5, 3});
  call["gtBoxes"] = Tensor(ACL_FLOAT, {2, 4}).Fill({4, 2, 9, 5, 4, 2, 9, 5});
  call["overlap"] = Tensor(ACL_FLOAT, {2, 1});
  const Tensor overlap = Run(call).at("overlap");
  CHECK_EQ(overlap.Float(0), 1.0F / 22);
  CHECK_EQ(overlap.Float(1), 1.0F / 22);
}

TEST(IouOfTorchNpusTestInFloat16) {
  Call call = kIou.With("eps", 0.01);
  call["bBoxes"] = Tensor(ACL_FLOAT16, {3, 4}).Fill({0, 0, 10, 10, 10, 10, 20, 20, 32, 32, 38, 42});
  call["gtBoxes"] = Tensor(ACL_FLOAT16, {3, 4}).Fill({0, 0, 10, 20, 0, 0, 10, 10, 10, 10, 20, 20});
  call["overlap"] = Tensor(ACL_FLOAT16, {3, 3});
  for (const auto& [mode, touching] : {std::pair("iou", 0.0003F), std::pair("iof", 0.0005F)}) {
    const std::vector<float> published = {0.5005F, 1, 0, touching, 0, 1, 0, 0, 0};  // to four places
    const Tensor overlap = Run(call.With("mode", mode)).at("overlap");
    for (int element = 0; element < 9; ++element) CHECK(std::fabs(overlap.Float(element) - published[element]) < 5e-5F);
  }
}

TEST(IouRowsMayInterleaveButNotMeet) {
  CheckRefused(kIou.With("overlap", Tensor(ACL_FLOAT, {3, 2}, {2, 4})), "overlap must not overlap itself");
  const Call interleaved = kIou.With("overlap", Tensor(ACL_FLOAT, {3, 2}, {2, 3}));
  CheckAnswer(interleaved, Run(interleaved));
}

TEST(BadIouArguments) {
  for (const char* mode : {"", "IOU", "iou ", "giou", "%s%n"}) {
    CheckRefused(kIou.With("mode", mode), std::string(R"(mode must be "iou" or "iof", got ")") + mode);
  }
  CheckRefused(kIou.With("mode", std::string(100000, 'x')), "mode must be");
  for (const float eps : {-0.01F, -1e-40F, NAN, INFINITY}) CheckRefused(kIou.With("eps", eps), "eps must be");
  CheckRefused(kIou.With("aligned", true), "aligned needs as many gtBoxes as bBoxes, 3, got 2");
  CheckRefused(kIou.With("gtBoxes", Tensor(ACL_FLOAT16, {2, 4})),
               "gtBoxes must have the type of bBoxes, float32, got float16");
  CheckRefused(kIou.With("overlap", Tensor(ACL_BF16, {3, 2})), "overlap must have the type of bBoxes");
  CheckRefused(kIou.With("bBoxes", Tensor(ACL_FLOAT, {3, 5})), "bBoxes must have shape (3, 4), got (3, 5)");
  CheckRefused(kIou.With("gtBoxes", Tensor(ACL_FLOAT, {2, 3})), "gtBoxes must have shape (2, 4)");
  CheckRefused(kIou.With("overlap", Tensor(ACL_FLOAT, {2, 3})), "overlap must have shape (3, 2)");
  CheckRefused(kIou.With("bBoxes", Tensor(ACL_FLOAT, {0, 4})), "overlap must have shape (0, 2)");
  CheckRefused(kIou.With("gtBoxes", Tensor(ACL_FLOAT, {3, 4})).With("aligned", true), "overlap must have shape (3, 1)");
}

TEST(BadPenalizedIouArguments) {
  for (const Entry* entry : {&kPenalized, &kLoss, &kLossBackward}) {
    CheckRefused(entry->With("mode", "iou"), R"(mode must be "giou", "diou" or "ciou", got "iou")");
    CheckRefused(entry->With("eps", -1e-7), "eps must be");
  }
  CheckRefused(kPenalized.With("mode", "mmdet_giou"), "mode must be");
  CheckRefused(kBackward.With("mode", "iof"), R"(mode must be "iou", "giou", "diou" or "ciou", got "iof")");
  CheckRefused(kLoss.With("gtBoxes", Tensor(ACL_FLOAT, {2, 4})), "as many gtBoxes as bBoxes, 3, got 2");
  CheckRefused(kLoss.With("loss", Tensor(ACL_FLOAT, {3, 3})), "loss must have shape (3, 1)");
  CheckRefused(kBackward.With("gradOutput", Tensor(ACL_FLOAT16, {3, 1})), "gradOutput must have the type of bBoxes");
  CheckRefused(kBackward.With(kGradientNames[1], Tensor(ACL_FLOAT, {2, 4})), "Optional must have shape (3, 4)");
}

TEST(ImpossibleIouSizes) {
  const int64_t many = (1 << 30) + 1;
  Call call = kIou.Sample();
  call["bBoxes"] = call["gtBoxes"] = Broadcast(ACL_FLOAT, {many, 4});
  call["overlap"].shape = {many, many};
  call["overlap"].strides = {many, 1};
  CheckRefused(call, "overlap must end within 2^44 elements");
}
