// Known answers through each of the five entries.
#include <cmath>

#include "tests/c/call.h"
#include "tests/c/harness.h"

namespace {

std::string Output(const Call& call, const std::string& name) { return ToString(Run(call).at(name).Integers()); }

// ONNX's suppress_by_IOU case.
Call OnnxCase(Entry entry, aclDataType indexType, int64_t rows) {
  Call call = SampleCall(entry);
  call["boxes"] = Tensor(ACL_FLOAT, {1, 6, 4}).Fill({0, 0,  1, 1,  0, 0.1F,  1, 1.1F,  0, -0.1F, 1, 0.9F,
                                                     0, 10, 1, 11, 0, 10.1F, 1, 11.1F, 0, 100,   1, 101});
  call["scores"] = Tensor(ACL_FLOAT, {1, 1, 6}).Fill({0.9F, 0.75F, 0.6F, 0.95F, 0.5F, 0.3F});
  call["selectedIndices"] = Tensor(indexType, {rows, 3});
  return call;
}

}  // namespace

TEST(IouOfTheVendorsExample) {
  Call call;
  call["bBoxes"] = Tensor(ACL_FLOAT, {2, 4}).Fill({1, 1, 5, 3, 1, 1, 5, 3});
  call["gtBoxes"] = Tensor(ACL_FLOAT, {2, 4}).Fill({4, 2, 9, 5, 4, 2, 9, 5});
  call["overlap"] = Tensor(ACL_FLOAT, {2, 1});
  call.aligned = true;
  const Tensor overlap = Run(call).at("overlap");
  CHECK_EQ(overlap.Float(0), 1.0F / 22);
  CHECK_EQ(overlap.Float(1), 1.0F / 22);
}

TEST(IouOfTorchNpusTestInFloat16) {
  Call call;
  call["bBoxes"] = Tensor(ACL_FLOAT16, {3, 4}).Fill({0, 0, 10, 10, 10, 10, 20, 20, 32, 32, 38, 42});
  call["gtBoxes"] = Tensor(ACL_FLOAT16, {3, 4}).Fill({0, 0, 10, 20, 0, 0, 10, 10, 10, 10, 20, 20});
  call["overlap"] = Tensor(ACL_FLOAT16, {3, 3});
  call.eps = 0.01F;
  for (const auto& [mode, touching] : {std::pair("iou", 0.0003F), std::pair("iof", 0.0005F)}) {
    call.mode = mode;
    const std::vector<float> published = {0.5005F, 1, 0, touching, 0, 1, 0, 0, 0};  // to four places
    const Tensor overlap = Run(call).at("overlap");
    for (int element = 0; element < 9; ++element) CHECK(std::fabs(overlap.Float(element) - published[element]) < 5e-5F);
  }
}

TEST(BallQueryIndicesAreLocalToTheBatch) {
  Call call = SampleCall(Entry::kBallQuery);
  CHECK_EQ(Output(call, "out"), "0 0 1 1");
  call["xyzBatchCnt"] = Tensor(ACL_INT64, {2}).Fill({2, 2});
  call["centerXyzBatchCnt"] = Tensor(ACL_INT64, {2}).Fill({1, 1});
  CHECK_EQ(Output(call, "out"), "0 0 1 1");
}

TEST(BallQueryClampsItsCounts) {
  const auto answer = [](const std::vector<float>& points, const std::vector<float>& centers) {
    Call call = SampleCall(Entry::kBallQuery);
    call["xyzBatchCnt"].Fill(points);
    call["centerXyzBatchCnt"].Fill(centers);
    return Output(call, "out");
  };
  CHECK_EQ(answer({0, 4}, {1, 1}), "-1 0 0 3");
  CHECK_EQ(answer({-3, 4}, {1, 1}), "-1 0 0 3");
  CHECK_EQ(answer({3, 1e9F}, {1, 1e9F}), "0 0 0 0");
  CHECK_EQ(answer({2, 2}, {1, 0}), "0 0 -1 0");
}

TEST(VendorNmsWritesRowsThenMinusOne) {
  for (const aclDataType type : {ACL_INT32, ACL_INT64}) {
    Call call = OnnxCase(Entry::kVendorNms, type, 4);
    CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 0 0 5 -1 -1 -1");
    call.scoreThreshold = 0.4F;
    CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 -1 -1 -1 -1 -1 -1");
    call.scoreThreshold = 0.95F;
    CHECK_EQ(Output(call, "selectedIndices"), ToString(Dims(12, -1)));
  }
}

TEST(VendorNmsPutsEveryClassBeforeThePadding) {
  CHECK_EQ(Output(SampleCall(Entry::kVendorNms), "selectedIndices"), "0 0 0 0 0 2 0 1 2 0 1 1 -1 -1 -1 -1 -1 -1");
}

TEST(VendorNmsTakesAbsentArrays) {
  Call call = OnnxCase(Entry::kVendorNms, ACL_INT32, 3);
  call["scores"].Fill({-2, -3, -4, -1, -5, -6});
  CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 0 0 5");
  call.nullArgument = "scoreThreshold";
  CHECK_EQ(Output(call, "selectedIndices"), "0 0 3 0 0 0 0 0 5");
  call.emptyArray = "maxOutputBoxesPerClass";
  CHECK_EQ(Output(call, "selectedIndices"), ToString(Dims(9, -1)));
}

TEST(OnnxNmsCountsItsRowsUnderAnyLimit) {
  Call call = OnnxCase(Entry::kOnnxNms, ACL_INT64, 6);
  for (const auto& [limit, count] :
       {std::pair<int64_t, int>(-1, 0), {0, 0}, {2, 2}, {701, 3}, {1LL << 32, 3}, {INT64_MAX, 3}}) {
    call.limit = limit;
    const Tensors result = Run(call);
    Dims rows = {0, 0, 3, 0, 0, 0, 0, 0, 5};
    rows.resize(3 * count);
    rows.resize(18, -1);
    CHECK_EQ(result.at("selectedCount").Integer(0), count);
    CHECK_EQ(ToString(result.at("selectedIndices").Integers()), ToString(rows));
  }
}

TEST(LabelsKeepBoxesApart) {
  Call call = SampleCall(Entry::kLabelledNms);
  CHECK_EQ(Output(call, "keep"), "2 1 -1");
  CHECK_EQ(Output(call, "keepCount"), "2");
  call["labels"].SetInteger(0, (int64_t{1} << 32) + 4);
  CHECK_EQ(Output(call, "keep"), "2 1 0");
  call.nullArgument = "labels";
  call.limit = -1;
  CHECK_EQ(Output(call, "keep"), "2 1 -1");
}

// The quotient is float32(0.3), just above 0.3: torchvision suppresses, and onnxruntime does not.
TEST(OnlyLabelledNmsComparesWithADouble) {
  const std::vector<float> boxes = {0, 0, 10, 1, 0, 0, 3, 1, 20, 20, 30, 30};
  Call labelled = SampleCall(Entry::kLabelledNms);
  Call onnx = SampleCall(Entry::kOnnxNms);
  for (Call* call : {&labelled, &onnx}) {
    (*call)["boxes"].Fill(boxes);
    call->iouThreshold = 0.3;
  }
  CHECK_EQ(Output(labelled, "keepCount"), "2");
  CHECK_EQ(Output(onnx, "selectedCount"), "6");
}
