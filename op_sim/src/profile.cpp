#include "op_sim/src/profile.h"

#include <iomanip>
#include <list>
#include <utility>

#include "op_sim/src/fork.h"
#include "op_sim/src/timeline.h"

namespace op_sim {
namespace {

// The launches of each open profile, as JSON between commas. One that has no estimate is only its chip's name.
std::list<std::string> profiles;

// The cores of a launch. Each block goes to the one that is free first.
class Cores {
 public:
  Cores(const Chip& chip, size_t blocks) : cycles_(std::min<size_t>(chip.vectorCores, blocks)) {}

  // The times of the transfers count from the start of the launch, the others from that of the block.
  Timing Run(const Recording& block, Reading reading) {
    Timing timing = Replay(block, cycles_.size(), reading);
    double& core = *std::min_element(cycles_.begin(), cycles_.end());
    for (Interval& held : timing.transfers) held = {held.pipe, core + held.begin, core + held.end};
    core += timing.cycles;
    return timing;
  }

  const std::vector<double>& Cycles() const { return cycles_; }

 private:
  std::vector<double> cycles_;
};

// The order in which the cores reach L2 comes from a first timing, without the waits that L2 then adds.
void ServeFromL2(const Chip& chip, std::vector<Recording>& blocks, L2Cache& cache) {
  Cores cores(chip, blocks.size());
  std::vector<Transfer*> transfers;
  for (Recording& block : blocks) {
    const Timing timing = cores.Run(block, Reading::kPlain);
    auto held = timing.transfers.begin();
    for (Transfer& transfer : block.Transfers()) {
      transfer.begin = held->begin;
      transfer.end = held++->end;
      transfers.push_back(&transfer);
    }
  }
  std::stable_sort(transfers.begin(), transfers.end(), [](auto* a, auto* b) { return a->begin < b->begin; });
  cache.Serve(transfers, chip.l2Bytes);
}

double Microseconds(const Chip& chip, const Cores& cores) {
  const std::vector<double>& cycles = cores.Cycles();
  const double start = cost::kLaunchGapMicroseconds + cost::kCoreStartMicroseconds * static_cast<double>(cycles.size());
  return start + *std::max_element(cycles.begin(), cycles.end()) / chip.megahertz;
}

double Microseconds(const Chip& chip, const std::vector<Recording>& blocks, Reading reading) {
  Cores cores(chip, blocks.size());
  for (const Recording& block : blocks) cores.Run(block, reading);
  return Microseconds(chip, cores);
}

void WriteTraffic(std::ostream& out, double megahertz, const std::vector<Recording>& blocks) {
  uint64_t bytes = 0;
  double hbmBytes = 0;
  for (const Recording& block : blocks) {
    for (const Transfer& transfer : block.Transfers()) {
      bytes += transfer.Bytes();
      hbmBytes += transfer.hbmBytes;
    }
  }
  out << R"(,"global_bytes":)" << bytes << R"(,"hbm_microseconds":)" << hbmBytes / cost::kHbmBytesPerCycle / megahertz;
}

void WriteBlock(std::ostream& out, double megahertz, const Recording& block, const Timing& timing) {
  out << R"(,"conflict_microseconds":)" << block.ConflictCycles() / megahertz << R"(,"pipe_microseconds":{)";
  for (const Pipe pipe : kPipes)
    out << (pipe == Pipe::kS ? "\"" : ",\"") << pipe << "\":" << timing.busy[pipe] / megahertz;
  out << R"(},"_slices":[)";
  const char* comma = "";
  for (size_t i = 0; i < timing.calls.size(); ++i) {
    const auto [pipe, begin, end] = timing.calls[i];
    const Call& call = block.Calls()[i];
    if (begin == end) continue;
    out << std::exchange(comma, ",") << "[\"" << pipe << "\"," << std::quoted(call.name) << ',';
    out << std::quoted(call.site.file) << ',' << call.site.line << ',';
    out << begin / megahertz << ',' << end / megahertz << ']';
  }
  out << ']';
}

// The fields of geomops.sim.Launch.
std::string Json(const char* kernel, const Chip& chip, const std::vector<Recording>& blocks) {
  Cores cores(chip, blocks.size());
  const Recording* slowestBlock = nullptr;
  Timing slowest;
  for (const Recording& block : blocks) {
    Timing timing = cores.Run(block, Reading::kPlain);
    if (timing.cycles <= slowest.cycles) continue;
    slowestBlock = &block;
    slowest = std::move(timing);
  }

  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::setprecision(12) << R"({"kernel":)" << std::quoted(kernel) << R"(,"chip":)" << std::quoted(chip.name);
  out << R"(,"microseconds":)" << Microseconds(chip, cores);
  out << R"(,"slow_gather_microseconds":)" << Microseconds(chip, blocks, Reading::kSlowGather);
  out << R"(,"slow_scalar_microseconds":)";
  const bool counted = std::any_of(blocks.begin(), blocks.end(), std::mem_fn(&Recording::IsCounted));
  counted ? out << Microseconds(chip, blocks, Reading::kSlowScalar) : out << "null";
  out << R"(,"core_microseconds":[)";
  const char* comma = "";
  for (const double cycles : cores.Cycles()) out << std::exchange(comma, ",") << cycles / chip.megahertz;
  out << ']';
  WriteTraffic(out, chip.megahertz, blocks);
  WriteBlock(out, chip.megahertz, *slowestBlock, slowest);
  out << '}';
  return out.str();
}

}  // namespace

bool IsProfiling() {
  const std::lock_guard lock(sharedStateMutex);
  return !profiles.empty();
}

void ProfileLaunch(const char* kernel, const Chip& chip, std::vector<Recording> blocks, L2Cache& cache) {
  const bool estimated = chip.megahertz != 0;
  if (estimated) ServeFromL2(chip, blocks, cache);
  const std::string json = estimated ? Json(kernel, chip, blocks) : Text(std::quoted(chip.name));
  const std::lock_guard lock(sharedStateMutex);
  for (std::string& profile : profiles) profile.append(profile.empty() ? "" : ",").append(json);
}

}  // namespace op_sim

void* geomopsSimProfileStart() try {
  const std::lock_guard lock(op_sim::sharedStateMutex);
  return &op_sim::profiles.emplace_back();
} catch (const std::bad_alloc&) {
  return nullptr;
}

const char* geomopsSimProfileStop(void* profile) try {
  thread_local std::string json;
  const std::lock_guard lock(op_sim::sharedStateMutex);
  json.clear();
  for (auto open = op_sim::profiles.begin(); open != op_sim::profiles.end(); ++open) {
    if (&*open != profile) continue;
    json = std::move(*open);
    op_sim::profiles.erase(open);
    return json.insert(0, "[").append("]").c_str();
  }
  return nullptr;
} catch (const std::bad_alloc&) {
  return nullptr;
}
