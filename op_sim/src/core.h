// One vector core. Instructions take effect as they are issued; the hazard check proves that the chip,
// whose pipes overlap, would compute the same.
#pragma once

#include <deque>

#include "op_sim/src/chips.h"
#include "op_sim/src/data_cache.h"
#include "op_sim/src/hazards.h"
#include "op_sim/src/timeline.h"
#include "op_sim/src/unified_buffer.h"

namespace op_sim {

// What the blocks of a launch share.
struct LaunchState {
  const char* kernel;
  const Description* chip;
  uint32_t blocks;
  bool autoSync;
  bool perturbDivision;
  GlobalAccesses accesses;
};

struct Flag {
  bool isSet = false;
  bool isAllocated = false;
  Clock proves{};
  Call setter{};
};

struct QueueBuffer {
  enum State : uint8_t { kFree, kHeld, kQueued };

  Local bytes;
  int32_t queue;
  State state = kFree;
  int32_t pendingId = -1;  // of the flag that EnQue or FreeTensor set
  Call lastCall{};
};

struct Queue {
  Event filled;
  int32_t depth;
  uint32_t firstBuffer;
  uint32_t buffers;
  uint32_t cursor = 0;
  std::vector<uint32_t> queued{};
};

struct LastMerge {
  std::array<uint16_t, kMergeLists> counts;
  Call call;
  uint32_t number;  // on the V pipe
};

struct MaskRegister {
  // A bit for each lane of a repeat, or if `counts`, the number of lanes of the whole call in the first word.
  std::array<uint64_t, 2> bits{UINT64_MAX, UINT64_MAX};
  bool counts = false;
};

struct Comparison {
  using Bits = std::array<uint8_t, kRepeatBytes / 2 / 8>;

  Bits data{};
  Bits shadow{};
  Call call{};
  uint32_t number = 0;  // on the V pipe
};

struct Registers {
  MaskRegister mask;
  std::optional<Type> atomicAdd;
  std::optional<uint64_t> padValue;
  std::optional<Comparison> comparison;
  std::optional<LastMerge> suspendedMerge;
};

// What each block starts afresh with.
struct BlockState {
  uint32_t index = 0;
  Call call{"the kernel's start", {"", 0}};
  void* pipe = nullptr;
  uint64_t allocatedBytes = 0;
  uint64_t highestByte = 0;
  std::vector<Local> buffers;  // of the TPipe, in order
  std::vector<Queue> queues;
  std::vector<QueueBuffer> queueBuffers;
  Registers registers;
  bool stateIsKnown = false;  // by InitSocState or a TPipe
  bool hasAllocator = false;
  DataCache cache;
  Recording recording;  // on while profiling
};

struct Core {
  // Null until Current makes it.
  static std::unique_ptr<Core>& OfThisThread();
  static Core& Current();
  // The same, about to execute `call`.
  static Core& Begin(const Call& call);
  // The same, if the chip has `op` for `type`.
  static Core& Begin(const Call& call, Op op, Type type);

  const Description& Chip() const { return *launch->chip; }
  bool Is(Family family) const { return Chip().family == family; }
  // Whether a vector call of `count` lanes has nothing to do. Fails where the chip may not skip it.
  bool IsEmpty(uint64_t count) const;
  // For a call that keeps temporaries at the top of the Unified Buffer.
  void CheckScratchIsFree() const;

  // The block and its current call, as reports begin.
  std::string Where() const;

  // Places `shape` at the start of `tensor`, checking alignment, bounds and ownership.
  Footprint Place(const char* role, const Local& tensor, Footprint shape, uint32_t alignment = kBlockBytes);
  // Checks that the next instruction on `pipe` is ordered after every earlier access that conflicts with this one.
  void CheckOrdered(Pipe pipe, const Footprint& bytes, bool writes);
  // The same for a register that instruction `number` of the V pipe wrote.
  void CheckOrdered(Pipe pipe, const char* what, const Call& writer, uint32_t number);
  // Checks and records an instruction's accesses.
  void Issue(Pipe pipe, const Footprint& dst, std::initializer_list<Footprint> sources);
  // Issue, and the time of an instruction with a repeat for each row of `dst`.
  void IssueVector(const cost::Vector& cost, const Footprint& dst, std::initializer_list<Footprint> sources);
  // After Issue.
  void RecordGlobal(Pipe pipe, const GlobalRows& rows, bool writes);

  void Order(Event event);
  void CheckNoFlagIsSet();
  void CheckNoStateIsLeft();

  LaunchState* launch = nullptr;
  BlockState block;
  PerEvent<std::array<Flag, kEventIds>> flags;
  UnifiedBuffer memory;
  Hazards hazards;
};

}  // namespace op_sim
