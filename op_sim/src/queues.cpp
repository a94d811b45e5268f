// Allocation on chip, and the TPipe's queues: a flag from EnQue to DeQue, and one back from FreeTensor to AllocTensor.
#include <exception>
#include <utility>

#include "op_sim/src/core.h"

namespace op_sim {
namespace {

constexpr uint32_t kMostBuffers = 64;

Event Freed(const Queue& queue) { return {queue.filled.to, queue.filled.from}; }

Queue& QueueOf(BlockState& block, int32_t queue) {
  if (queue < 0 || static_cast<size_t>(queue) >= block.queues.size())
    Fail("queue misuse", "the queue had no InitBuffer");
  return block.queues[queue];
}

QueueBuffer& HeldBuffer(BlockState& block, int32_t queue, const Local& tensor) {
  const auto index = static_cast<size_t>(tensor.queueBuffer);
  if (index >= block.queueBuffers.size() || block.queueBuffers[index].queue != queue) {
    Fail("queue misuse", "the tensor is not from this queue");
  }
  QueueBuffer& buffer = block.queueBuffers[index];
  if (buffer.state != QueueBuffer::kHeld) Fail("queue misuse", "the tensor was already given up by ", buffer.lastCall);
  return buffer;
}

void GiveUp(const Call& call, QueueBuffer& buffer, QueueBuffer::State state, Event event) {
  buffer.state = state;
  buffer.lastCall = call;
  buffer.pendingId = static_cast<uint8_t>(AllocEventId(call, event));
  SetFlag(call, event, buffer.pendingId);
}

Local Take(const Call& call, QueueBuffer& buffer, Event event) {
  if (buffer.pendingId >= 0) {
    WaitFlag(call, event, buffer.pendingId);
    ReleaseEventId(call, event, buffer.pendingId);
  }
  buffer = {buffer.bytes, buffer.queue, QueueBuffer::kHeld, -1, call};
  return buffer.bytes;
}

Local Reserve(Core& core, uint64_t begin, uint64_t end) {
  if (end > core.Chip().ubBytes) Fail("on-chip overflow", "the buffers need ", end, " bytes of ", core.Chip().ubBytes);
  core.block.highestByte = std::max(core.block.highestByte, end);
  return {begin, end};
}

}  // namespace

void OpenPipe(const Call& call, void* pipe) {
  BlockState& block = Core::Begin(call).block;
  if (block.pipe != nullptr) Fail("queue misuse", "a kernel may have only one live TPipe");
  block.pipe = pipe;
  block.registers = {};
  block.stateIsKnown = true;
}

void* CurrentPipe(const Call& call) {
  void* pipe = Core::Begin(call).block.pipe;
  if (pipe == nullptr) Fail("queue misuse", "there is no live TPipe");
  return pipe;
}

void ResetPipe(const Call& call) {
  BlockState& block = Core::Begin(call).block;
  for (QueueBuffer& buffer : block.queueBuffers) {
    if (buffer.state != QueueBuffer::kFree) Fail("queue misuse", "no FreeTensor follows ", buffer.lastCall);
    Take(call, buffer, Freed(block.queues[buffer.queue]));
  }
  block.queues.clear();
  block.queueBuffers.clear();
  block.allocatedBytes = 0;
  block.buffers.clear();
}

void ClosePipe(const Call& call) {
  if (std::uncaught_exceptions() > 0) return;  // a fault is unwinding the kernel
  ResetPipe(call);
  BarrierAll(call);
  Core& core = Core::Current();
  core.block.pipe = nullptr;
  if (core.Is(Family::k310P)) core.block.cache.CleanAll();
}

Local InitBuffer(const Call& call, uint32_t bytes) {
  Core& core = Core::Begin(call);
  BlockState& block = core.block;
  if (bytes == 0) Fail("bad parameter", "a buffer must have more than 0 bytes");
  const uint64_t begin = block.allocatedBytes;
  block.allocatedBytes += RoundUp(bytes, kBlockBytes);
  if (block.buffers.size() == kMostBuffers)
    Fail("on-chip overflow", "a TPipe holds at most ", kMostBuffers, " buffers");
  return block.buffers.emplace_back(Reserve(core, begin, block.allocatedBytes));
}

Local BufferAt(const Call& call, uint64_t address) {
  Core& core = Core::Begin(call);
  const uint64_t begin = address - kUbAddress;
  if (begin >= core.Chip().ubBytes) Fail("out of bounds", "an address is not GetPhyAddr() of any on-chip byte");
  for (const Local& buffer : core.block.buffers) {
    if (begin < buffer.end) return {begin, buffer.end, buffer.queueBuffer};
  }
  return {begin, begin < core.Chip().scratchBegin ? core.Chip().scratchBegin : core.Chip().ubBytes};
}

void OpenAllocator(const Call& call) {
  Core& core = Core::Begin(call);
  CheckOffered(core.Chip(), Op::kStaticTensors);
  if (std::exchange(core.block.hasAllocator, true))
    Fail("queue misuse", "a kernel may have only one LocalMemAllocator");
}

Local AllocateStatic(const Call& call, uint64_t begin, uint64_t bytes) {
  Core& core = Core::Begin(call);
  if (!core.block.stateIsKnown)
    Fail("unknown state", "without InitSocState the registers are as the last kernel left them");
  return Reserve(core, begin, begin + bytes);
}

Local Resize(const Call& call, const Local& tensor, uint64_t bytes) {
  Core::Begin(call);
  if (tensor.begin + bytes > tensor.end) Fail("out of bounds", bytes, " bytes do not fit in the tensor's buffer");
  return {tensor.begin, tensor.end, tensor.queueBuffer, static_cast<uint32_t>(tensor.end - tensor.begin - bytes)};
}

Local Slice(const Call& call, const Local& buffer, uint64_t offset, uint64_t bytes) {
  Core::Begin(call);
  if (buffer.end < buffer.begin) Fail("queue misuse", "the TBuf had no InitBuffer");
  if (offset % kBlockBytes != 0) Fail("misaligned", "the offset ", offset, " is not a multiple of ", kBlockBytes);
  const uint64_t size = buffer.end - buffer.begin;
  if (offset + bytes > size) Fail("out of bounds", bytes, " bytes from byte ", offset, " of a TBuf of ", size);
  return {buffer.begin + offset, buffer.begin + offset + bytes};
}

int32_t InitQueue(const Call& call, Event filled, int32_t depth, uint32_t buffers, uint32_t bytes) {
  Core& core = Core::Begin(call);
  BlockState& block = core.block;
  const uint32_t eventIds = core.Chip().eventIds;
  uint32_t sharing = buffers;
  for (const Queue& other : block.queues) {
    if (other.filled.from == filled.from && other.filled.to == filled.to) sharing += other.buffers;
  }
  CheckRange("the number of buffers", buffers, 1, eventIds);
  if (sharing > eventIds) Fail("queue misuse", "a position holds at most ", eventIds, " queue buffers, not ", sharing);
  const auto queue = static_cast<int32_t>(block.queues.size());
  block.queues.push_back({filled, depth, static_cast<uint32_t>(block.queueBuffers.size()), buffers});
  for (uint32_t i = 0; i < buffers; ++i) {
    InitBuffer(call, bytes);
    Local& buffer = block.buffers.back();
    buffer.queueBuffer = static_cast<int32_t>(block.queueBuffers.size());
    block.queueBuffers.push_back({buffer, queue});
  }
  return queue;
}

Local AllocTensor(const Call& call, int32_t queueIndex) {
  BlockState& block = Core::Begin(call).block;
  Queue& queue = QueueOf(block, queueIndex);
  for (uint32_t tried = 0; tried < queue.buffers; ++tried) {
    QueueBuffer& buffer = block.queueBuffers[queue.firstBuffer + queue.cursor];
    queue.cursor = (queue.cursor + 1) % queue.buffers;
    if (buffer.state == QueueBuffer::kFree) return Take(call, buffer, Freed(queue));
  }
  Fail("queue misuse", "no buffer is free, so the core would hang: no FreeTensor follows ",
       block.queueBuffers[queue.firstBuffer + queue.cursor].lastCall);
}

void EnQue(const Call& call, int32_t queueIndex, const Local& tensor) {
  BlockState& block = Core::Begin(call).block;
  Queue& queue = QueueOf(block, queueIndex);
  QueueBuffer& buffer = HeldBuffer(block, queueIndex, tensor);
  if (queue.queued.size() == static_cast<size_t>(queue.depth))
    Fail("queue misuse", "the queue is full at depth ", queue.depth);
  queue.queued.push_back(tensor.queueBuffer);
  GiveUp(call, buffer, QueueBuffer::kQueued, queue.filled);
}

Local DeQue(const Call& call, int32_t queueIndex) {
  BlockState& block = Core::Begin(call).block;
  Queue& queue = QueueOf(block, queueIndex);
  if (queue.queued.empty()) Fail("queue misuse", "the queue is empty");
  QueueBuffer& buffer = block.queueBuffers[queue.queued.front()];
  queue.queued.erase(queue.queued.begin());
  return Take(call, buffer, queue.filled);
}

void FreeTensor(const Call& call, int32_t queueIndex, const Local& tensor) {
  BlockState& block = Core::Begin(call).block;
  const Queue& queue = QueueOf(block, queueIndex);
  GiveUp(call, HeldBuffer(block, queueIndex, tensor), QueueBuffer::kFree, Freed(queue));
}

QueueState InspectQueue(const Call& call, int32_t queueIndex) {
  BlockState& block = Core::Begin(call).block;
  const Queue& queue = QueueOf(block, queueIndex);
  const auto first = block.queueBuffers.begin() + queue.firstBuffer;
  const auto isFree = [](const QueueBuffer& buffer) { return buffer.state == QueueBuffer::kFree; };
  return {static_cast<int32_t>(queue.queued.size()),
          static_cast<int32_t>(std::count_if(first, first + queue.buffers, isFree))};
}

}  // namespace op_sim
