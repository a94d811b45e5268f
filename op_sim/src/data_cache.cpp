#include "op_sim/src/data_cache.h"

namespace op_sim {
namespace {

uint64_t BytesOfLine(uint64_t line, uint64_t begin, uint64_t end) {
  const uint64_t first = std::max(begin, line * kCacheLineBytes);
  const uint64_t count = std::min(end, (line + 1) * kCacheLineBytes) - first;
  return ~uint64_t{0} >> (kCacheLineBytes - count) << (first % kCacheLineBytes);
}

[[noreturn]] void FailStale(const Call& writer) {
  Fail("stale data cache", "no DataCacheCleanAndInvalid of this line after ", writer);
}

}  // namespace

bool DataCache::ScalarAccess(const Call& call, uint64_t address, uint64_t bytes, bool writes) {
  const auto [entry, missed] = lines_.try_emplace(address / kCacheLineBytes, Line{0, 0, call});
  Line& line = entry->second;
  const uint64_t touched = BytesOfLine(entry->first, address, address + bytes);
  // A dirty line goes back whole, stale bytes included.
  if ((line.stale & (writes ? ~uint64_t{0} : touched)) != 0) FailStale(line.user);
  if (writes) line = {line.dirty | touched, 0, call};
  return !missed;
}

void DataCache::Transfer(const Call& call, const GlobalRows& rows, bool writes) {
  for (uint64_t row = 0; row < rows.count && !lines_.empty(); ++row) {
    const uint64_t begin = rows.allocation->Address() + rows.Offset(row);
    const uint64_t end = begin + rows.bytes;
    const auto last = lines_.lower_bound(DivideUp(end, kCacheLineBytes));
    for (auto entry = lines_.lower_bound(begin / kCacheLineBytes); entry != last; ++entry) {
      Line& line = entry->second;
      const uint64_t touched = BytesOfLine(entry->first, begin, end);
      if ((line.dirty & (writes ? ~uint64_t{0} : touched)) != 0) FailStale(line.user);
      if (writes) line = {0, line.stale | touched, call};
    }
  }
}

}  // namespace op_sim
