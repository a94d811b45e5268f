// Streams and events.
#include "acl_shim/streams.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <vector>

#include "acl_shim/thread_state.h"

namespace acl_shim {

std::mutex tablesMutex;

namespace {

void LockTables() { tablesMutex.lock(); }
void UnlockTables() { tablesMutex.unlock(); }
[[maybe_unused]] const int kForkHandlers = pthread_atfork(LockTables, UnlockTables, UnlockTables);

using Clock = std::chrono::steady_clock;

void Drain(const std::shared_ptr<void>& queue) {
  if (const auto fault = device::Synchronize(queue.get())) throw Failure(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, *fault);
}

// One aclrtRecordEvent. The stream's task shares it, so the event may be destroyed or recorded again meanwhile.
struct Record {
  std::shared_ptr<void> queue;
  std::shared_ptr<std::atomic<Clock::time_point>> reached;  // the clock's epoch until then

  bool IsPending() const { return reached != nullptr && reached->load() == Clock::time_point(); }
};

struct Event {
  Record latest;
};

std::shared_ptr<void> QueueForEvents(aclrtStream handle) {
  const Stream stream = Find(handle);
  Require(!stream.capture, "the shim captures a single stream, without events", ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  return stream.queue;
}

Event& EventOf(aclrtEvent event) {
  Require(event != nullptr, "event is null");
  return *static_cast<Event*>(event);
}

Record LatestRecord(aclrtEvent event) {
  const std::lock_guard lock(tablesMutex);
  return EventOf(event).latest;
}

void Reach(aclrtEvent event) {
  const Record record = LatestRecord(event);
  if (record.IsPending()) Drain(record.queue);
}

Clock::time_point TimeOf(aclrtEvent event) {
  const Record record = LatestRecord(event);
  Require(record.reached != nullptr && !record.IsPending(), "an event has not been recorded and synchronised",
          ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID);
  return *record.reached;
}

}  // namespace

Stream& Streams::At(aclrtStream stream) {
  const auto found = live.find(stream);
  Require(found != live.end(), "stream is not a live stream", ACL_ERROR_RT_PARAM_INVALID);
  return found->second;
}

// Never destroyed: frameworks release their streams from exit handlers.
Streams& AllStreams() {
  static auto* const streams = new Streams;
  return *streams;
}

Stream Find(aclrtStream stream) {
  if (stream == nullptr) return {};
  const std::lock_guard lock(tablesMutex);
  return AllStreams().At(stream);
}

Stream NotCapturing(const Stream& stream) {
  Require(!stream.capture, "not allowed while the stream is being captured", ACL_ERROR_RT_STREAM_CAPTURED);
  return stream;
}

void SynchronizeStreamsOf(int32_t deviceId) {
  std::vector<std::shared_ptr<void>> queues{nullptr};
  {
    const std::lock_guard lock(tablesMutex);
    for (const auto& [handle, stream] : AllStreams().live) {
      if (stream.deviceId == deviceId) queues.push_back(NotCapturing(stream).queue);
    }
  }
  for (const auto& queue : queues) Drain(queue);
}

}  // namespace acl_shim

using namespace acl_shim;

aclError aclrtCreateStream(aclrtStream* stream) {
  return Guard(__func__, [&] {
    Require(stream != nullptr, "stream is null");
    static std::atomic<int32_t> lastId{0};
    const Stream created{device::NewStream(), CurrentDevice(), nullptr, ++lastId, std::make_shared<CoreLimits>()};
    const std::lock_guard lock(tablesMutex);
    AllStreams().live.emplace(created.queue.get(), created);
    *stream = created.queue.get();
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return Guard(__func__, [&] { Drain(NotCapturing(Find(stream)).queue); });
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t* streamId) {
  return Guard(__func__, [&] {
    Require(streamId != nullptr, "streamId is null");
    *streamId = Find(stream).id;
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return Guard(__func__, [&] {
    Require(stream != nullptr, "stream is null");
    const std::shared_ptr<void> queue = NotCapturing(Find(stream)).queue;
    {
      const std::lock_guard lock(tablesMutex);
      AllStreams().live.erase(stream);
    }
    Drain(queue);
  });
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  return Guard(__func__, [&] {
    Require(event != nullptr, "event is null");
    CurrentDevice();
    *event = new Event;
  });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return Guard(__func__, [&] {
    Event& recorded = EventOf(event);
    const Record record{QueueForEvents(stream), std::make_shared<std::atomic<Clock::time_point>>(Clock::time_point())};
    device::Enqueue(stream, [reached = record.reached] { *reached = Clock::now(); });
    const std::lock_guard lock(tablesMutex);
    recorded.latest = record;
  });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return Guard(__func__, [&] { Reach(event); });
}

// Reaching the event now, not when `stream` runs, keeps two streams that wait for each other from deadlocking.
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return Guard(__func__, [&] {
    QueueForEvents(stream);
    Reach(event);
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return Guard(__func__, [&] {
    Require(ms != nullptr, "ms is null");
    *ms = std::chrono::duration<float, std::milli>(TimeOf(endEvent) - TimeOf(startEvent)).count();
  });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return Guard(__func__, [&] { delete &EventOf(event); });
}
