// Device and host memory. As in CANN, none of these calls waits for a stream.
#include <new>

#include "acl_shim/capture.h"
#include "acl_shim/device.h"
#include "acl_shim/streams.h"
#include "acl_shim/thread_state.h"

namespace acl_shim {
namespace {

constexpr std::align_val_t kHostAlignment{64};
constexpr size_t kLargestAllocation = size_t{1} << 47;  // rounding a size up to its alignment must not wrap

// What aclrtMallocHost gave: the size at each address. Never destroyed, as frameworks free it from exit handlers.
auto& Pinned() {
  static auto* const sizes = new std::map<uintptr_t, size_t, std::greater<>>;
  return *sizes;
}

bool IsPageable(const void* memory, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const std::lock_guard lock(tablesMutex);
  const auto block = Pinned().lower_bound(address);
  const bool pinned = block != Pinned().end() && address + bytes <= block->first + block->second;
  return !pinned && !device::Holds(memory, bytes);
}

void CheckAllocation(void** pointer, size_t size) {
  Require(pointer != nullptr, "the place for the address is null");
  Require(size > 0, "size is 0");
  CurrentDevice();
  if (size > kLargestAllocation) throw std::bad_alloc();
}

void CheckCopy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  Require(dst != nullptr && src != nullptr, "dst or src is null");
  Require(count <= destMax, "count exceeds destMax");
  if (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE) {
    Require(device::Holds(dst, count), "dst does not lie within a live aclrtMalloc allocation");
  }
  if (kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE) {
    Require(device::Holds(src, count), "src does not lie within a live aclrtMalloc allocation");
  }
}

void CheckFill(void* devPtr, size_t maxCount, size_t count) {
  Require(devPtr != nullptr, "devPtr is null");
  Require(count <= maxCount, "count exceeds maxCount");
  // Host memory may be filled too, so only a range that starts on the device is held to it.
  Require(!device::Holds(devPtr, 1) || device::Holds(devPtr, count), "the range runs past its allocation");
}

}  // namespace
}  // namespace acl_shim

using namespace acl_shim;

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return Guard(__func__, [&] {
    CheckAllocation(devPtr, size);
    *devPtr = device::Allocate(size);
  });
}

aclError aclrtFree(void* devPtr) {
  return Guard(__func__,
               [&] { Require(devPtr != nullptr && device::Free(devPtr), "devPtr is not a live allocation"); });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return Guard(__func__, [&] {
    CheckAllocation(hostPtr, size);
    *hostPtr = operator new(size, kHostAlignment);
    const std::lock_guard lock(tablesMutex);
    Pinned().emplace(reinterpret_cast<uintptr_t>(*hostPtr), size);
  });
}

aclError aclrtFreeHost(void* hostPtr) {
  return Guard(__func__, [&] {
    const std::lock_guard lock(tablesMutex);
    Require(Pinned().erase(reinterpret_cast<uintptr_t>(hostPtr)) == 1, "hostPtr is not a live allocation");
    operator delete(hostPtr, kHostAlignment);
  });
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  if (count == 0) return ACL_SUCCESS;
  return Guard(__func__, [&] {
    RequireBlockingAllowed();
    CheckCopy(dst, destMax, src, count, kind);
    device::Copy(dst, src, count);
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  if (count == 0) return ACL_SUCCESS;
  return Guard(__func__, [&] {
    CheckCopy(dst, destMax, src, count, kind);
    Require(!Find(stream).capture || !(IsPageable(dst, count) || IsPageable(src, count)),
            "a captured copy takes host memory only from aclrtMallocHost", ACL_ERROR_RT_PARAM_INVALID);
    device::Enqueue(stream, [=] {
      CheckCopy(dst, destMax, src, count, kind);  // the memory may have been freed since
      device::Copy(dst, src, count);
    });
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return Guard(__func__, [&] {
    RequireBlockingAllowed();
    CheckFill(devPtr, maxCount, count);
    device::Fill(devPtr, value, count);
  });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
  return Guard(__func__, [&] {
    Find(stream);
    CheckFill(devPtr, maxCount, count);
    device::Enqueue(stream, [=, onDevice = device::Holds(devPtr, count)] {
      Require(!onDevice || device::Holds(devPtr, count), "devPtr was freed before the stream reached its memset");
      device::Fill(devPtr, value, count);
    });
  });
}
