#include "aclnnop/aclnn_geom_points_in_boxes.h"
#include "op_common/elementary.h"
#include "tests/c/checks.h"
#include "tests/c/one.h"

namespace {

// Only the sine and cosine are the library's: no other has the same last bits.
void Reference(Call& call) {
  const Tensor& points = call["points"];
  const Tensor& boxes = call["boxes"];
  Tensor& out = call["out"];
  const bool all = out.type == ACL_BOOL;
  const auto margin = static_cast<float>(call.Real("margin"));
  const int64_t n = points.shape[1];
  const int64_t t = boxes.shape[1];
  for (int64_t element = 0; element < out.Count(); ++element) out.SetInteger(element, all ? 0 : -1);
  for (int64_t box = out.Count() == 0 ? 0 : boxes.shape[0] * t; box-- > 0;) {
    std::array<float, 7> columns{};
    for (int64_t column = 0; column < 7; ++column) columns[column] = boxes.Float(7 * box + column);
    const auto [cx, cy, cz, dx, dy, dz, heading] = columns;
    if (!std::isfinite(heading)) continue;
    const auto [cosine, sine] = geomops::lanewise::Direction(One(heading));
    for (int64_t point = box / t * n; point < (box / t + 1) * n; ++point) {
      const float x = points.Float(3 * point) - cx;
      const float y = points.Float(3 * point + 1) - cy;
      if (std::abs(x * cosine.value + y * sine.value) < dx / 2 + margin &&
          std::abs(y * cosine.value - x * sine.value) < dy / 2 + margin &&
          std::abs(points.Float(3 * point + 2) - cz) <= dz / 2) {
        all ? out.SetInteger(point * t + box % t, 1) : out.SetInteger(point, box % t);
      }
    }
  }
}

void SetInputs(Call& call, const Tensor& points, const Tensor& boxes, Dice* layouts) {
  call["points"] = points;
  call["boxes"] = boxes;
  Dims shape{points.shape[0], points.shape[1], boxes.shape[1]};
  const aclDataType type = call["out"].type;
  if (type != ACL_BOOL) shape.pop_back();
  call["out"] = layouts != nullptr ? layouts->Layout(type, shape) : Tensor(type, shape);
}

void Draw(Dice& dice, Call& call) {
  const int64_t clouds = dice.OneIn(8) ? dice.Extent(100) : dice.Pick({1, 1, 2, 3});
  int64_t n = dice.Extent(5000 / (clouds + 1));
  int64_t t = dice.OneIn(8) ? dice.Below(1500) : dice.Extent(1500);
  t = std::min(t, kMostPairs / (clouds * n + clouds + 1));
  if (dice.OneIn(2)) std::swap(n, t);
  const aclDataType type = dice.FloatType();
  const Tensor points = dice.Floats(type, {clouds, n, 3}, dice.Pick<float>({4, 4, 8}));
  const Tensor boxes = dice.Floats(type, {clouds, t, 7}, 4);
  call.Set("margin", dice.OneIn(10) ? dice.Pick({1e-44, 3e38, -3e38}) : dice.Pick({0.0, 0.0, 1e-5, 0.5, -0.25, -1.5}));
  SetInputs(call, points, boxes, &dice);
}

void Enlarge(Dice& dice, Call& call) {
  const Tensor points = dice.Uniform({2, 150000, 3});
  SetInputs(call, points, dice.Uniform({2, 2, 7}), nullptr);
}

const Parameter kPoints{"points", Tensor(ACL_FLOAT, {1, 3, 3}).Fill({0, 0, 1, 2, 2, 0, 2, -2, 0})};
const Parameter kBoxes{"boxes", Tensor(ACL_FLOAT, {1, 2, 7}).Fill({0, 0, 0, 2, 2, 2, 0, 0, 0, 0, 6, 1, 2, 0.8F})};

const Entry kFirst(ENTRY(aclnnGeomPointsInBoxes),
                   {kPoints, kBoxes, {"margin", 0}, {"out", Tensor(ACL_INT32, {1, 3}), kOutput}},
                   {Reference, Draw, Enlarge});

const Entry kAll(ENTRY(aclnnGeomPointsInBoxesAll),
                 {kPoints, kBoxes, {"margin", 0}, {"out", Tensor(ACL_BOOL, {1, 3, 2}), kOutput}},
                 {Reference, Draw, nullptr});

}  // namespace

TEST(PointsInBoxesHasTwoForms) {
  CHECK_EQ(Output(kFirst.Sample(), "out"), "0 1 -1");
  CHECK_EQ(Output(kAll.Sample(), "out"), "1 1 0 1 0 0");
}

TEST(BadPointsInBoxesArguments) {
  for (const Entry* entry : {&kFirst, &kAll}) {
    for (const double margin : {double{NAN}, -1e39})
      CheckRefused(entry->With("margin", margin), "margin must be finite");
    CheckRefused(entry->With("points", Tensor(ACL_FLOAT, {1, 3, 4})),
                 "points must have shape (B, N, 3), got (1, 3, 4)");
    CheckRefused(entry->With("boxes", Tensor(ACL_FLOAT, {2, 2, 7})), "boxes must have shape (1, 2, 7), got (2, 2, 7)");
    CheckRefused(entry->With("boxes", Tensor(ACL_FLOAT, {1, 2, 5})), "boxes must have shape (1, 2, 7)");
    CheckRefused(entry->With("boxes", Tensor(ACL_FLOAT16, {1, 2, 7})), "boxes must have the type of points");
  }
  CheckRefused(kFirst.With("out", Tensor(ACL_INT64, {1, 3})), "out must be int32, got int64");
  CheckRefused(kFirst.With("out", Tensor(ACL_INT32, {1, 2})), "out must have shape (1, 3)");
  CheckRefused(kAll.With("out", Tensor(ACL_INT32, {1, 3, 2})), "out must be bool");
  CheckRefused(kAll.With("out", Tensor(ACL_BOOL, {1, 2, 3})), "out must have shape (1, 3, 2)");
}
