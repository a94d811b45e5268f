// Which accesses to the Unified Buffer are ordered. Only flags and barriers order them, never the timing.
// Two accesses meet if they share a block: nothing promises that the chip leaves a block's other lanes alone.
#pragma once

#include <optional>

#include "op_sim/src/footprint.h"
#include "op_sim/src/report.h"

namespace op_sim {

// Each pipe numbers its instructions. A clock holds, for each pipe, the last number known to have finished.
using Clock = PerPipe<uint32_t>;

struct Hazard {
  Pipe pipe;
  bool wrote;
  std::optional<Call> call;  // unknown if it is thousands of instructions old
};

class Hazards {
 public:
  // Forgets everything: a new block starts.
  void Reset();

  // What a flag set on `pipe` now would prove.
  Clock Signal(Pipe pipe) const;
  void Learn(Pipe pipe, const Clock& clock);
  void Barrier(Pipe pipe) { known_[pipe][pipe] = issued_[pipe]; }
  void BarrierAll() { known_.fill(issued_); }

  // An earlier access to these blocks that may still be running when the next instruction on `pipe` starts.
  std::optional<Hazard> Find(Pipe pipe, const Footprint& bytes, bool writes) const;
  void Issue(Pipe pipe) { ++issued_[pipe]; }
  void Record(Pipe pipe, const Footprint& bytes, bool writes, const Call& call);

  uint32_t Issued(Pipe pipe) const { return issued_[pipe]; }
  const Clock& Known(Pipe pipe) const { return known_[pipe]; }

 private:
  static constexpr uint32_t kRemembered = 2048;

  struct History {
    std::array<uint32_t, kUbBlocks> lastRead{};
    std::array<uint32_t, kUbBlocks> lastWrite{};
    std::array<Call, kRemembered> recent{};  // a ring, by number
    uint32_t latestRead = 0;
    uint32_t latestWrite = 0;
  };

  std::optional<Hazard> FindOn(Pipe earlier, uint32_t finished, const Footprint& bytes, bool wrote) const;

  Clock issued_{};
  PerPipe<Clock> known_{};
  PerPipe<History> history_;
};

}  // namespace op_sim
