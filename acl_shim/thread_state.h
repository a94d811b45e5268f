// What the runtime's calls share: the calling thread's device, and failure as a status and a message.
#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <string>

#include "acl/acl.h"

namespace acl_shim {

struct Failure : std::runtime_error {
  Failure(aclError code, const std::string& message) : std::runtime_error(message), status(code) {}
  aclError status;
};

inline void Require(bool condition, const char* message, aclError status = ACL_ERROR_INVALID_PARAM) {
  if (!condition) throw Failure(status, message);
}

constexpr int32_t kNoDevice = -1;
constexpr size_t kMostDevices = 8;

// Fails unless there is such a device.
int32_t ValidDevice(int64_t deviceId);
// Fails, as CANN does, on a thread that has not chosen a device, unless there is a default one.
int32_t CurrentDevice();
void SetDefaultDevice(int32_t deviceId);
void EnterDevice(int32_t deviceId);
// Leaves the thread without a device, if this one is its own.
void LeaveDevice(int32_t deviceId);

// Keeps a failure for aclGetRecentErrMsg and aclrtGetLastError.
aclError Remember(aclError status, const char* call, const char* message) noexcept;

template <typename Body>
aclError Guard(const char* call, const Body& body) noexcept {
  try {
    body();
    return ACL_SUCCESS;
  } catch (const Failure& failure) {
    return Remember(failure.status, call, failure.what());
  } catch (const std::bad_alloc&) {
    return Remember(ACL_ERROR_RT_MEMORY_ALLOCATION, call, "out of memory");
  } catch (const std::exception& error) {
    return Remember(ACL_ERROR_RT_INTERNAL_ERROR, call, error.what());
  }
}

}  // namespace acl_shim
