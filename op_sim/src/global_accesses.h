// One launch's accesses to global memory: checked for bounds as they come, and for races at the end.
#pragma once

#include <vector>

#include "op_sim/src/global_memory.h"
#include "op_sim/src/hazards.h"

namespace op_sim {

constexpr uint64_t kCacheLineBytes = 64;

struct GlobalRows {
  Allocation* allocation;
  uint64_t offset;
  uint64_t count;
  uint64_t bytes;
  uint64_t pitch;

  uint64_t Offset(uint64_t row) const { return offset + row * pitch; }
};

class GlobalAccesses {
 public:
  struct Access {
    GlobalRows rows;
    Call call;
    Clock known;
    uint32_t number;
    uint32_t block;
    Pipe pipe;
    bool writes;
    bool adds;  // atomically
  };

  GlobalRows Resolve(const Global& at, uint64_t count, uint64_t bytes, uint64_t gap, uint32_t alignment);
  void Record(const Access& access) { accesses_.push_back(access); }
  // The report, from "core" on, of two accesses that nothing orders.
  std::optional<std::string> FindRace(bool autoSync) const;

 private:
  std::vector<std::shared_ptr<Allocation>> allocations_;
  std::vector<Access> accesses_;
};

}  // namespace op_sim
