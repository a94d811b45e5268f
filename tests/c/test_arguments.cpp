// Every bad argument gets its status and a text that names it, and leaves memory as it was.
#include <cstdlib>
#include <thread>

#include "tests/c/checks.h"
#include "tests/c/heap.h"

namespace {

bool IsPointer(Kind kind) {
  return kind == Kind::kTensor || kind == Kind::kText || kind == Kind::kIntArray || kind >= Kind::kFloatPointer;
}

// The simulator refuses the chip that this setting makes. The cpu back end needs none.
void CheckChipRefused(const Call& call, const char* variable, const char* value, const std::string& message) {
  setenv(variable, value, 1);
  OnSimulator() ? CheckRefused(call, message, kRuntimeError) : CheckAnswer(call, Run(call));
  unsetenv(variable);
}

}  // namespace

TEST_EACH_ENTRY(NullArguments) {
  for (const Parameter& parameter : entry.parameters) {
    if (!IsPointer(parameter.kind)) continue;
    const Call call = entry.With(parameter.name, kNull);
    const bool optional = parameter.role == kOptional || parameter.role == kOptionalOutput;
    optional ? CheckAnswer(call, Run(call)) : CheckRefused(call, parameter.name + " is null", kNullArgument);
  }
  Launch launch(entry.Sample());
  CHECK_EQ(launch.Prepare(nullptr, &launch.executor), kNullArgument);
  CheckMessage("workspaceSize is null");
  CHECK_EQ(launch.Prepare(&launch.workspaceSize, nullptr), kNullArgument);
  CheckMessage("executor is null");
  CHECK(launch.executor == nullptr && launch.workspaceSize == 0);
}

TEST_EACH_ENTRY(BrokenDescriptors) {
  const auto refuseEach = [&](void (*breakIt)(Tensor&), const std::string& message, int status = kInvalidArgument) {
    for (auto [name, tensor] : entry.Sample().tensors) {
      breakIt(tensor);
      CheckRefused(entry.With(name, tensor), name + message, status);
    }
  };
  refuseEach([](Tensor& t) { t.type = ACL_UINT16; }, " must be ");
  refuseEach([](Tensor& t) { t.type = t.IsInteger() ? ACL_FLOAT : ACL_INT32; }, " must be ");
  refuseEach([](Tensor& t) { t.format = ACL_FORMAT_FRACTAL_NZ; }, " must have format ND, ");
  refuseEach([](Tensor& t) { t.format = ACL_FORMAT_NC1HWC0; }, " must have format ND, ");
  refuseEach([](Tensor& t) { t = Tensor(t.type, {}); }, " must have rank");
  refuseEach([](Tensor& t) { t = Tensor(t.type, Dims(7, 1)); }, " must have rank");
  refuseEach([](Tensor& t) { t.shape[0] = -1; }, " must have extents");
  refuseEach([](Tensor& t) { t.shape[0] = int64_t{1} << 31; }, " must have extents");
  refuseEach([](Tensor& t) { t = Tensor(t.type, Dims(t.shape.size(), 2), Dims(t.shape.size(), -1), 9); },
             " must not have negative strides");
  refuseEach([](Tensor& t) { t.offset = -1; }, " must not have a negative offset");
  refuseEach([](Tensor& t) { t.offset = 1; }, " must lie within its storage");
  refuseEach([](Tensor& t) { t.offset = INT64_MAX; }, " must end within");
  refuseEach([](Tensor& t) { t.addressOf = "nothing"; }, " has elements but a null", kNullArgument);
  for (auto [name, tensor] : entry.Sample().tensors) {
    tensor.addressShift = 1;
    if (tensor.ElementBytes() > 1) CheckRefused(entry.With(name, tensor), name + " must be aligned");
  }
}

TEST_EACH_ENTRY(APlainFormatIsOnlyALabel) {
  for (const aclFormat format :
       {ACL_FORMAT_NCL, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC}) {
    Call call = entry.Sample();
    for (auto& [name, tensor] : call.tensors) tensor.format = format;
    CheckAnswer(call, Run(call));
  }
}

TEST_EACH_ENTRY(OutputsThatOverlap) {
  const Call sample = entry.Sample();
  for (const auto& [name, output] : sample.tensors) {
    if (!IsOutput(entry.Find(name).role)) continue;
    if (output.Count() > 1) {
      CheckRefused(sample.With(name, Broadcast(output.type, output.shape)), name + " must not overlap itself");
    }
    for (const auto& other : sample.tensors) {
      if (other.first == name) continue;
      Call call = sample;
      call[name].addressOf = other.first;
      CheckRefused(call, " must not share its address range with ");
      CheckMessage(name);
    }
  }
}

TEST_EACH_ENTRY(BadSecondPhase) {
  const Call call = entry.Sample();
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
    checkRefused(memory.get(), needed - 1, kInvalidArgument, "workspaceSize must be at least");
    void* const misaligned = static_cast<char*>(memory.get()) + 4;
    if (OnSimulator()) checkRefused(misaligned, needed, kInvalidArgument, "workspace must be aligned to 32 bytes");
  }
  CheckUntouched(call, launch.Finish());
}

TEST_EACH_ENTRY(OnlyTheDeviceBackEndNeedsAChip) {
  for (const char* name : {"GEOMOPS_SIM_SOC", "GEOMOPS_SIM_CORES"}) {
    CheckChipRefused(entry.Sample(), name, "0", std::string(name) + " is '0', and takes ");
  }
}

TEST_EACH_ENTRY(ErrorTextBelongsToItsThread) {
  const Launch launch(entry.Sample());
  uint64_t size = 0;
  launch.Prepare(&size, nullptr);
  std::string other = "unread";
  std::thread([&] {
    other = geomopsLastError();
    launch.Prepare(nullptr, nullptr);
  }).join();
  CHECK_EQ(other, "");
  CHECK_EQ(geomopsLastError(), std::string(entry.name) + "GetWorkspaceSize: executor is null");
}
