// Graph capture: a stream's tasks are kept instead of run, and each replay enqueues them again.
#include "acl_shim/capture.h"

#include <utility>

#include "acl_shim/streams.h"
#include "acl_shim/thread_state.h"

namespace acl_shim {
namespace {

constexpr aclmdlRICaptureMode kGlobal = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
constexpr aclmdlRICaptureMode kRelaxed = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;

thread_local aclmdlRICaptureMode threadMode = kGlobal;

// Under tablesMutex. Never destroyed: frameworks release their graphs from exit handlers.
auto& Graphs() {
  static auto* const graphs = new std::map<aclmdlRI, std::shared_ptr<Capture>>;
  return *graphs;
}

auto FindGraph(aclmdlRI modelRI) {
  const auto found = Graphs().find(modelRI);
  Require(found != Graphs().end(), "modelRI is not a finished capture");
  return found;
}

void RequireMode(aclmdlRICaptureMode mode) { Require(static_cast<uint32_t>(mode) <= kRelaxed, "no such capture mode"); }

bool ForbidsBlocking(const Stream& stream) {
  if (!stream.capture || stream.capture->mode == kRelaxed || threadMode == kRelaxed) return false;
  if (stream.capture->thread == std::this_thread::get_id()) return true;
  return stream.capture->mode == kGlobal && threadMode == kGlobal && stream.deviceId == CurrentDevice();
}

}  // namespace

void RequireBlockingAllowed() {
  const std::lock_guard lock(tablesMutex);
  for (const auto& [handle, stream] : AllStreams().live) {
    Require(!ForbidsBlocking(stream), "not allowed while a stream is being captured, except in the relaxed mode",
            ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT);
  }
}

}  // namespace acl_shim

using namespace acl_shim;

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode) {
  return Guard(__func__, [&] {
    Require(stream != nullptr, "the default stream cannot be captured");
    RequireMode(mode);
    const std::lock_guard lock(tablesMutex);
    Stream& captured = AllStreams().At(stream);
    NotCapturing(captured);
    auto capture = std::make_shared<Capture>(Capture{mode, std::this_thread::get_id(), {}});
    Require(device::Record(stream, &capture->tasks), "the cpu library does its work at once, so it cannot be captured",
            ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
    captured.capture = std::move(capture);
  });
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI) {
  return Guard(__func__, [&] {
    Require(status != nullptr || modelRI != nullptr, "status and modelRI are both null");
    const std::shared_ptr<Capture> capture = Find(stream).capture;
    if (status != nullptr) *status = capture ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (modelRI != nullptr) *modelRI = capture.get();
  });
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI) {
  return Guard(__func__, [&] {
    Require(modelRI != nullptr, "modelRI is null");
    const std::lock_guard lock(tablesMutex);
    std::shared_ptr<Capture>& capture = AllStreams().At(stream).capture;
    Require(capture != nullptr, "stream is not being captured", ACL_ERROR_RT_STREAM_NOT_CAPTURED);
    Require(capture->mode == kRelaxed || capture->thread == std::this_thread::get_id(),
            "another thread began this capture", ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD);
    Graphs().emplace(capture.get(), capture);
    device::Record(stream, nullptr);
    *modelRI = std::exchange(capture, nullptr).get();
  });
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  return Guard(__func__, [&] {
    Require(mode != nullptr, "mode is null");
    RequireMode(*mode);
    std::swap(*mode, threadMode);
  });
}

aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream) {
  return Guard(__func__, [&] {
    const Stream target = NotCapturing(Find(stream));
    const std::lock_guard lock(tablesMutex);
    for (const auto& task : FindGraph(modelRI)->second->tasks) device::Enqueue(target.queue.get(), task);
  });
}

aclError aclmdlRIDestroy(aclmdlRI modelRI) {
  return Guard(__func__, [&] {
    const std::lock_guard lock(tablesMutex);
    Graphs().erase(FindGraph(modelRI));
  });
}
