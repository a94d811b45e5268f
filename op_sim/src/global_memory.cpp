#include "op_sim/src/global_memory.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <limits>

#include "op_sim/src/chips.h"
#include "op_sim/src/fork.h"
#include "op_sim/src/settings.h"
#include "op_sim/src/stop_check.h"
#include "op_sim/src/unified_buffer.h"

namespace op_sim {
namespace {

constexpr size_t kAlignment = 512;
constexpr uint8_t kDefined = 0xFF;

// Under sharedStateMutex. Never destroyed: a framework may free its memory while the process exits.
auto& LiveAllocations() {
  static auto* live = new std::map<uintptr_t, std::shared_ptr<Allocation>, std::greater<>>;
  return *live;
}

// A range of global memory. Host memory has no allocation.
struct Range {
  Range(const void* memory, size_t bytes) : allocation(Allocation::Find(reinterpret_cast<uintptr_t>(memory))) {
    if (allocation == nullptr) return;
    offset = reinterpret_cast<uintptr_t>(memory) - allocation->Address();
    if (bytes > allocation->Size() - offset) allocation.reset();
  }

  uint8_t* Defined() const { return allocation->Defined() + offset; }

  std::shared_ptr<Allocation> allocation;
  size_t offset = 0;
};

// Calls visit(offset, length). Touching a gigabyte of new memory can take seconds.
template <typename Visit>
void InPieces(size_t bytes, Visit visit) {
  constexpr size_t kPiece = 64 * 1024;
  for (size_t at = 0; at < bytes; at += kPiece) {
    CheckForStop();
    visit(at, std::min(kPiece, bytes - at));
  }
}

// What the real allocator adds to a request, if kernels are allowed to use that.
size_t SlackAfter(size_t bytes) {
  if (Choice("GEOMOPS_SIM_SLACK", {"fault", "allow"}) == "fault") return 0;
  return RoundUp(bytes, kBlockBytes) - bytes + Describe(CurrentChip().arch).allocationExtraBytes;
}

// A program may copy a whole buffer of which it needs only a part, so the fault can be turned off.
void CheckStored(const Range& source, size_t bytes) {
  const std::string action = Choice("GEOMOPS_SIM_UNSTORED", {"fault", "warn", "allow"});
  const uint8_t* defined = source.Defined();
  const bool allStored = defined[0] == kDefined && std::memcmp(defined, defined + 1, bytes - 1) == 0;
  if (allStored || action == "allow") return;
  const auto isMissing = [](uint8_t bits) { return bits != kDefined; };
  const auto missing = std::count_if(defined, defined + bytes, isMissing);
  const size_t first = source.offset + (std::find_if(defined, defined + bytes, isMissing) - defined);
  const std::string report =
      Text("never stored: ", missing, " of the ", bytes, " bytes copied to the host, the first at byte ", first,
           " of an allocation of ", source.allocation->Size(), ". If that is meant, set GEOMOPS_SIM_UNSTORED=allow");
  if (action == "fault") throw Fault(report);
  static std::atomic<bool> warned;
  if (warned.exchange(true)) return;
  std::fprintf(stderr, "op_sim warning: %s\n", report.c_str());
}

}  // namespace

Allocation::Allocation(size_t bytes, size_t slack) : size_(bytes), reach_(bytes + slack) {
  if (bytes > std::numeric_limits<size_t>::max() / 2) throw std::bad_alloc();
  // One byte more, so that the end of an allocation is never the start of another.
  data_.reset(static_cast<uint8_t*>(std::aligned_alloc(kAlignment, RoundUp(reach_ + 1, kAlignment))));
  defined_.reset(static_cast<uint8_t*>(std::calloc(reach_ + 1, 1)));
  if (data_ == nullptr || defined_ == nullptr) throw std::bad_alloc();
  InPieces(reach_, [&](size_t at, size_t length) { std::memset(Data() + at, kGarbage, length); });
}

std::shared_ptr<Allocation> Allocation::Find(uintptr_t address) {
  const std::lock_guard lock(sharedStateMutex);
  const auto found = LiveAllocations().lower_bound(address);
  return found != LiveAllocations().end() && address - found->first <= found->second->Reach() ? found->second : nullptr;
}

void Allocation::NoteGarbage(size_t begin, size_t end, const std::string& store) {
  const std::lock_guard lock(sharedStateMutex);
  Garbage& garbage = garbage_[begin];
  garbage = {std::max(end, garbage.end), store};
}

void Allocation::CheckNoGarbage(size_t begin, size_t end) {
  const std::lock_guard lock(sharedStateMutex);
  for (const auto& [first, garbage] : garbage_) {
    for (size_t at = std::max(begin, first); at < std::min(end, garbage.end); ++at) {
      if (Defined()[at] == kDefined) continue;
      throw Fault(Text(garbage.store, ": never-written data: it reaches an output, at byte ", at,
                       " of an allocation of ", size_));
    }
  }
}

void* Allocate(size_t bytes) {
  const auto allocation = std::make_shared<Allocation>(bytes, SlackAfter(bytes));
  const std::lock_guard lock(sharedStateMutex);
  LiveAllocations().emplace(allocation->Address(), allocation);
  return allocation->Data();
}

bool Free(void* memory) {
  const std::lock_guard lock(sharedStateMutex);
  return LiveAllocations().erase(reinterpret_cast<uintptr_t>(memory)) != 0;
}

bool IsGlobalMemory(const void* memory, size_t bytes) { return Range(memory, bytes).allocation != nullptr; }

void Copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  const Range source(from, bytes);
  const Range target(to, bytes);
  if (source.allocation != nullptr) source.allocation->CheckNoGarbage(source.offset, source.offset + bytes);
  if (source.allocation != nullptr && target.allocation != nullptr) {
    std::memmove(to, from, bytes);
    std::memmove(target.Defined(), source.Defined(), bytes);
    return;
  }
  if (source.allocation == nullptr && target.allocation == nullptr) return void(std::memmove(to, from, bytes));
  if (source.allocation != nullptr) CheckStored(source, bytes);
  InPieces(bytes, [&](size_t at, size_t length) {
    std::memcpy(static_cast<uint8_t*>(to) + at, static_cast<const uint8_t*>(from) + at, length);
    if (target.allocation != nullptr) std::memset(target.Defined() + at, kDefined, length);
  });
}

void Fill(void* to, int value, size_t bytes) {
  if (bytes == 0) return;
  const Range target(to, bytes);
  std::memset(to, value, bytes);
  if (target.allocation != nullptr) std::memset(target.Defined(), kDefined, bytes);
}

}  // namespace op_sim
