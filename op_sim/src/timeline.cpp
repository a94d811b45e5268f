#include "op_sim/src/timeline.h"

#include <limits>

#include "op_sim/src/stop_check.h"

namespace op_sim {
namespace {

constexpr uint32_t kBankRowShift = 16;
constexpr size_t kMostHbmGaps = 64;

// The bank groups that an operand's repeats fall on.
class BankUse {
 public:
  explicit BankUse(const Footprint& bytes) : bytes_(&bytes) {
    const uint64_t blocks = bytes.blockPitch == 0 ? 1 : DivideUp(std::min(bytes.bytes, bytes.rowBytes), kBlockBytes);
    std::array<int, kBankGroups> hits{};
    for (uint64_t block = 0; block < std::min<uint64_t>(blocks, kRepeatBlocks); ++block) {
      const uint64_t group = block * (bytes.blockPitch / kBlockBytes) % kBankGroups;
      groups_ |= 1U << group;
      cycles_ = std::max(cycles_, ++hits[group]);
    }
  }

  int Cycles() const { return cycles_; }
  uint64_t Bank(uint64_t repeat) const { return Address(repeat) >> kBankRowShift; }

  uint32_t Groups(uint64_t repeat) const {
    const uint32_t shifted = groups_ << (Address(repeat) / kBlockBytes % kBankGroups);
    return (shifted | shifted >> kBankGroups) & ((1U << kBankGroups) - 1);
  }

 private:
  uint64_t Address(uint64_t repeat) const { return bytes_->begin + repeat * bytes_->rowPitch; }

  const Footprint* bytes_;
  uint32_t groups_ = 0;
  int cycles_ = 0;
};

// One core's share of HBM. Copies are issued in another order than they start, so a later one may fill the gaps
// before an earlier one.
class HbmShare {
 public:
  // Takes `cycles` of it, from `begin` on. Returns when they end.
  double Book(double begin, double cycles) {
    if (cycles == 0) return begin;
    left_.clear();
    double end = begin;
    for (const Gap& gap : gaps_) {
      const double from = std::max(gap.begin, begin);
      if (cycles <= 0 || from >= gap.end) {
        left_.push_back(gap);
        continue;
      }
      end = std::min(gap.end, from + cycles);
      cycles = end < gap.end ? 0 : cycles - (end - from);
      if (gap.begin < from) left_.push_back({gap.begin, from});
      if (end < gap.end) left_.push_back({end, gap.end});
    }
    if (left_.size() > kMostHbmGaps) left_.erase(left_.begin());
    gaps_.swap(left_);
    return end;
  }

 private:
  struct Gap {
    double begin;
    double end;
  };

  std::vector<Gap> gaps_{{0, std::numeric_limits<double>::infinity()}};
  std::vector<Gap> left_;
};

class Timeline {
 public:
  explicit Timeline(uint32_t busyCores) : busyCores_(busyCores) { free_.fill(cost::kKernelStart); }

  void Compute(double cycles) { Issue(Pipe::kS, cycles); }

  void Scalar(double cycles) {
    Occupy(Pipe::kS, free_[Pipe::kS], free_[Pipe::kS] + cycles);
    free_[Pipe::kS] += cycles;
  }

  void Vector(double cycles, double latency) {
    const double begin = Issue(Pipe::kV, cost::kIssue);
    free_[Pipe::kV] = begin + std::max(cycles, cost::kShortestVector);
    Occupy(Pipe::kV, begin, free_[Pipe::kV] + latency);
  }

  void Copy(const Transfer& transfer) {
    const Pipe pipe = transfer.writes ? Pipe::kMte3 : Pipe::kMte2;
    const cost::Path& path = transfer.writes ? cost::kStore : cost::kLoad;
    const auto bytes = static_cast<double>(transfer.Bytes());
    const double begin = Issue(pipe, cost::kIssue);
    const double moving = begin + (timing_.busy[pipe] == 0 ? FirstCopyCycles(transfer) : 0);
    const double requests =
        std::max(static_cast<double>(transfer.rows.count) * cost::kCopyRow, transfer.turns * cost::kLineTurn);
    free_[pipe] = moving + std::max({cost::kShortestCopy, requests, bytes / path.steadyRate});
    timing_.transfers.push_back({pipe, begin, free_[pipe]});

    const double latency = path.latency + (!transfer.writes && transfer.hbmBytes > 0 ? cost::kMissLatency : 0);
    const double arrived = moving + latency + std::max(requests, bytes / path.burstRate);
    const double served = hbm_.Book(moving, transfer.hbmBytes * busyCores_ / cost::kHbmBytesPerCycle);
    Occupy(pipe, begin, std::max({free_[pipe], arrived, served}));
  }

