// Every bad argument gets its status and a text that names it, and leaves memory as it was.
#include <cmath>
#include <cstdlib>
#include <thread>

#include "tests/c/harness.h"
#include "tests/c/heap.h"
#include "tests/c/reference.h"

namespace {

constexpr std::array kOnnxEntries = {Entry::kVendorNms, Entry::kOnnxNms};

void CheckMessage(const std::string& part) {
  const std::string message = geomopsLastError();
  if (message.find(part) == std::string::npos) harness::Fail("'", message, "' lacks '", part, "'");
}

void CheckRefused(const Call& call, const std::string& message, int status = kInvalidArgument) {
  Launch launch(call);
  launch.workspaceSize = 77;
  const int64_t allocations = LiveAllocations();
  const int actual = launch.Prepare();
  CHECK_EQ(LiveAllocations(), allocations);
  if (actual != status) harness::Fail("status ", actual, " where '", message, "' was due, for\n", Describe(call));
  CheckMessage(message);
  CHECK(launch.executor == nullptr && launch.workspaceSize == 77);
  CheckUntouched(call, launch.Finish());
}

template <typename Field, typename Value>
Call With(Entry entry, Field Call::* field, const Value& value) {
  Call call = SampleCall(entry);
  call.*field = value;
  return call;
}

Call With(Entry entry, const Tensors& replacements) {
  Call call = SampleCall(entry);
  for (const auto& [name, tensor] : replacements) call[name] = tensor;
  return call;
}

// Any shape at no cost.
Tensor Broadcast(aclDataType type, const Dims& shape) { return {type, shape, Dims(shape.size(), 0)}; }

// Breaks each tensor of each entry in turn.
void CheckEachTensorRefused(void (*breakIt)(Tensor&), const std::string& message, int status = kInvalidArgument) {
  for (const Entry entry : kEntries) {
    for (auto [name, tensor] : SampleCall(entry).tensors) {
      breakIt(tensor);
      CheckRefused(With(entry, {{name, tensor}}), name + message, status);
    }
  }
}

bool IsOutput(const std::string& name) {
  return name == "overlap" || name == "out" || name.rfind("selected", 0) == 0 || name.rfind("keep", 0) == 0;
}

}  // namespace

TEST(NullArguments) {
  for (const Entry entry : kEntries) {
    std::vector<std::string> names = {"workspaceSize", "executor"};
    if (entry == Entry::kIou) names.emplace_back("mode");
    if (entry == Entry::kVendorNms) names.insert(names.end(), {"maxOutputBoxesPerClass", "iouThreshold"});
    for (const auto& [name, tensor] : SampleCall(entry).tensors) {
      if (name != "labels") names.push_back(name);
    }
    for (const auto& name : names)
      CheckRefused(With(entry, &Call::nullArgument, name), name + " is null", kNullArgument);
  }
  CheckRefused(With(Entry::kVendorNms, &Call::emptyArray, "iouThreshold"), "iouThreshold is null or empty",
               kNullArgument);
}

TEST(BrokenDescriptors) {
  CheckEachTensorRefused([](Tensor& t) { t.type = ACL_DOUBLE; }, " must be ");
  CheckEachTensorRefused([](Tensor& t) { t.type = t.IsInteger() ? ACL_FLOAT : ACL_INT32; }, " must be ");
  CheckEachTensorRefused([](Tensor& t) { t.format = ACL_FORMAT_FRACTAL_NZ; }, " must have format ND or NCL");
  CheckEachTensorRefused([](Tensor& t) { t = Tensor(t.type, {}); }, " must have rank");
  CheckEachTensorRefused([](Tensor& t) { t = Tensor(t.type, {1, 1, 1, 1}); }, " must have rank");
  CheckEachTensorRefused([](Tensor& t) { t.shape[0] = -1; }, " must have extents");
  CheckEachTensorRefused([](Tensor& t) { t.shape[0] = int64_t{1} << 31; }, " must have extents");
  CheckEachTensorRefused([](Tensor& t) { t = Tensor(t.type, Dims(t.shape.size(), 2), Dims(t.shape.size(), -1), 9); },
                         " must not have negative strides");
  CheckEachTensorRefused([](Tensor& t) { t.offset = -1; }, " must not have a negative offset");
  CheckEachTensorRefused([](Tensor& t) { t.offset = 1; }, " must lie within its storage");
  CheckEachTensorRefused([](Tensor& t) { t.offset = INT64_MAX; }, " must end within");
  CheckEachTensorRefused([](Tensor& t) { t.addressShift = 1; }, " must be aligned");
  CheckEachTensorRefused([](Tensor& t) { t.addressOf = "nothing"; }, " has elements but a null", kNullArgument);
}

