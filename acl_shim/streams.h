// What the other runtime calls need of the streams.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "acl_shim/device.h"

namespace acl_shim {

// Guards the streams, events, graphs and pinned memory. It is held briefly, and a fork waits for it.
extern std::mutex tablesMutex;

// A graph that is being captured, or has been. Its address is the aclmdlRI.
struct Capture {
  aclmdlRICaptureMode mode;
  std::thread::id thread;
  device::Tasks tasks;
};

// The most cores of each aclrtDevResLimitType that a stream or a device may use.
struct CoreLimits {
  static constexpr int64_t kNone = -1;
  std::array<std::atomic<int64_t>, 2> cores{kNone, kNone};
};

struct Stream {
  std::shared_ptr<void> queue;
  int32_t deviceId = 0;
  std::shared_ptr<Capture> capture;
  int32_t id = 0;
  std::shared_ptr<CoreLimits> limits;
};

// Under tablesMutex.
struct Streams {
  Stream& At(aclrtStream stream);

  std::map<aclrtStream, Stream> live;
};

Streams& AllStreams();

// A copy, which keeps the stream alive while the caller uses it. The default stream's pointers are null.
Stream Find(aclrtStream stream);
// For calls that a stream refuses while it is being captured.
Stream NotCapturing(const Stream& stream);

void SynchronizeStreamsOf(int32_t deviceId);

}  // namespace acl_shim
