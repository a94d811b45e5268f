#include "op_sim/src/hazards.h"

#include <limits>

namespace op_sim {
namespace {

uint32_t Latest(const std::array<uint32_t, kUbBlocks>& numbers, const Footprint& bytes) {
  uint32_t latest = 0;
  bytes.ForEachBlockRange([&](uint64_t first, uint64_t end) {
    for (uint64_t block = first; block < end; ++block) latest = std::max(latest, numbers[block]);
  });
  return latest;
}

}  // namespace

void Hazards::Reset() {
  // Numbers keep rising from block to block, so that the history need not be cleared.
  for (const Pipe pipe : kPipes) {
    if (issued_[pipe] < std::numeric_limits<uint32_t>::max() / 2) continue;
    issued_[pipe] = 0;
    history_[pipe].lastRead.fill(0);
    history_[pipe].lastWrite.fill(0);
  }
  BarrierAll();
}

Clock Hazards::Signal(Pipe pipe) const {
  Clock clock = known_[pipe];
  clock[pipe] = issued_[pipe];
  return clock;
}

void Hazards::Learn(Pipe pipe, const Clock& clock) {
  for (const Pipe learner : kPipes) {
    // The scalar pipe issues everything, so whatever it waits for, all later instructions wait for.
    if (learner != pipe && pipe != Pipe::kS) continue;
    for (const Pipe other : kPipes) known_[learner][other] = std::max(known_[learner][other], clock[other]);
  }
}

std::optional<Hazard> Hazards::FindOn(Pipe earlier, uint32_t finished, const Footprint& bytes, bool wrote) const {
  const History& history = history_[earlier];
  if ((wrote ? history.latestWrite : history.latestRead) <= finished) return std::nullopt;
  const uint32_t number = Latest(wrote ? history.lastWrite : history.lastRead, bytes);
  if (number <= finished) return std::nullopt;
  if (issued_[earlier] - number >= kRemembered) return Hazard{earlier, wrote, std::nullopt};
  return Hazard{earlier, wrote, history.recent[number % kRemembered]};
}

std::optional<Hazard> Hazards::Find(Pipe pipe, const Footprint& bytes, bool writes) const {
  for (const Pipe earlier : kPipes) {
    const uint32_t finished = known_[pipe][earlier];
    if (finished == issued_[earlier] || (pipe == Pipe::kS && earlier == Pipe::kS)) continue;
    if (auto hazard = FindOn(earlier, finished, bytes, true)) return hazard;
    if (!writes) continue;
    if (auto hazard = FindOn(earlier, finished, bytes, false)) return hazard;
  }
  return std::nullopt;
}

void Hazards::Record(Pipe pipe, const Footprint& bytes, bool writes, const Call& call) {
  if (bytes.bytes == 0) return;
  History& history = history_[pipe];
  uint32_t* numbers = writes ? history.lastWrite.data() : history.lastRead.data();
  const uint32_t number = issued_[pipe];
  bytes.ForEachBlockRange([&](uint64_t first, uint64_t end) { std::fill(numbers + first, numbers + end, number); });
  (writes ? history.latestWrite : history.latestRead) = number;
  history.recent[number % kRemembered] = call;
}

}  // namespace op_sim
