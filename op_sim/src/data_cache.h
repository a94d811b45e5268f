// The scalar unit's cache of global memory, which copies bypass. Data always goes to memory here; this class
// only finds the accesses for which the chip's answer would depend on the cache.
#pragma once

#include <map>

#include "op_sim/src/global_accesses.h"

namespace op_sim {

class DataCache {
 public:
  // Returns whether the line was already cached.
  bool ScalarAccess(const Call& call, uint64_t address, uint64_t bytes, bool writes);
  void Transfer(const Call& call, const GlobalRows& rows, bool writes);
  void Clean(uint64_t address) { lines_.erase(address / kCacheLineBytes); }
  void CleanAll() { lines_.clear(); }
  bool IsEmpty() const { return lines_.empty(); }
  const Call& AnyUser() const { return lines_.begin()->second.user; }

 private:
  // A bit for each byte.
  struct Line {
    uint64_t dirty = 0;
    uint64_t stale = 0;
    Call user{};  // the last to write it, or else the one that fetched it
  };

  std::map<uint64_t, Line> lines_;
};

}  // namespace op_sim