  void SetFlag(Event event, int32_t id) {
    Issue(event.from, cost::kIssueSync);
    flags_[event][id] = Drained(event.from) + cost::kFlag;
  }

  void WaitFlag(Event event, int32_t id) {
    free_[event.to] = std::max(Issue(event.to, cost::kIssueSync), flags_[event][id]);
  }

  void Order(Event event) {
    const double begin = Issue(event.to, cost::kIssueSync);
    free_[event.to] = std::max(begin, Drained(event.from) + (event.from == event.to ? 0 : cost::kFlag));
  }

  void BarrierAll() {
    Issue(Pipe::kS, cost::kIssueSync);
    free_.fill(AllDrained() + cost::kFlag);
  }

  Timing Finish() {
    timing_.cycles = AllDrained();
    return std::move(timing_);
  }

 private:
  // When an instruction issued now can start.
  double Issue(Pipe pipe, double cycles) {
    free_[Pipe::kS] += cycles;
    timing_.busy[Pipe::kS] += cycles;
    return std::max(free_[Pipe::kS], free_[pipe]);
  }

  void Occupy(Pipe pipe, double begin, double end) {
    begin = std::max(begin, done_[pipe]);
    done_[pipe] = std::max(begin, end);
    timing_.busy[pipe] += done_[pipe] - begin;
    if (timing_.calls.size() < Recording::kMostCalls) timing_.calls.push_back({pipe, begin, done_[pipe]});
  }

  double FirstCopyCycles(const Transfer& transfer) const {
    if (transfer.writes) return cost::kFirstStore;
    const auto& first = transfer.Bytes() < cost::kLargeLoadBytes ? cost::kFirstSmallLoad : cost::kFirstLargeLoad;
    return first.fixed + first.perCore * busyCores_;
  }

  double Drained(Pipe pipe) const { return std::max({free_[Pipe::kS], free_[pipe], done_[pipe]}); }
  double AllDrained() const { return std::max({Drained(Pipe::kV), Drained(Pipe::kMte2), Drained(Pipe::kMte3)}); }

  uint32_t busyCores_;
  PerPipe<double> free_{};  // when the pipe can start its next instruction
  PerPipe<double> done_{};  // when all that it has started is complete
  PerEvent<std::array<double, kEventIds>> flags_;
  HbmShare hbm_;
  Timing timing_;
};

}  // namespace

double BankCycles(const Footprint& dst, std::initializer_list<Footprint> sources) {
  const Footprint none;
  const BankUse written(dst);
  const BankUse first(sources.size() > 0 ? sources.begin()[0] : none);
  const BankUse second(sources.size() > 1 ? sources.begin()[1] : none);
  const int alone = std::max({written.Cycles(), first.Cycles(), second.Cycles()});
  int64_t total = 0;
  for (uint64_t repeat = 0, repeats = dst.RowCount(); repeat < repeats; ++repeat) {
    // A repeat reads while the one before it writes.
    const auto meetsWrite = [&](const BankUse& read) {
      return repeat > 0 && read.Bank(repeat) == written.Bank(repeat - 1) &&
             (read.Groups(repeat) & written.Groups(repeat - 1)) != 0;
    };
    const bool readsMeet = (first.Groups(repeat) & second.Groups(repeat)) != 0;
    total += std::max(
        {alone, readsMeet ? first.Cycles() + second.Cycles() : 0, meetsWrite(first) || meetsWrite(second) ? 2 : 0});
  }
  return static_cast<double>(total);
}

Timing Replay(const Recording& block, uint32_t busyCores, Reading reading) {
  Timeline timeline(busyCores);
  auto transfer = block.Transfers().begin();
  for (const Step& step : block.Steps()) {
    CheckForStop();
    if (reading == Reading::kSlowScalar) timeline.Compute(step.instructions * cost::kHostInstruction);
    switch (step.kind) {
      case Step::kScalar:
        timeline.Scalar(step.cycles);
        break;
      case Step::kVector:
        timeline.Vector(reading == Reading::kSlowGather ? step.slowCycles : step.cycles, step.latency);
        break;
      case Step::kTransfer:
        timeline.Copy(*transfer++);
        break;
      case Step::kSetFlag:
        timeline.SetFlag(step.event, step.id);
        break;
      case Step::kWaitFlag:
        timeline.WaitFlag(step.event, step.id);
        break;
      case Step::kOrder:
        timeline.Order(step.event);
        break;
      case Step::kBarrierAll:
        timeline.BarrierAll();
        break;
      case Step::kEnd:
        break;
    }
  }
  return timeline.Finish();
}

}  // namespace op_sim
