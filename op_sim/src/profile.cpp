#include "op_sim/src/profile.h"

#include <iomanip>
#include <list>
#include <mutex>

namespace op_sim {
namespace {

std::mutex profilesMutex;
// The launches of each open profile, as JSON objects between commas.
std::list<std::string> profiles;

void Schedule(std::vector<double>& cores, uint32_t available, double cycles) {
  if (cores.size() < available) return cores.push_back(cycles);
  *std::min_element(cores.begin(), cores.end()) += cycles;
}

}  // namespace

bool IsProfiling() {
  const std::lock_guard lock(profilesMutex);
  return !profiles.empty();
}

void LaunchProfile::AddBlock(Timeline::Summary block, double slowCycles) {
  Schedule(coreCycles_, chip_.vectorCores, block.cycles);
  Schedule(slowCoreCycles_, chip_.vectorCores, slowCycles);
  globalBytes_ += block.globalBytes;
  if (block.cycles > slowest_.cycles) slowest_ = std::move(block);
}

std::string LaunchProfile::Json() const {
  const double megahertz = chip_.megahertz;
  const auto launchTime = [&](const std::vector<double>& cores) {
    return cost::kLaunchMicroseconds + *std::max_element(cores.begin(), cores.end()) / megahertz;
  };
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::setprecision(12) << R"({"kernel":)" << std::quoted(kernel_) << R"(,"chip":)" << std::quoted(chip_.name);
  out << R"(,"microseconds":)" << launchTime(coreCycles_) << R"(,"slow_gather_microseconds":)"
      << launchTime(slowCoreCycles_);
  out << R"(,"global_bytes":)" << static_cast<uint64_t>(globalBytes_) << R"(,"hbm_microseconds":)"
      << globalBytes_ / cost::kHbmBytesPerCycle / megahertz;
  out << R"(,"conflict_microseconds":)" << slowest_.conflictCycles / megahertz << R"(,"pipe_microseconds":{)";
  for (const Pipe pipe : kPipes)
    out << (pipe == Pipe::kS ? "\"" : ",\"") << pipe << "\":" << slowest_.busy[pipe] / megahertz;
  out << R"(},"core_microseconds":[)";
  for (size_t core = 0; core < coreCycles_.size(); ++core)
    out << (core == 0 ? "" : ",") << coreCycles_[core] / megahertz;
  out << R"(],"_slices":[)";
  for (const Timeline::Slice& slice : slowest_.slices) {
    out << (&slice == slowest_.slices.data() ? "[\"" : ",[\"") << slice.pipe << "\"," << std::quoted(slice.call.name)
        << ',';
    out << std::quoted(slice.call.site.file) << ',' << slice.call.site.line << ',';
    out << slice.begin / megahertz << ',' << slice.end / megahertz << ']';
  }
  out << "]}";
  return out.str();
}

void LaunchProfile::Publish() const {
  const std::string json = Json();
  const std::lock_guard lock(profilesMutex);
  for (std::string& profile : profiles) profile.append(profile.empty() ? "" : ",").append(json);
}

}  // namespace op_sim

void* geomopsSimProfileStart() try {
  const std::lock_guard lock(op_sim::profilesMutex);
  return &op_sim::profiles.emplace_back();
} catch (const std::bad_alloc&) {
  return nullptr;
}

const char* geomopsSimProfileStop(void* profile) try {
  thread_local std::string json;
  const std::lock_guard lock(op_sim::profilesMutex);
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
