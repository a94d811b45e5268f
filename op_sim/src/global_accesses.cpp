#include "op_sim/src/global_accesses.h"

#include <set>

#include "op_sim/src/stop_check.h"

namespace op_sim {
namespace {

using Access = GlobalAccesses::Access;

// One row of an access, by address.
struct Span {
  uint64_t begin;
  uint64_t end;
  const Access* access;

  // A scalar store dirties its whole cache line.
  bool IsScalarWrite() const { return access->pipe == Pipe::kS && access->writes; }
  uint64_t ReachBegin() const { return IsScalarWrite() ? begin / kCacheLineBytes * kCacheLineBytes : begin; }
  uint64_t ReachEnd() const { return IsScalarWrite() ? RoundUp(end, kCacheLineBytes) : end; }
};

// For two spans within each other's reach, of which one writes.
std::optional<std::string> Judge(const Span& a, const Span& b, bool autoSync) {
  const Access& earlier = *std::min(a.access, b.access);
  const Access& later = *std::max(a.access, b.access);
  const bool sameBytes = a.begin < b.end && b.begin < a.end;
  const auto report = [&](const char* kind, const std::string& detail) {
    const Allocation& allocation = *later.rows.allocation;
    return Text("core ", later.block, ", ", later.call, ": ", kind, ": byte ",
                std::max(a.begin, b.begin) - allocation.Address(), " of a global allocation of ", allocation.Size(),
                ": ", detail);
  };
  if (earlier.block != later.block) {
    if (!sameBytes && !(earlier.writes && later.writes)) return std::nullopt;
    return report(sameBytes ? "race between cores" : "shared cache line",
                  Text("core ", earlier.block, earlier.writes ? " writes" : " reads", " there in ", earlier.call));
  }
  const bool bothScalar = earlier.pipe == Pipe::kS && later.pipe == Pipe::kS;
  const bool automatic = autoSync && (earlier.pipe == Pipe::kS || later.pipe == Pipe::kS);
  if (!sameBytes || bothScalar || automatic || earlier.number <= later.known[earlier.pipe]) return std::nullopt;
  return report(HazardName(earlier.writes, later.writes),
                Text(MissingSync({earlier.pipe, later.pipe}), " after ", earlier.call));
}

// Only allocations that something writes can hold a race.
std::vector<Span> SortedSpans(const std::vector<Access>& accesses) {
  std::set<const Allocation*> written;
  for (const Access& access : accesses) {
    if (access.writes) written.insert(access.rows.allocation);
  }
  std::vector<Span> spans;
  for (const Access& access : accesses) {
    const GlobalRows& rows = access.rows;
    if (written.count(rows.allocation) == 0) continue;
    const bool adjacent = rows.pitch == rows.bytes;
    for (uint64_t row = 0; row < (adjacent ? 1 : rows.count); ++row) {
      const uint64_t begin = rows.allocation->Address() + rows.Offset(row);
      spans.push_back({begin, begin + (adjacent ? rows.count : 1) * rows.bytes, &access});
    }
  }
  std::stable_sort(spans.begin(), spans.end(),
                   [](const Span& a, const Span& b) { return a.ReachBegin() < b.ReachBegin(); });
  return spans;
}

}  // namespace

GlobalRows GlobalAccesses::Resolve(const Global& at, uint64_t count, uint64_t bytes, uint64_t gap, uint32_t alignment) {
  auto found = std::find_if(allocations_.begin(), allocations_.end(), [&](const auto& allocation) {
    return at.base - allocation->Address() <= allocation->Reach();
  });
  if (found == allocations_.end()) {
    auto allocation = Allocation::Find(at.base);
    if (allocation == nullptr) Fail("out of bounds", "the GlobalTensor does not point into allocated global memory");
    found = allocations_.insert(found, std::move(allocation));
  }
  Allocation& allocation = **found;
  const uint64_t offset = at.base - allocation.Address() + at.offset;
  const uint64_t extent = count * (bytes + gap) - gap;
  if (offset > allocation.Reach() || extent > allocation.Reach() - offset) {
    Fail("out of bounds", extent, " bytes from byte ", static_cast<int64_t>(offset), " of a global allocation of ",
         allocation.Size());
  }
  if (offset % alignment != 0) Fail("misaligned", "global byte ", offset, " is not a multiple of ", alignment);
  return {&allocation, offset, count, bytes, bytes + gap};
}

std::optional<std::string> GlobalAccesses::FindRace(bool autoSync) const {
  std::vector<Span> reads;
  std::vector<Span> writes;
  std::vector<Span> additions;
  for (const Span& span : SortedSpans(accesses_)) {
    CheckForStop();
    std::vector<Span>* own = span.access->writes ? &writes : &reads;
    if (span.access->adds) own = &additions;
    for (std::vector<Span>* open : {&writes, &reads, &additions}) {
      // Reads do not race with each other, and nor do atomic additions.
      if (open == own && own != &writes) continue;
      const auto passed = [&](const Span& other) { return other.ReachEnd() <= span.ReachBegin(); };
      open->erase(std::remove_if(open->begin(), open->end(), passed), open->end());
      for (const Span& other : *open) {
        if (auto race = Judge(other, span, autoSync)) return race;
      }
    }
    own->push_back(span);
  }
  return std::nullopt;
}

}  // namespace op_sim
