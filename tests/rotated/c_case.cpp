// Rotated IoU. The entry of rotated NMS is described with the others, in tests/nms.
#include "aclnnop/aclnn_geom_rotated.h"
#include "tests/c/checks.h"
#include "tests/rotated/boxes.h"

namespace {

using geomops::RotatedMode;

void Reference(Call& call) {
  Tensor& overlap = call["overlap"];
  const std::string name = call.Text("mode");
  const RotatedMode mode = RotatedModeOf(name);
  const bool solid = call["boxes1"].shape[1] == geomops::kSolidColumns;
  std::vector<RotatedFields> seconds(call["boxes2"].shape[0]);
  std::vector<std::optional<clipping::Box>> trueSeconds(seconds.size());
  for (int64_t index = 0; index < call["boxes2"].shape[0]; ++index) {
    seconds[index] = RotatedBoxAt(call["boxes2"], index, mode);
    trueSeconds[index] = clipping::BoxAt(call["boxes2"], index, solid);
  }
  for (int64_t row = 0; row < overlap.shape[0]; ++row) {
    const RotatedFields first = RotatedBoxAt(call["boxes1"], row, mode);
    const auto trueFirst = clipping::BoxAt(call["boxes1"], row, solid);
    const int64_t start = call.Integer("aligned") ? row : 0;
    for (int64_t column = 0; column < overlap.shape[1]; ++column) {
      if (mode == RotatedMode::kProbIou) {  // which tests/rotated/test_probiou.py holds to its definition
        overlap.SetFloat(row * overlap.shape[1] + column,
                         geomops::lanewise::ProbIou<One>(first, seconds[start + column]).value);
        continue;
      }
      const One value = geomops::lanewise::RotatedIou<One>(first, seconds[start + column], solid, mode);
      overlap.SetFloat(row * overlap.shape[1] + column,
                       clipping::CheckedOverlap(value.value, trueFirst, trueSeconds[start + column], name));
    }
  }
}

void Draw(Dice& dice, Call& call) {
  const bool aligned = dice.OneIn(4);
  int64_t m = dice.Extent(3000);
  int64_t n = aligned ? m : dice.Extent(kMostPairs / 4 / (m + 1));
  if (dice.OneIn(2)) std::swap(m, n);
  const aclDataType type = dice.FloatType();
  const int64_t columns = dice.Pick({5, 7});
  call.Set("aligned", aligned);
  call.Set("mode", columns == 5 && dice.OneIn(3) ? "probiou" : dice.Pick({"iou", "iof", "overlap"}));
  call["boxes1"] = DrawRotatedBoxes(dice, type, m, columns);
  call["boxes2"] = DrawRotatedBoxes(dice, type, n, columns);
  call["overlap"] =
      dice.Layout(type == ACL_FLOAT16 && call.Text("mode") == "overlap" ? ACL_FLOAT : type, {m, aligned ? 1 : n});
}

constexpr std::array kSetNames{"boxes1", "boxes2"};
constexpr std::array kGradientNames{"gradBoxes1Optional", "gradBoxes2Optional"};

// tests/rotated/test_backward.py holds the formula to central differences.
void BackwardReference(Call& call) {
  const RotatedMode mode = RotatedModeOf(call.Text("mode"));
  for (const int set : {0, 1}) {
    if (call.tensors.count(kGradientNames[set]) == 0) continue;
    Tensor& gradient = call[kGradientNames[set]];
    const auto columns = static_cast<uint32_t>(gradient.shape[1]);
    for (int64_t row = 0; row < gradient.shape[0]; ++row) {
      geomops::lanewise::DifferentiateRotated<One>(
          RotatedBoxAt(call[kSetNames[set]], row, mode), RotatedBoxAt(call[kSetNames[1 - set]], row, mode),
          {call["overlap"].Float(row), call["gradOutput"].Float(row), static_cast<float>(set)}, columns, mode,
          [&](uint32_t column, One slope) { gradient.SetFloat(row * columns + column, slope.value); });
    }
  }
}

void DrawBackward(Dice& dice, Call& call) {
  const int64_t m = dice.Extent(3000);
  const aclDataType type = dice.FloatType();
  const int64_t columns = dice.Pick({5, 7});
  call.Set("mode", columns == 5 && dice.OneIn(3) ? "probiou" : dice.Pick({"iou", "iof", "overlap"}));
  for (const char* name : kSetNames) call[name] = DrawRotatedBoxes(dice, type, m, columns);
  const aclDataType resultType = type == ACL_FLOAT16 && call.Text("mode") == "overlap" ? ACL_FLOAT : type;
  call["overlap"] = dice.Floats(resultType, {m, 1}, 1);
  call["gradOutput"] = dice.Floats(resultType, {m, 1}, 2);
  for (const char* name : kGradientNames) {
    const int64_t rows = dice.OneIn(4) ? 0 : m;
    call[name] = dice.Layout(type, {rows, columns});
  }
}

void Enlarge(Dice& dice, Call& call) {
  call["boxes1"] = call["boxes2"] = dice.Uniform({1100, 5});
  call["overlap"] = Tensor(ACL_FLOAT, {1100, 1100});
}

const Entry kRotatedIou(ENTRY(aclnnGeomRotatedIou),
                        {{"boxes1", Tensor(ACL_FLOAT, {3, 5}).Fill({0, 0, 2, 2, 0, 1, 0, 4, 1, 1, 9, 9, 1, 1, 2})},
                         {"boxes2", Tensor(ACL_FLOAT, {2, 5}).Fill({0, 0, 2, 2, 0.7853982F, 9, 9, 1, 1, 2})},
                         {"mode", "iou"},
                         {"aligned", false},
                         {"overlap", Tensor(ACL_FLOAT, {3, 2}), kOutput}},
                        {Reference, Draw, Enlarge});

const Entry kBackward(ENTRY(aclnnGeomRotatedIouBackward),
                      {{"boxes1", Tensor(ACL_FLOAT, {2, 5}).Fill({1, 2, 3, 8, 0.5F, 1, 0, 4, 2, 0})},
                       {"boxes2", Tensor(ACL_FLOAT, {2, 5}).Fill({1, 2, 8, 3, 1, 0, 0, 4, 2, 0})},
                       {"overlap", Tensor(ACL_FLOAT, {2, 1}).Fill({0.271707F, 0.6F})},
                       {"gradOutput", Tensor(ACL_FLOAT, {2, 1}).Fill({1, -2})},
                       {"mode", "iou"},
                       {kGradientNames[0], Tensor(ACL_FLOAT, {2, 5}), kOptionalOutput},
                       {kGradientNames[1], Tensor(ACL_FLOAT, {2, 5}), kOptionalOutput}},
                      {BackwardReference, DrawBackward, nullptr});

}  // namespace

