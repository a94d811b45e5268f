#include "aclnnop/level2/aclnn_iou.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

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

void Draw(Dice& dice, Call& call) {
  const bool aligned = dice.OneIn(4);
  int64_t m = dice.Extent(9000);
  int64_t n = aligned ? m : dice.Extent(kMostPairs / (m + 1));
  if (dice.OneIn(2)) std::swap(m, n);
  const aclDataType type = dice.FloatType();
  call.Set("aligned", aligned);
  call.Set("mode", dice.Pick({"iou", "iof"}));
  call.Set("eps", dice.Pick({0.0, -0.0, 0.01, 1.0}));
  call["bBoxes"] = dice.Boxes(type, {m, 4});
  call["gtBoxes"] = dice.Boxes(type, {n, 4});
  call["overlap"] = dice.Layout(type, {m, aligned ? 1 : n});
}

void Enlarge(Dice& dice, Call& call) {
  call["bBoxes"] = call["gtBoxes"] = dice.Uniform({2000, 4});
  call["overlap"] = Tensor(ACL_FLOAT, {2000, 2000});
}

const Entry kIou(ENTRY(aclnnIou),
                 {{"bBoxes", Tensor(ACL_FLOAT, {3, 4}).Fill({0, 0, 10, 10, 0, 1, 10, 11, 20, 20, 30, 30})},
                  {"gtBoxes", Tensor(ACL_FLOAT, {2, 4}).Fill({0, 0, 10, 5, 20, 20, 30, 30})},
                  {"mode", "iou"},
                  {"eps", 0},
                  {"aligned", false},
                  {"overlap", Tensor(ACL_FLOAT, {3, 2}), kOutput}},
                 {Reference, Draw, Enlarge});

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

TEST(ImpossibleIouSizes) {
  const int64_t many = (1 << 30) + 1;
  Call call = kIou.Sample();
  call["bBoxes"] = call["gtBoxes"] = Broadcast(ACL_FLOAT, {many, 4});
  call["overlap"].shape = {many, many};
  call["overlap"].strides = {many, 1};
  CheckRefused(call, "overlap must end within 2^44 elements");
}
