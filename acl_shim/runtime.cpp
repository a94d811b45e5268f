// Initialisation, devices and contexts.
#include <array>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <string>

#include "acl_shim/device.h"
#include "acl_shim/streams.h"
#include "acl_shim/thread_state.h"

namespace acl_shim {
namespace {

std::atomic<bool> initialized{false};

// A context is no more than its device here: its handle is the address of that device's entry.
std::array<char, kMostDevices> contexts;

int32_t DeviceOf(aclrtContext context) {
  for (uint32_t deviceId = 0; deviceId < device::Count(); ++deviceId) {
    if (context == &contexts[deviceId]) return static_cast<int32_t>(deviceId);
  }
  throw Failure(ACL_ERROR_INVALID_PARAM, "context is not a context");
}

// The one setting of aclInit's JSON file that is modelled: {"defaultDevice": {"default_device": "0"}}.
int32_t DefaultDeviceIn(const char* configPath) {
  std::ifstream config(configPath != nullptr ? configPath : "");
  std::string text;
  while (std::getline(config, text, '"') && text != "default_device") continue;
  int64_t deviceId = 0;
  return std::getline(config, text, '"') >> deviceId ? ValidDevice(deviceId) : kNoDevice;
}

void Leave(int32_t deviceId) {
  LeaveDevice(deviceId);
  SynchronizeStreamsOf(deviceId);
}

}  // namespace

}  // namespace acl_shim

using namespace acl_shim;

aclError aclInit(const char* configPath) {
  return Guard(__func__, [&] {
    const int32_t defaultDevice = DefaultDeviceIn(configPath);
    Require(!initialized.exchange(true), "called twice", ACL_ERROR_REPEAT_INITIALIZE);
    SetDefaultDevice(defaultDevice);
  });
}

aclError aclFinalize() {
  SetDefaultDevice(kNoDevice);
  initialized = false;
  return ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return Guard(__func__, [&] {
    Require(count != nullptr, "count is null");
    *count = device::Count();
  });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return Guard(__func__, [&] { EnterDevice(ValidDevice(deviceId)); });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return Guard(__func__, [&] {
    Require(deviceId != nullptr, "deviceId is null");
    *deviceId = CurrentDevice();
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return Guard(__func__, [&] { Leave(ValidDevice(deviceId)); });
}

aclError aclrtSynchronizeDevice() {
  return Guard(__func__, [] { SynchronizeStreamsOf(CurrentDevice()); });
}

aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, int64_t* value) {
  return Guard(__func__, [&] {
    ValidDevice(deviceId);
    Require(value != nullptr, "value is null");
    Require(attr == ACL_DEV_ATTR_AICORE_CORE_NUM || attr == ACL_DEV_ATTR_VECTOR_CORE_NUM,
            "only the numbers of AI cores and vector cores are modelled");
    *value = attr == ACL_DEV_ATTR_AICORE_CORE_NUM ? device::AiCores() : device::VectorCores();
  });
}

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return Guard(__func__, [&] {
    Require(runMode != nullptr, "runMode is null");
    *runMode = ACL_HOST;
  });
}

const char* aclrtGetSocName() {
  thread_local std::array<char, 64> name;
  const auto copyName = [] { std::snprintf(name.data(), name.size(), "%s", device::SocName().c_str()); };
  return Guard(__func__, copyName) == ACL_SUCCESS ? name.data() : nullptr;
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return Guard(__func__, [&] {
    Require(context != nullptr, "context is null");
    EnterDevice(ValidDevice(deviceId));
    *context = &contexts[deviceId];
  });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return Guard(__func__, [&] { EnterDevice(DeviceOf(context)); });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return Guard(__func__, [&] {
    Require(context != nullptr, "context is null");
    *context = &contexts[CurrentDevice()];
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return Guard(__func__, [&] { Leave(DeviceOf(context)); });
}