TEST(ASquareAndItsTurnShareAnOctagon) {
  const Tensor overlap = Run(kRotatedIou.With("mode", "overlap")).at("overlap");
  CHECK(std::abs(overlap.Float(0) - 8 * (std::sqrt(2.0F) - 1)) < 1e-6F);
  CHECK_EQ(overlap.Float(1), 0.0F);
}

TEST(BadRotatedIouArguments) {
  CheckRefused(kRotatedIou.With("mode", "giou"), R"(mode must be "iou", "iof", "overlap" or "probiou", got "giou")");
  CheckRefused(kRotatedIou.With("aligned", true), "aligned needs as many boxes2 as boxes1, 3, got 2");
  CheckRefused(kRotatedIou.With("boxes1", Tensor(ACL_FLOAT, {3, 6})), "boxes1 must have 5 or 7 columns");
  CheckRefused(kRotatedIou.With("boxes2", Tensor(ACL_FLOAT, {2, 7})), "boxes2 must have shape (2, 5), got (2, 7)");
  CheckRefused(kRotatedIou.With("boxes2", Tensor(ACL_FLOAT16, {2, 5})), "boxes2 must have the type of boxes1");
  CheckRefused(kRotatedIou.With("overlap", Tensor(ACL_FLOAT, {2, 3})), "overlap must have shape (3, 2)");
}
