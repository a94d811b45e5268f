// Limits on cores. As in CANN, a stream's limit comes before its device's, and operators are trusted to ask for it.
#include "acl_shim/streams.h"
#include "acl_shim/thread_state.h"

namespace acl_shim {
namespace {

using Limits = std::shared_ptr<CoreLimits>;

std::array<CoreLimits, kMostDevices> ofDevice;
std::array<CoreLimits, kMostDevices> ofDefaultStream;
thread_local Limits ofThread;  // those of the stream that it uses

Limits OfStream(aclrtStream stream) {
  return stream != nullptr ? Find(stream).limits : Limits(Limits(), &ofDefaultStream[CurrentDevice()]);
}

uint32_t AllCores(aclrtDevResLimitType type) {
  Require(type == ACL_RT_DEV_RES_CUBE_CORE || type == ACL_RT_DEV_RES_VECTOR_CORE, "no such type of core");
  return type == ACL_RT_DEV_RES_CUBE_CORE ? device::AiCores() : device::VectorCores();
}

void Set(CoreLimits& limits, aclrtDevResLimitType type, uint32_t value) {
  Require(value <= AllCores(type), "value exceeds the chip's number of cores", ACL_ERROR_RT_PARAM_INVALID);
  limits.cores[type] = value;
}

void Reset(CoreLimits& limits) {
  for (auto& cores : limits.cores) cores = CoreLimits::kNone;
}

void Get(const CoreLimits* ofStream, int32_t deviceId, aclrtDevResLimitType type, uint32_t* value) {
  Require(value != nullptr, "value is null");
  *value = AllCores(type);
  for (const CoreLimits* limits : {static_cast<const CoreLimits*>(&ofDevice[deviceId]), ofStream}) {
    const int64_t cores = limits != nullptr ? limits->cores[type].load() : CoreLimits::kNone;
    if (cores != CoreLimits::kNone) *value = static_cast<uint32_t>(cores);
  }
}

}  // namespace
}  // namespace acl_shim

using namespace acl_shim;

aclError aclrtSetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t value) {
  return Guard(__func__, [&] { Set(ofDevice[ValidDevice(deviceId)], type, value); });
}

aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t* value) {
  return Guard(__func__, [&] { Get(nullptr, ValidDevice(deviceId), type, value); });
}

aclError aclrtResetDeviceResLimit(int32_t deviceId) {
  return Guard(__func__, [&] { Reset(ofDevice[ValidDevice(deviceId)]); });
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value) {
  return Guard(__func__, [&] { Set(*OfStream(stream), type, value); });
}

aclError aclrtGetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t* value) {
  return Guard(__func__, [&] {
    Get(OfStream(stream).get(), stream != nullptr ? Find(stream).deviceId : CurrentDevice(), type, value);
  });
}

aclError aclrtResetStreamResLimit(aclrtStream stream) {
  return Guard(__func__, [&] { Reset(*OfStream(stream)); });
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream) {
  return Guard(__func__, [&] { ofThread = OfStream(stream); });
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream stream) {
  return Guard(__func__, [&] {
    if (ofThread == OfStream(stream)) ofThread = nullptr;
  });
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  return Guard(__func__, [&] { Get(ofThread.get(), CurrentDevice(), type, value); });
}