TEST(OutputsThatOverlap) {
  for (const Entry entry : kEntries) {
    const Tensors tensors = SampleCall(entry).tensors;
    for (const auto& [name, output] : tensors) {
      if (!IsOutput(name)) continue;
      if (output.Count() > 1) {
        CheckRefused(With(entry, {{name, Broadcast(output.type, output.shape)}}), name + " must not overlap itself");
      }
      for (const auto& other : tensors) {
        if (other.first == name) continue;
        Call call = SampleCall(entry);
        call[name].addressOf = other.first;
        CheckRefused(call, " must not share its address range with ");
        CheckMessage(name);
      }
    }
  }
  CheckRefused(With(Entry::kIou, {{"overlap", Tensor(ACL_FLOAT, {3, 2}, {2, 4})}}), "overlap must not overlap itself");
  const Call interleaved = With(Entry::kIou, {{"overlap", Tensor(ACL_FLOAT, {3, 2}, {2, 3})}});
  CheckAnswer(interleaved, Run(interleaved));
}

TEST(BadIouArguments) {
  const Entry iou = Entry::kIou;
  for (const char* mode : {"", "IOU", "iou ", "giou", "%s%n"}) {
    CheckRefused(With(iou, &Call::mode, mode), std::string(R"(mode must be "iou" or "iof", got ")") + mode);
  }
  CheckRefused(With(iou, &Call::mode, std::string(100000, 'x')), "mode must be");
  for (const float eps : {-0.01F, NAN, INFINITY}) CheckRefused(With(iou, &Call::eps, eps), "eps must be");
  CheckRefused(With(iou, &Call::aligned, true), "aligned needs as many gtBoxes as bBoxes, 3, got 2");
  CheckRefused(With(iou, {{"gtBoxes", {ACL_FLOAT16, {2, 4}}}}),
               "gtBoxes must have the type of bBoxes, float32, got float16");
  CheckRefused(With(iou, {{"overlap", {ACL_BF16, {3, 2}}}}), "overlap must have the type of bBoxes");
  CheckRefused(With(iou, {{"bBoxes", {ACL_FLOAT, {3, 5}}}}), "bBoxes must have shape (3, 4), got (3, 5)");
  CheckRefused(With(iou, {{"gtBoxes", {ACL_FLOAT, {2, 3}}}}), "gtBoxes must have shape (2, 4)");
  CheckRefused(With(iou, {{"overlap", {ACL_FLOAT, {2, 3}}}}), "overlap must have shape (3, 2)");
  CheckRefused(With(iou, {{"bBoxes", {ACL_FLOAT, {0, 4}}}}), "overlap must have shape (0, 2)");
  Call aligned = With(iou, {{"bBoxes", {ACL_FLOAT, {2, 4}}}, {"overlap", {ACL_FLOAT, {2, 2}}}});
  aligned.aligned = true;
  CheckRefused(aligned, "overlap must have shape (2, 1)");
}

TEST(BadBallQueryArguments) {
  const Entry ball = Entry::kBallQuery;
  for (const float radius : {0.0F, -1.0F, NAN}) CheckRefused(With(ball, &Call::radius, radius), "maxRadius must be");
  for (const double hollow : {-0.5F, 1.0F, NAN}) {
    CheckRefused(With(ball, &Call::minRadius, hollow), "minRadius must be in [0, 1), got");
  }
  for (const int64_t k : {0LL, -1LL, 1LL << 31}) CheckRefused(With(ball, &Call::sampleNum, k), "sampleNum must be");
  CheckRefused(With(ball, &Call::sampleNum, 3), "out must have shape (2, 3), got (2, 2)");
  CheckRefused(With(ball, {{"xyz", {ACL_FLOAT, {4, 3}}}}), "xyz must have shape (3, N), got (4, 3)");
  CheckRefused(With(ball, {{"centerXyz", {ACL_FLOAT, {2, 4}}}}), "centerXyz must have shape (2, 3)");
  CheckRefused(With(ball, {{"centerXyz", {ACL_FLOAT16, {2, 3}}}}), "centerXyz must have the type of xyz");
  CheckRefused(With(ball, {{"centerXyzBatchCnt", {ACL_INT32, {3}}}}), "centerXyzBatchCnt must have shape (2)");
  CheckRefused(With(ball, {{"centerXyzBatchCnt", {ACL_INT64, {2}}}}), "centerXyzBatchCnt must have the type of");
  CheckRefused(With(ball, {{"out", {ACL_INT64, {2, 2}}}}), "out must be int32, got int64");
}

TEST(BadNmsArguments) {
  for (const double threshold : {-0.1, 1.1, double{NAN}}) {
    for (const Entry nms : {Entry::kVendorNms, Entry::kOnnxNms, Entry::kLabelledNms}) {
      CheckRefused(With(nms, &Call::iouThreshold, threshold), "iouThreshold must be in [0, 1]");
    }
  }
  for (const Entry nms : kOnnxEntries) {
    CheckRefused(With(nms, &Call::centerPointBox, 2), "centerPointBox must be 0 or 1, got 2");
    CheckRefused(With(nms, {{"boxes", {ACL_FLOAT, {1, 3, 5}}}}), "boxes must have shape (1, 3, 4)");
    CheckRefused(With(nms, {{"scores", {ACL_FLOAT, {2, 2, 3}}}}), "scores must have shape (1, 2, 3)");
    CheckRefused(With(nms, {{"scores", {ACL_FLOAT, {1, 2, 4}}}}), "scores must have shape (1, 2, 3)");
    CheckRefused(With(nms, {{"selectedIndices", {ACL_INT32, {5, 3}}}}),
                 "selectedIndices must have shape (at least 6, 3)");
    CheckRefused(With(nms, {{"selectedIndices", {ACL_INT32, {9, 2}}}}),
                 "selectedIndices must have shape (at least 6, 3)");
  }
  CheckRefused(With(Entry::kOnnxNms, {{"selectedCount", {ACL_INT32, {0}}}}), "selectedCount must have shape (1)");

  const Entry labelled = Entry::kLabelledNms;
  CheckRefused(With(labelled, {{"boxes", {ACL_FLOAT, {3, 5}}}}), "boxes must have shape (3, 4)");
  CheckRefused(With(labelled, {{"scores", {ACL_FLOAT, {4}}}}), "scores must have shape (3)");
  CheckRefused(With(labelled, {{"labels", {ACL_INT64, {2}}}}), "labels must have shape (3)");
  CheckRefused(With(labelled, {{"keep", {ACL_INT64, {2}}}}), "keep must have at least 3 elements, got 2");
  CheckRefused(With(labelled, {{"keepCount", {ACL_INT64, {2}}}}), "keepCount must have shape (1)");
}

TEST(ImpossibleSizes) {
  const int64_t many = (1 << 30) + 1;
  Call iou =
      With(Entry::kIou, {{"bBoxes", Broadcast(ACL_FLOAT, {many, 4})}, {"gtBoxes", Broadcast(ACL_FLOAT, {many, 4})}});
  iou["overlap"].shape = {many, many};
  iou["overlap"].strides = {many, 1};
  CheckRefused(iou, "overlap must end within 2^44 elements");

  const Tensors crowd = {{"boxes", Broadcast(ACL_FLOAT, {many, 4})}, {"scores", Broadcast(ACL_FLOAT, {many})}};
  CheckRefused(With(Entry::kLabelledNms, crowd), "at most 2^30 boxes");
  for (const Entry nms : kOnnxEntries) {
    const auto sized = [nms](int64_t batches, int64_t classes, int64_t boxes) {
      return With(nms, {{"boxes", Broadcast(ACL_FLOAT, {batches, boxes, 4})},
                        {"scores", Broadcast(ACL_FLOAT, {batches, classes, boxes})}});
    };
    CheckRefused(sized(1, 1, many), "at most 2^30 boxes");
    CheckRefused(sized(4097, 4096, 3), "at most 2^24 batches x classes");
    Call unlimited = sized(2, 1024, 1 << 20);
    unlimited.limit = INT64_MAX;
    CheckRefused(unlimited, "maxOutputBoxesPerClass must keep");
  }
}

TEST(BadSecondPhase) {
  int withWorkspace = 0;
  for (const Entry entry : kEntries) {
    const Call call = SampleCall(entry);
    Launch launch(call);
    CHECK_EQ(launch.Execute(nullptr, 0), kNullArgument);
    CheckMessage("executor is null");

    Succeed(launch.Prepare());
    const uint64_t needed = launch.workspaceSize;
    const DeviceMemory memory = AllocateOnDevice(needed + 64);
    const auto checkRefused = [&](void* workspace, uint64_t bytes, int status, const char* message) {
      const int64_t allocations = LiveAllocations();
      Succeed(launch.Prepare());
      CHECK_EQ(launch.Execute(workspace, bytes), status);
      CHECK_EQ(LiveAllocations(), allocations);
      CheckMessage(message);
    };
    geomopsDestroyExecutor(launch.executor);
    checkRefused(nullptr, needed + 1, kNullArgument, "workspace is null");
    if (needed > 0) {
      ++withWorkspace;
      checkRefused(memory.get(), needed - 1, kInvalidArgument, "workspaceSize must be at least");
      void* const misaligned = static_cast<char*>(memory.get()) + 4;
      if (OnSimulator()) checkRefused(misaligned, needed, kInvalidArgument, "workspace must be aligned to 32 bytes");
    }
    CheckUntouched(call, launch.Finish());
  }
  CHECK(withWorkspace > 0);
}

TEST(OnlyTheDeviceBackEndNeedsASupportedChip) {
  for (const char* chip : {"Ascend310P3", "Ascend910B", "Ascend950PR_9599"}) {
    setenv("GEOMOPS_SIM_SOC", chip, 1);
    for (const Entry entry : kEntries) {
      const Call call = SampleCall(entry);
      OnSimulator() ? CheckRefused(call, std::string("the chip ") + chip, 361001) : CheckAnswer(call, Run(call));
    }
  }
  unsetenv("GEOMOPS_SIM_SOC");
}

TEST(OnlyTheSimulatorRefusesItsBadSettings) {
  const Call call = SampleCall(Entry::kIou);
  for (const char* name : {"GEOMOPS_SIM_SOC", "GEOMOPS_SIM_CORES"}) {
    setenv(name, "0", 1);
    OnSimulator() ? CheckRefused(call, std::string(name) + " is '0', and takes ", 361001)
                  : CheckAnswer(call, Run(call));
    unsetenv(name);
  }
}

TEST(ErrorTextBelongsToItsThread) {
  CheckRefused(With(Entry::kIou, &Call::eps, -1), "eps");
  std::string other = "unread";
  std::thread([&] {
    other = geomopsLastError();
    Launch(With(Entry::kIou, &Call::mode, "")).Prepare();
  }).join();
  CHECK_EQ(other, "");
  CheckMessage("aclnnIouGetWorkspaceSize: eps");
}
