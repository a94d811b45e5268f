#include "acl_shim/thread_state.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <utility>

#include "acl_shim/device.h"
#include "opdev/shim_errors.h"

namespace acl_shim {
namespace {

std::atomic<int32_t> defaultDevice{kNoDevice};
thread_local int32_t currentDevice = kNoDevice;
thread_local aclError lastError = ACL_SUCCESS;
thread_local std::array<char, 4096> lastMessage;  // fixed, so that running out of memory can be reported

}  // namespace

int32_t ValidDevice(int64_t deviceId) {
  Require(deviceId >= 0 && deviceId < device::Count(), "no such device", ACL_ERROR_RT_INVALID_DEVICEID);
  return static_cast<int32_t>(deviceId);
}

int32_t CurrentDevice() {
  const int32_t deviceId = currentDevice != kNoDevice ? currentDevice : defaultDevice.load();
  Require(deviceId != kNoDevice, "this thread has no device: call aclrtSetDevice", ACL_ERROR_RT_CONTEXT_NULL);
  return deviceId;
}

void SetDefaultDevice(int32_t deviceId) { defaultDevice = deviceId; }

void EnterDevice(int32_t deviceId) { currentDevice = deviceId; }

void LeaveDevice(int32_t deviceId) {
  if (currentDevice == deviceId) currentDevice = kNoDevice;
}

aclError Remember(aclError status, const char* call, const char* message) noexcept {
  std::snprintf(lastMessage.data(), lastMessage.size(), "%s: %s", call, message);
  lastError = status;
  return status;
}

void SetRecentErrorMessage(const char* message) noexcept {
  std::snprintf(lastMessage.data(), lastMessage.size(), "%s", message);
}

}  // namespace acl_shim

using namespace acl_shim;

const char* aclGetRecentErrMsg() { return lastMessage.data(); }

aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) { return std::exchange(lastError, ACL_SUCCESS); }
