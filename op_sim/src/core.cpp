#include "op_sim/src/core.h"

#include "op_sim/src/stop_check.h"

namespace op_sim {

std::unique_ptr<Core>& Core::OfThisThread() {
  thread_local std::unique_ptr<Core> core;
  return core;
}

Core& Core::Current() {
  std::unique_ptr<Core>& core = OfThisThread();
  if (core == nullptr) core = std::make_unique<Core>();
  return *core;
}

Core& Core::Begin(const Call& call) {
  Core& core = Current();
  if (core.launch == nullptr) Fail("no launch", call, " runs outside a kernel");
  core.block.call = call;
  core.memory.ReleaseScratch();
  CheckForStop();
  return core;
}

Core& Core::Begin(const Call& call, Op op, Type type) {
  Core& core = Begin(call);
  CheckOffered(core.Chip(), op, type);
  return core;
}

bool Core::IsEmpty(uint64_t count) const {
  if (count == 0 && !Chip().skipsEmptyVectorCalls) {
    Fail("zero count", "on ", Chip().name, " a count, mask or repeat of 0 is not promised to do nothing");
  }
  return count == 0;
}

void Core::CheckScratchIsFree() const {
  if (block.highestByte <= Chip().scratchBegin) return;
  Fail("on-chip overflow", block.call.name, " uses the bytes from ", Chip().scratchBegin, " on, and buffers reach ",
       block.highestByte);
}

void Core::CheckNoStateIsLeft() {
  block.call = {"the kernel's end", block.call.site};
  if (block.registers.mask.counts) {
    Fail("left-over state", "no SetMaskNorm follows SetMaskCount, so the next kernel's masks would count");
  }
  // The vendor's ~TPipe cleans the cache on this family alone, which suggests that there nothing else does.
  if (Is(Family::k310P) && !block.cache.IsEmpty()) {
    Fail("stale data cache", "a line stays for the next kernel: no DataCacheCleanAndInvalid or ~TPipe after ",
         block.cache.AnyUser());
  }
}

std::string Core::Where() const { return Text("kernel ", launch->kernel, ", core ", block.index, ", ", block.call); }

Footprint Core::Place(const char* role, const Local& tensor, Footprint shape, uint32_t alignment) {
  shape.begin = tensor.begin;
  if (shape.bytes == 0) return shape;
  if (tensor.end == 0) Fail("out of bounds", role, " is a LocalTensor without memory");
  if (tensor.end > Chip().ubBytes) Fail("on-chip overflow", role, " ends at byte ", tensor.end, " of ", Chip().ubBytes);
  if (tensor.begin % alignment != 0) {
    Fail("misaligned", role, " starts at on-chip byte ", tensor.begin, ", not a multiple of ", alignment);
  }
  if (shape.End() > tensor.end) {
    Fail("out of bounds", role, " spans on-chip bytes ", shape.begin, " to ", shape.End(), ", and its tensor ends at ",
         tensor.end);
  }
  if (tensor.queueBuffer >= 0) {
    if (static_cast<size_t>(tensor.queueBuffer) >= block.queueBuffers.size())
      Fail("queue misuse", role, " outlived its TPipe");
    const QueueBuffer& buffer = block.queueBuffers[tensor.queueBuffer];
    if (buffer.state == QueueBuffer::kFree) Fail("queue misuse", role, " is used after ", buffer.lastCall);
  }
  block.highestByte = std::max(block.highestByte, tensor.end);
  return shape;
}

void Core::CheckOrdered(Pipe pipe, const Footprint& bytes, bool writes) {
  while (const auto hazard = hazards.Find(pipe, bytes, writes)) {
    const Event event{hazard->pipe, pipe};
    const bool automatic =
        event.from == Pipe::kS || event.to == Pipe::kS || (event.from == Pipe::kV && event.to == Pipe::kV);
    if (!launch->autoSync || !automatic) {
      Fail(HazardName(hazard->wrote, writes), "on-chip bytes ", bytes.begin, " to ", bytes.End(), ": ",
           MissingSync(event), " after ", hazard->call ? Text(*hazard->call) : "a call long before");
    }
    Order(event);
  }
}

void Core::CheckOrdered(Pipe pipe, const char* what, const Call& writer, uint32_t number) {
  if (hazards.Known(pipe)[Pipe::kV] >= number) return;
  const Event event{Pipe::kV, pipe};
  if (!launch->autoSync) Fail("read after write", what, ": ", MissingSync(event), " after ", writer);
  Order(event);
}

void Core::Issue(Pipe pipe, const Footprint& dst, std::initializer_list<Footprint> sources) {
  for (const Footprint& source : sources) CheckOrdered(pipe, source, false);
  CheckOrdered(pipe, dst, true);
  hazards.Issue(pipe);
  for (const Footprint& source : sources) hazards.Record(pipe, source, false, block.call);
  hazards.Record(pipe, dst, true, block.call);
}

void Core::IssueVector(const cost::Vector& cost, const Footprint& dst, std::initializer_list<Footprint> sources) {
  Issue(Pipe::kV, dst, sources);
  if (!block.recording.IsOn()) return;
  const double ideal = cost.perRepeat * static_cast<double>(dst.RowCount());
  const double cycles = cost.conflicts ? cost.perRepeat * BankCycles(dst, sources) : ideal;
  block.recording.Vector(block.call, cycles, cost.latency, cycles - ideal);
}

void Core::RecordGlobal(Pipe pipe, const GlobalRows& rows, bool writes) {
  const bool adds = pipe == Pipe::kMte3 && block.registers.atomicAdd;
  launch->accesses.Record(
      {rows, block.call, hazards.Known(pipe), hazards.Issued(pipe), block.index, pipe, writes, adds});
}

void Require(const Call& call, Op op, Type type) {
  // The host may use a scalar conversion too.
  if (Core::Current().launch != nullptr) Core::Begin(call, op, type);
}

uint32_t BlockIndex() { return Core::Current().block.index; }

uint32_t BlockCount() { return Core::Begin({"GetBlockNum", Here()}).launch->blocks; }

void FailAssertion(Site site, const char* condition) {
  Core::Begin({"ASSERT", site});
  Fail("failed assertion", condition);
}

void FailNotModelled(const Call& call, const char* what) {
  Core::Begin(call);
  Fail("not modelled", what);
}

void FailWrapped(Site site, int64_t value, uint32_t bits) {
  Core::Begin({"a parameter", site});
  Fail("wrapped parameter", value, " does not fit in ", bits, " unsigned bits");
}

}  // namespace op_sim
