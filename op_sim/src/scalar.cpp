// The scalar pipe's accesses to memory. A value in a register cannot be followed, so reading garbage is the fault.
#include "op_sim/src/arithmetic.h"

namespace op_sim {
namespace {

void Spend(Core& core, double cycles) { core.block.recording.Scalar(core.block.call, cycles); }

GlobalRows AccessGlobal(Core& core, const Global& at, uint32_t bytes, bool writes) {
  const GlobalRows rows = core.launch->accesses.Resolve(at, 1, bytes, 0, bytes);
  core.Issue(Pipe::kS, {}, {});
  core.RecordGlobal(Pipe::kS, rows, writes);
  const bool hit = core.block.cache.ScalarAccess(core.block.call, at.base + at.offset, bytes, writes);
  Spend(core, hit ? cost::kScalarAccess : cost::kCacheMiss);
  return rows;
}

uint64_t Load(const Core& core, Type type, const uint8_t* element) {
  CheckFinite(core, "the element", type, {element}, 1);
  uint64_t value = 0;
  std::memcpy(&value, element, BytesOf(type));
  return value;
}

[[noreturn]] void FailUndefined(const char* memory, uint64_t offset) {
  Fail("never-written data", "it reaches the scalar unit, and so an address or a branch, from ", memory, " byte ",
       offset);
}

}  // namespace

uint64_t GetValue(const Call& call, const Local& at, Type type) {
  const uint32_t bytes = BytesOf(type);
  Core& core = Core::Begin(call);
  const Footprint from = core.Place("the element", at, Footprint::Run(bytes), bytes);
  core.Issue(Pipe::kS, {}, {from});
  Spend(core, cost::kScalarAccess);
  const Values values = core.memory.Read(from);
  if (values.shadow != nullptr) FailUndefined("on-chip", at.begin);
  return Load(core, type, values.data);
}

void SetValue(const Call& call, const Local& at, Type type, uint64_t value) {
  const uint32_t bytes = BytesOf(type);
  Core& core = Core::Begin(call);
  const Footprint to = core.Place("the element", at, Footprint::Run(bytes), bytes);
  core.Issue(Pipe::kS, to, {});
  Spend(core, cost::kScalarAccess);
  core.memory.Write(to, {reinterpret_cast<const uint8_t*>(&value)});
}

uint64_t GetValue(const Call& call, const Global& at, Type type) {
  const uint32_t bytes = BytesOf(type);
  Core& core = Core::Begin(call);
  const GlobalRows from = AccessGlobal(core, at, bytes, false);
  uint64_t defined = ~uint64_t{0};
  std::memcpy(&defined, from.allocation->Defined() + from.offset, bytes);
  if (~defined != 0) FailUndefined("global", from.offset);
  return Load(core, type, from.allocation->Data() + from.offset);
}

void SetValue(const Call& call, const Global& at, Type type, uint64_t value) {
  const uint32_t bytes = BytesOf(type);
  const GlobalRows to = AccessGlobal(Core::Begin(call), at, bytes, true);
  std::memcpy(to.allocation->Data() + to.offset, &value, bytes);
  std::memset(to.allocation->Defined() + to.offset, 0xFF, bytes);
}

void CleanDataCache(const Call& call, const Global& at, bool everyLine) {
  Core& core = Core::Begin(call);
  CheckOffered(core.Chip(), Op::kCleanDataCache);
  Spend(core, cost::kCacheMiss);
  if (everyLine) {
    core.block.cache.CleanAll();
  } else {
    core.block.cache.Clean(at.base + at.offset);
  }
}

void CountBitInstruction(const Call& call) { Spend(Core::Begin(call, Op::kCountBits, Type::kInt64), cost::kBitCount); }

}  // namespace op_sim
