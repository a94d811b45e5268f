#include "op_sim/src/timeline.h"

#include <limits>

namespace op_sim {
namespace {

constexpr uint32_t kBankGroups = 16;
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

Timeline::Timeline(uint32_t busyCores) : busyCores_(busyCores), hbmGaps_{{0, std::numeric_limits<double>::infinity()}} {
  free_.fill(cost::kKernelStart);
}

double Timeline::Issue(Pipe pipe, double cycles) {
  free_[Pipe::kS] += cycles;
  summary_.busy[Pipe::kS] += cycles;
  return std::max(free_[Pipe::kS], free_[pipe]);
}

void Timeline::Occupy(const Call& call, Pipe pipe, double begin, double end) {
  begin = std::max(begin, done_[pipe]);
  if (end <= begin) return;
  summary_.busy[pipe] += end - begin;
  done_[pipe] = end;
  if (summary_.slices.size() < kMostSlices) summary_.slices.push_back({call, pipe, begin, end});
}

void Timeline::Scalar(const Call& call, double cycles) {
  Occupy(call, Pipe::kS, free_[Pipe::kS], free_[Pipe::kS] + cycles);
  free_[Pipe::kS] += cycles;
}

void Timeline::Vector(const Call& call, double cycles, double latency, double conflictCycles) {
  const double begin = Issue(Pipe::kV, cost::kIssue);
  free_[Pipe::kV] = begin + std::max(cycles, cost::kShortestVector);
  Occupy(call, Pipe::kV, begin, free_[Pipe::kV] + latency);
  summary_.conflictCycles += conflictCycles;
}

double Timeline::BookHbm(double begin, double cycles) {
  // Copies are issued in another order than they start, so a later one may fill the gaps before an earlier one.
  std::vector<Gap> gaps;
  double end = begin;
  for (const Gap& gap : hbmGaps_) {
    const double from = std::max(gap.begin, begin);
    if (cycles <= 0 || from >= gap.end) {
      gaps.push_back(gap);
      continue;
    }
    end = std::min(gap.end, from + cycles);
    cycles = end < gap.end ? 0 : cycles - (end - from);
    if (gap.begin < from) gaps.push_back({gap.begin, from});
    if (end < gap.end) gaps.push_back({end, gap.end});
  }
  if (gaps.size() > kMostHbmGaps) gaps.erase(gaps.begin());
  hbmGaps_ = std::move(gaps);
  return end;
}

void Timeline::Transfer(const Call& call, Pipe pipe, uint32_t rows, double bytes) {
  const bool loads = pipe == Pipe::kMte2;
  const cost::Transfer& rates = loads ? cost::kLoad : cost::kStore;
  const double begin = Issue(pipe, cost::kIssue);
  double moving = begin;
  if (summary_.busy[pipe] == 0) {
    const cost::FirstLoad& first = bytes < cost::kLargeLoadBytes ? cost::kFirstSmallLoad : cost::kFirstLargeLoad;
    moving += loads ? first.fixed + first.perCore * busyCores_ : cost::kFirstStore;
  }
  const double alone =
      std::max(rates.latency + bytes / rates.burstRate, bytes / rates.steadyRate) + (rows - 1) * cost::kTransferRow;
  free_[pipe] = std::max(moving + alone, BookHbm(moving, bytes * busyCores_ / cost::kHbmBytesPerCycle));
  Occupy(call, pipe, begin, free_[pipe]);
  summary_.globalBytes += bytes;
}

void Timeline::SetFlag(Event event, int32_t id) {
  Issue(event.from, cost::kIssueSync);
  flags_[event][id] = Drained(event.from) + cost::kFlag;
}

void Timeline::WaitFlag(Event event, int32_t id) {
  free_[event.to] = std::max(Issue(event.to, cost::kIssueSync), flags_[event][id]);
}

void Timeline::Order(Event event) {
  const double begin = Issue(event.to, cost::kIssueSync);
  free_[event.to] = std::max(begin, Drained(event.from) + (event.from == event.to ? 0 : cost::kFlag));
}

void Timeline::BarrierAll() {
  double drained = Issue(Pipe::kS, cost::kIssueSync);
  for (const Pipe pipe : kPipes) drained = std::max(drained, Drained(pipe));
  free_.fill(drained + cost::kFlag);
}

Timeline::Summary Timeline::Finish() {
  for (const Pipe pipe : kPipes) summary_.cycles = std::max(summary_.cycles, Drained(pipe));
  return std::move(summary_);
}

}  // namespace op_sim
