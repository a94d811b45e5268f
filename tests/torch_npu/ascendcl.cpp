// What torch_npu needs beyond the acl shim, and the probes that the tests read and set.
// Our own entries bind to the shim itself, so they see none of this.
#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "acl/acl.h"

namespace {

template <typename Function>
Function* InShim(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" {

// Mirrored in conftest.py.
struct Probes {
  int64_t builtInCalls;
  int64_t synchronizations;
  int64_t bytesToHost;
  int64_t copyDelayMilliseconds;
  int64_t replays;
} probes;

// For the tests of start-up.
bool initializedWithConfig;
int32_t devicesSet;  // a bit for each

// The bodies of the symbols that CMakeLists.txt lists.
aclError Ignore() { return ACL_SUCCESS; }
aclError Refuse() { return ACL_ERROR_INVALID_PARAM; }
aclError CountBuiltIn() {
  ++probes.builtInCalls;
  return ACL_SUCCESS;
}

const char* aclrtGetSocName() {
  const char* const pose = std::getenv("TEST_SOC_NAME");
  return pose != nullptr ? pose : InShim(aclrtGetSocName, __func__)();
}

// From 8.3 on, torch_npu gives aclInit a default device, and opens a device only when it is used.
aclError aclsysGetCANNVersion(int /*package*/, char* version) {
  std::memcpy(version, "8.5.0", sizeof("8.5.0"));  // the struct starts with this text
  return ACL_SUCCESS;
}

aclError aclInit(const char* configPath) {
  const aclError status = InShim(aclInit, __func__)(configPath);
  if (status == ACL_SUCCESS) initializedWithConfig = configPath != nullptr;
  return status;
}

aclError aclrtSetDevice(int32_t deviceId) {
  const aclError status = InShim(aclrtSetDevice, __func__)(deviceId);
  if (status == ACL_SUCCESS) devicesSet |= 1 << deviceId;
  return status;
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  if (kind == ACL_MEMCPY_DEVICE_TO_HOST) probes.bytesToHost += static_cast<int64_t>(count);
  return InShim(aclrtMemcpy, __func__)(dst, destMax, src, count, kind);
}

// torch_npu calls this on its task queue's thread, so a delay keeps the copy off the stream for that long.
aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  if (kind == ACL_MEMCPY_DEVICE_TO_HOST) probes.bytesToHost += static_cast<int64_t>(count);
  std::this_thread::sleep_for(std::chrono::milliseconds(probes.copyDelayMilliseconds));
  return InShim(aclrtMemcpyAsync, __func__)(dst, destMax, src, count, kind, stream);
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  ++probes.replays;
  return InShim(aclmdlRIExecuteAsync, __func__)(modelRI, stream);
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  ++probes.synchronizations;
  return InShim(aclrtSynchronizeStream, __func__)(stream);
}

aclError aclrtSynchronizeDevice() {
  ++probes.synchronizations;
  return InShim(aclrtSynchronizeDevice, __func__)();
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t /*timeout*/) {
  return aclrtSynchronizeStream(stream);
}
aclError aclrtSynchronizeDeviceWithTimeout(int32_t /*timeout*/) { return aclrtSynchronizeDevice(); }
aclError aclrtDestroyStreamForce(aclrtStream stream) { return aclrtDestroyStream(stream); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t /*flag*/) { return aclrtCreateEvent(event); }
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t /*priority*/, uint32_t /*flag*/) {
  return aclrtCreateStream(stream);
}

aclError aclrtGetMemInfo(int /*attribute*/, size_t* free, size_t* total) {
  *free = *total = size_t{64} << 30;
  return ACL_SUCCESS;
}

aclError aclrtGetSysParamOpt(int /*option*/, int64_t* value) {
  *value = 0;
  return ACL_SUCCESS;
}
}
