// The shim holds a caller to CANN's rules.
#include <cstring>
#include <future>

#include "tests/c/launch.h"

TEST(InitialisingTwiceIsRefused) {
  Succeed(aclInit(nullptr));
  CHECK_EQ(aclInit(nullptr), 100002);
  CHECK_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 100002);
  CHECK_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 0);
  Succeed(aclFinalize());
}

TEST(EachThreadChoosesItsDevice) {
  uint32_t count = 0;
  Succeed(aclrtGetDeviceCount(&count));
  const auto last = static_cast<int32_t>(count - 1);
  CHECK_EQ(aclrtSetDevice(last + 1), 107001);
  aclrtContext context = nullptr;
  Succeed(aclrtCreateContext(&context, last));
  std::async(std::launch::async, [&] {
    void* memory = nullptr;
    CHECK_EQ(aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_FIRST), 107002);
    CHECK(std::strstr(aclGetRecentErrMsg(), "aclrtSetDevice"));
    int32_t device = -1;
    Succeed(aclrtSetCurrentContext(context));
    Succeed(aclrtGetDevice(&device));
    CHECK_EQ(device, last);
  }).get();
  Succeed(aclrtDestroyContext(context));
  CHECK_EQ(aclrtGetCurrentContext(&context), 107002);
}

TEST(EventsFollowTheirStream) {
  Succeed(aclrtSetDevice(0));
  aclrtStream stream = nullptr;
  Succeed(aclrtCreateStream(&stream));
  const DeviceMemory memory = AllocateOnDevice(1);
  aclrtEvent start = nullptr;
  aclrtEvent end = nullptr;
  Succeed(aclrtCreateEvent(&start));
  Succeed(aclrtCreateEvent(&end));
  float milliseconds = -1;
  CHECK_EQ(aclrtEventElapsedTime(&milliseconds, start, end), 107006);

  Succeed(aclrtRecordEvent(start, stream));
  Succeed(aclrtMemsetAsync(memory.get(), 1, 7, 1, stream));
  Succeed(aclrtRecordEvent(end, stream));
  Succeed(aclrtStreamWaitEvent(nullptr, end));
  char value = 0;
  Succeed(aclrtMemcpyAsync(&value, 1, memory.get(), 1, ACL_MEMCPY_DEVICE_TO_HOST, nullptr));
  Succeed(aclrtSynchronizeStream(nullptr));
  CHECK(value == 7);

  Succeed(aclrtSynchronizeEvent(end));
  Succeed(aclrtEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds >= 0);
  Succeed(aclrtDestroyEvent(start));
  Succeed(aclrtDestroyEvent(end));
  Succeed(aclrtDestroyStream(stream));
}

TEST(SimAStreamsLimitOnCoresComesBeforeItsDevices) {
  if (!OnSimulator()) throw harness::Skipped();
  constexpr auto kVector = ACL_RT_DEV_RES_VECTOR_CORE;
  const auto usable = [](aclrtDevResLimitType type = ACL_RT_DEV_RES_VECTOR_CORE) {
    uint32_t cores = 0;
    Succeed(aclrtSetDevice(0) + aclrtGetResInCurrentThread(type, &cores));
    return cores;
  };
  CHECK_EQ(usable(), 48);
  CHECK_EQ(aclrtSetDeviceResLimit(0, kVector, 49), 107000);
  Succeed(aclrtSetDeviceResLimit(0, kVector, 8));
  Succeed(aclrtSetDeviceResLimit(1, kVector, 2));

  aclrtStream created = nullptr;
  Succeed(aclrtCreateStream(&created));
  for (aclrtStream stream : {created, aclrtStream{}}) {
    Succeed(aclrtSetStreamResLimit(stream, kVector, 12));
    CHECK_EQ(usable(), 8);
    Succeed(aclrtUseStreamResInCurrentThread(stream));
    CHECK_EQ(usable(), 12);
    CHECK_EQ(usable(ACL_RT_DEV_RES_CUBE_CORE), 24);
    CHECK_EQ(std::async(std::launch::async, usable, kVector).get(), 8);
    Succeed(aclrtUnuseStreamResInCurrentThread(stream));
    CHECK_EQ(usable(), 8);
    uint32_t cores = 0;
    Succeed(aclrtResetStreamResLimit(stream));
    Succeed(aclrtGetStreamResLimit(stream, kVector, &cores));
    CHECK_EQ(cores, 8);
  }
  Succeed(aclrtDestroyStream(created));
  for (const int32_t device : {0, 1}) Succeed(aclrtResetDeviceResLimit(device));
  CHECK_EQ(usable(), 48);
}

TEST(BadRuntimeArguments) {
  Succeed(aclrtSetDevice(0));
  void* memory = nullptr;
  std::array<char, 8> host{};
  CHECK_EQ(aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST), 100000);
  CHECK_EQ(aclrtMemcpy(host.data(), 2, host.data() + 4, 4, ACL_MEMCPY_HOST_TO_HOST), 100000);
  CHECK_EQ(aclrtMemset(host.data(), 2, 0, 4), 100000);
  CHECK_EQ(aclrtSynchronizeStream(host.data()), 107000);
  CHECK(aclCreateTensor(nullptr, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, nullptr) == nullptr);
  CHECK(aclCreateIntArray(nullptr, 1) == nullptr);
  CHECK_EQ(aclDestroyTensor(nullptr), 0);
}

TEST(SimReportsMisusedDeviceMemory) {
  if (!OnSimulator()) throw harness::Skipped();
  Succeed(aclrtSetDevice(0));
  const DeviceMemory memory = AllocateOnDevice(48);
  std::array<char, 4096> host{};
  CHECK_EQ(aclrtMemcpy(host.data(), 4096, memory.get(), 4096, ACL_MEMCPY_DEVICE_TO_HOST), 100000);
  CHECK_EQ(aclrtMemcpy(host.data(), 8, memory.get(), 8, ACL_MEMCPY_HOST_TO_DEVICE), 100000);
  CHECK_EQ(aclrtFree(host.data()), 100000);
}

// A descriptor that claims more than was allocated gets as far as the kernel.
TEST_EACH_ENTRY(SimReportsAKernelFault) {
  if (!OnSimulator()) throw harness::Skipped();
  Call lying = entry.Sample();
  lying[entry.parameters.back().name].addressShift = int64_t{1} << 40;
  Launch faulty(lying);
  Succeed(faulty.Prepare());
  Succeed(faulty.Execute());
  CHECK_EQ(aclrtSynchronizeStream(faulty.stream), 507035);
  CHECK(std::strstr(aclGetRecentErrMsg(), "core"));
  Succeed(aclrtSynchronizeStream(faulty.stream));
}
