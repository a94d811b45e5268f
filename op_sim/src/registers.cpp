// The registers that one call sets and later calls depend on, and what else a kernel asks of its core.
#include <cstdarg>
#include <cstdio>

#include "op_sim/src/lanes.h"

namespace op_sim {
namespace {

Registers& Change(Core& core) {
  core.block.recording.Scalar(core.block.call, cost::kSetRegister);
  return core.block.registers;
}

}  // namespace

void InitState(const Call& call) {
  Core& core = Core::Begin(call);
  CheckOffered(core.Chip(), Op::kStaticTensors);
  Change(core) = {};
  core.block.stateIsKnown = true;
}

void SetMaskMode(const Call& call, bool counts) {
  Core& core = Core::Begin(call);
  if (counts) CheckOffered(core.Chip(), Op::kCountingMask);
  Change(core).mask.counts = counts;
}

void SetMask(const Call& call, uint64_t high, uint64_t low) { Change(Core::Begin(call)).mask.bits = {low, high}; }

void SetLeadingMask(const Call& call, Type type, int32_t lanes) {
  Core& core = Core::Begin(call);
  CheckRange("the mask", lanes, 0, kRepeatBytes / std::max(BytesOf(type), 2U));
  Change(core).mask.bits = LeadingBits(lanes);
}

void StartAtomicAdd(const Call& call, Type type) { Change(Core::Begin(call, Op::kAtomicAdd, type)).atomicAdd = type; }

void StopAtomicAdd(const Call& call) { Change(Core::Begin(call)).atomicAdd.reset(); }

void SetPadValue(const Call& call, Type type, uint64_t value) {
  Change(Core::Begin(call, Op::kCopyPadded, type)).padValue = value;
}

int64_t InstructionsIssued(const Call& call) {
  const Core& core = Core::Begin(call);
  int64_t total = 0;
  for (const Pipe pipe : kPipes) total += core.hazards.Issued(pipe);
  return total;
}

uintptr_t UserWorkspace(const Call& call, uintptr_t workspace) {
  const uint32_t reserved = Core::Begin(call).Chip().systemWorkspaceBytes;
  // Many kernels ask without needing one. They get an address in no allocation, so that only a use is a fault.
  return (IsGlobalMemory(reinterpret_cast<void*>(workspace), reserved) ? workspace : 0) + reserved;
}

void Print(const char* format, ...) {
  va_list values;
  va_start(values, format);
  std::vprintf(format, values);
  va_end(values);
  std::fflush(stdout);
}

}  // namespace op_sim
