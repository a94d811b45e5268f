// The chips, streams, and the running of a kernel: one block after another, on the thread that synchronises.
#include "op_sim/launch.h"

#include <string_view>

#include "op_sim/src/core.h"
#include "op_sim/src/profile.h"

namespace op_sim {
namespace {

constexpr uint32_t kMostBlocks = 65535;

struct Model {
  std::string_view name;
  uint32_t vectorCores;
  uint32_t megahertz;
  uint64_t l2Mebibytes;
};

// From the platform files of hicann/runtime.
constexpr Model kModels[] = {
    {"Ascend910B1", 48, 1850, 192},    {"Ascend910B2", 48, 1800, 192},    {"Ascend910B2C", 48, 1800, 192},
    {"Ascend910B3", 40, 1800, 192},    {"Ascend910B4", 40, 1500, 96},     {"Ascend910B4-1", 40, 1500, 168},
    {"Ascend910_9391", 48, 1850, 192}, {"Ascend910_9392", 48, 1850, 192}, {"Ascend910_9381", 48, 1800, 192},
    {"Ascend910_9382", 48, 1800, 192}, {"Ascend910_9372", 40, 1800, 192}, {"Ascend910_9362", 40, 1500, 168},
    {"Ascend910_9363", 40, 1500, 168},
};

std::string Setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// For the launches of one Synchronize, so that no estimate depends on an earlier call or on another thread.
thread_local L2Cache l2Cache;

void RunBlock(Core& core, uint32_t index, const std::function<void()>& kernel, bool profiled) {
  core.block = {};
  core.block.index = index;
  core.memory.Reset();
  core.hazards.Reset();
  core.block.recording = Recording(profiled);
  kernel();
  core.CheckNoFlagIsSet();
}

void Run(LaunchState launch, const Chip& chip, const std::function<void()>& kernel) {
  const bool profiled = IsProfiling();
  std::vector<Recording> recordings;
  Core& core = Core::Current();
  core.flags = {};
  core.launch = &launch;
  const std::unique_ptr<Core, void (*)(Core*)> detach(&core, [](Core* attached) { attached->launch = nullptr; });
  try {
    for (uint32_t index = 0; index < launch.blocks; ++index) {
      RunBlock(core, index, kernel, profiled);
      if (profiled) recordings.push_back(std::move(core.block.recording));
    }
  } catch (const Fault& fault) {
    throw Fault(Text(core.Where(), ": ", fault.what()));
  }
  if (const auto race = launch.accesses.FindRace(launch.autoSync))
    throw Fault(Text("kernel ", launch.kernel, ", ", *race));
  if (profiled) ProfileLaunch(launch.kernel, chip, std::move(recordings), l2Cache);
}

}  // namespace

Chip CurrentChip() {
  Chip chip{Setting("GEOMOPS_SIM_SOC", "Ascend910B2"), 0, 0, 0};
  for (const Model& model : kModels) {
    if (model.name != chip.name) continue;
    const std::string cores = Setting("GEOMOPS_SIM_CORES", std::to_string(model.vectorCores).c_str());
    char* end = nullptr;
    const auto count = std::strtoull(cores.c_str(), &end, 10);
    if (*end == '\0' && count >= 1 && count <= kMostBlocks)
      return {chip.name, static_cast<uint32_t>(count), model.megahertz, model.l2Mebibytes << 20};
    chip.name += " with GEOMOPS_SIM_CORES=" + cores;
  }
  return chip;
}

void Launch(const char* name, AutoSync autoSync, uint32_t blocks, void* stream, const std::function<void()>& kernel) {
  Stream::From(stream).Enqueue([=, chip = CurrentChip(), division = Setting("GEOMOPS_SIM_DIV", "exact")] {
    if (chip.vectorCores == 0) Fail("bad setting", chip.name, " is not a modelled chip");
    if (division != "exact" && division != "perturbed")
      Fail("bad setting", "GEOMOPS_SIM_DIV is '", division, "', not exact or perturbed");
    if (blocks < 1 || blocks > kMostBlocks)
      Fail("bad launch", "kernel ", name, " has ", blocks, " blocks, not 1 to ", kMostBlocks);
    Run({name, blocks, autoSync == AutoSync::kOn, division == "perturbed", {}}, chip, kernel);
  });
}

Stream& Stream::From(void* handle) {
  // Never destroyed: a framework may synchronise while the process exits.
  static auto* defaultStream = new Stream;
  return handle != nullptr ? *static_cast<Stream*>(handle) : *defaultStream;
}

void Stream::Enqueue(std::function<void()> task) {
  const std::lock_guard lock(queueMutex_);
  tasks_.push_back(std::move(task));
}

std::optional<std::string> Stream::Synchronize() {
  const std::lock_guard running(runMutex_);
  l2Cache = {};
  // One at a time, so that other threads, and the task itself, may enqueue more.
  while (true) {
    std::unique_lock lock(queueMutex_);
    if (tasks_.empty()) return std::nullopt;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    try {
      task();
    } catch (const std::bad_alloc&) {
      lock.lock();
      tasks_.clear();
      throw;
    } catch (const std::exception& fault) {
      lock.lock();
      tasks_.clear();
      return fault.what();
    }
  }
}

}  // namespace op_sim
