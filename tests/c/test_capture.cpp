// Graph capture: every entry can be replayed, and the shim refuses what CANN refuses meanwhile.
#include <future>

#include "tests/c/checks.h"

namespace {

// A stream in capture, and a byte of device memory.
struct Capturing {
  explicit Capturing(aclmdlRICaptureMode mode) {
    if (!OnSimulator()) throw harness::Skipped();
    Succeed(aclrtSetDevice(0));
    memory = AllocateOnDevice(1);
    Succeed(aclrtCreateStream(&stream));
    Succeed(aclmdlRICaptureBegin(stream, mode));
  }
  ~Capturing() {
    aclmdlRICaptureEnd(stream, &graph);
    aclmdlRIDestroy(graph);
    aclrtDestroyStream(stream);
  }

  int Fill() const { return aclrtMemset(memory.get(), 1, 0, 1); }
  int FillOnAnotherThread() const {
    return std::async(std::launch::async, [this] { return aclrtSetDevice(0) + Fill(); }).get();
  }

  DeviceMemory memory{nullptr, aclrtFree};
  aclrtStream stream = nullptr;
  aclmdlRI graph = nullptr;
};

}  // namespace

TEST_EACH_ENTRY(SimCapturedCallRunsOnlyWhenReplayed) {
  if (!OnSimulator()) throw harness::Skipped();
  const Call call = entry.Sample();
  Call blank = call;
  for (auto& [name, tensor] : blank.tensors) tensor.storage.assign(tensor.storage.size(), 0);
  Launch launch(blank);
  aclmdlRI graph = nullptr;
  Succeed(aclmdlRICaptureBegin(launch.stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
  Succeed(launch.Prepare());
  const size_t size = launch.workspaceSize + 1;
  const DeviceMemory workspace = AllocateOnDevice(size);
  Succeed(launch.Execute(workspace.get(), size));
  Succeed(aclmdlRICaptureEnd(launch.stream, &graph));
  launch.DestroyDescriptors();
  CheckUntouched(blank, launch.Finish());

  for (const int dirt : {0xff, 0x01}) {
    Succeed(aclrtMemset(workspace.get(), size, dirt, size));
    for (const auto& [name, tensor] : call.tensors) {
      const size_t bytes = tensor.storage.size();
      Succeed(aclrtMemcpy(launch.AddressOf(name), bytes, tensor.storage.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    }
    Succeed(aclmdlRIExecuteAsync(graph, launch.stream));
    CheckAnswer(call, launch.Finish());
  }
  Succeed(aclmdlRIDestroy(graph));
  CHECK_EQ(aclmdlRIExecuteAsync(graph, launch.stream), 100000);
}

TEST(SimCaptureForbidsWaitingInEveryMode) {
  Capturing capture(ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
  CHECK_EQ(aclrtSynchronizeStream(capture.stream), 107027);
  harness::CheckContains(aclGetRecentErrMsg(), "being captured");
  CHECK_EQ(aclrtSynchronizeDevice(), 107027);
  CHECK_EQ(aclrtDestroyStream(capture.stream), 107027);
  CHECK_EQ(aclmdlRICaptureBegin(capture.stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED), 107027);
  Succeed(aclrtSynchronizeStream(nullptr));
  Succeed(capture.Fill());

  aclrtEvent event = nullptr;
  Succeed(aclrtCreateEvent(&event));
  CHECK_EQ(aclrtRecordEvent(event, capture.stream), 207000);
  Succeed(aclrtDestroyEvent(event));
}

TEST(SimCaptureModesSayWhoMayBlock) {
  {
    const Capturing capture(ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL);
    CHECK_EQ(capture.Fill(), 107030);
    Succeed(capture.FillOnAnotherThread());
  }
  const Capturing capture(ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  char value = 0;
  CHECK_EQ(aclrtMemcpy(capture.memory.get(), 1, &value, 1, ACL_MEMCPY_HOST_TO_DEVICE), 107030);
  CHECK_EQ(capture.FillOnAnotherThread(), 107030);
  aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
  Succeed(aclmdlRICaptureThreadExchangeMode(&mode));
  const int relaxed = capture.Fill();
  Succeed(aclmdlRICaptureThreadExchangeMode(&mode));
  Succeed(relaxed);
  CHECK_EQ(capture.Fill(), 107030);
}

TEST(SimCapturedCopyNeedsPinnedMemoryAndReadsItAtEachReplay) {
  Capturing capture(ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  char value = 0;
  CHECK_EQ(aclrtMemcpyAsync(capture.memory.get(), 1, &value, 1, ACL_MEMCPY_HOST_TO_DEVICE, capture.stream), 107000);
  char* pinned = nullptr;
  Succeed(aclrtMallocHost(reinterpret_cast<void**>(&pinned), 2));
  Succeed(aclrtMemcpyAsync(capture.memory.get(), 1, pinned, 1, ACL_MEMCPY_HOST_TO_DEVICE, capture.stream));
  Succeed(aclrtMemcpyAsync(pinned + 1, 1, capture.memory.get(), 1, ACL_MEMCPY_DEVICE_TO_HOST, capture.stream));
  Succeed(aclmdlRICaptureEnd(capture.stream, &capture.graph));
  for (const char sent : {'a', 'b'}) {
    pinned[0] = sent;
    Succeed(aclmdlRIExecuteAsync(capture.graph, nullptr));
    Succeed(aclrtSynchronizeStream(nullptr));
    CHECK_EQ(pinned[1], sent);
  }
  Succeed(aclrtFreeHost(pinned));
}

TEST(SimReplayFaultsOnMemoryThatWasFreed) {
  Capturing capture(ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  Succeed(aclrtMemsetAsync(capture.memory.get(), 1, 0, 1, capture.stream));
  Succeed(aclmdlRICaptureEnd(capture.stream, &capture.graph));
  capture.memory.reset();
  Succeed(aclmdlRIExecuteAsync(capture.graph, capture.stream));
  CHECK(aclrtSynchronizeStream(capture.stream) != ACL_SUCCESS);
  harness::CheckContains(aclGetRecentErrMsg(), "freed");
}

TEST(SimCaptureBeginsAndEndsOnOneStreamAndThread) {
  Capturing capture(ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
  CHECK_EQ(aclmdlRICaptureBegin(nullptr, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 100000);
  aclmdlRICaptureStatus status{};
  aclmdlRI unfinished = nullptr;
  Succeed(aclmdlRICaptureGetInfo(capture.stream, &status, &unfinished));
  CHECK_EQ(status, ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
  CHECK_EQ(aclmdlRIExecuteAsync(unfinished, nullptr), 100000);
  CHECK_EQ(std::async(std::launch::async, aclmdlRICaptureEnd, capture.stream, &capture.graph).get(), 107038);
  Succeed(aclmdlRICaptureEnd(capture.stream, &capture.graph));
  CHECK(capture.graph == unfinished);
  Succeed(aclmdlRICaptureGetInfo(capture.stream, &status, nullptr));
  CHECK_EQ(status, ACL_MODEL_RI_CAPTURE_STATUS_NONE);
  CHECK_EQ(aclmdlRICaptureEnd(capture.stream, &unfinished), 107029);
}

TEST(CpuLibraryCannotBeCaptured) {
  if (OnSimulator()) throw harness::Skipped();
  Succeed(aclrtSetDevice(0));
  aclrtStream stream = nullptr;
  Succeed(aclrtCreateStream(&stream));
  CHECK_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 207000);
  Succeed(aclrtDestroyStream(stream));
}
