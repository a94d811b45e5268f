// Streams, and the running of a kernel: one block after another, on the thread that synchronises.
#include "op_sim/launch.h"

#include <cfenv>
#include <utility>

#include "op_sim/src/core.h"
#include "op_sim/src/fork.h"
#include "op_sim/src/profile.h"
#include "op_sim/src/settings.h"

namespace op_sim {
namespace {

// For the launches of one Synchronize, so that no estimate depends on an earlier call or on another thread.
thread_local L2Cache l2Cache;

void RunBlock(Core& core, uint32_t index, const std::function<void()>& kernel, size_t argumentBytes, bool profiled) {
  core.block = {};
  core.block.index = index;
  core.memory.Reset();
  core.hazards.Reset();
  core.block.recording = Recording(profiled);
  if (argumentBytes > cost::kStartArgumentBytes) {
    const auto lines = static_cast<double>(DivideUp(argumentBytes - cost::kStartArgumentBytes, kCacheLineBytes));
    core.block.recording.Scalar({"reading the arguments", Here()}, lines * cost::kCacheMiss);
  }
  kernel();
  core.block.recording.End();
  core.CheckNoFlagIsSet();
  core.CheckNoStateIsLeft();
}

void Run(LaunchState launch, const Chip& chip, const std::function<void()>& kernel, size_t argumentBytes) {
  const bool profiled = IsProfiling();
  std::vector<Recording> recordings;
  Core& core = Core::Current();
  core.flags = {};
  core.launch = &launch;
  const std::unique_ptr<Core, void (*)(Core*)> detach(&core, [](Core* attached) { attached->launch = nullptr; });
  try {
    for (uint32_t index = 0; index < launch.blocks; ++index) {
      RunBlock(core, index, kernel, argumentBytes, profiled);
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

void Launch(const char* name, Build build, uint32_t blocks, void* stream, const std::function<void()>& kernel,
            size_t argumentBytes) try {
  const Chip chip = CurrentChip();
  const bool perturbed = Choice("GEOMOPS_SIM_DIV", {"exact", "perturbed"}) == "perturbed";
  if (build.arch != chip.arch) {
    Fail("bad launch", "kernel ", name, " is built for __NPU_ARCH__ ", build.arch, ", and the ", chip.name, " is ",
         chip.arch);
  }
  if (blocks < 1 || blocks > kMostBlocks)
    Fail("bad launch", "kernel ", name, " has ", blocks, " blocks, not 1 to ", kMostBlocks);
  Stream::From(stream).Enqueue([=] {
    Run({name, &Describe(chip.arch), blocks, build.autoSync == AutoSync::kOn, perturbed, {}}, chip, kernel,
        argumentBytes);
  });
} catch (const Fault& fault) {
  // A launch returns nothing, so the stream reports it.
  Stream::From(stream).Enqueue([fault] { throw Fault(fault); });
}

Stream& Stream::From(void* handle) {
  if (handle != nullptr) return *static_cast<Stream*>(handle);
  const std::lock_guard lock(sharedStateMutex);  // no fork while it is being made
  static auto* defaultStream = new Stream;       // never destroyed: a framework may synchronise while the process exits
  return *defaultStream;
}

// A fork does not wait for a running stream, which may take minutes. So the child's first use looks for one.
std::unique_lock<std::mutex> Stream::LockQueue() {
  std::unique_lock lock(sharedStateMutex);
  const pid_t process = getpid();
  if (std::exchange(process_, process) != process && !std::unique_lock(runMutex_, std::try_to_lock)) {
    new (&runMutex_) std::mutex;
    tasks_.clear();
  }
  return lock;
}

void Stream::Enqueue(std::function<void()> task) {
  const auto lock = LockQueue();
  tape_ != nullptr ? tape_->push_back(std::move(task)) : tasks_.push_back(std::move(task));
}

void Stream::Record(std::vector<std::function<void()>>* tape) {
  const auto lock = LockQueue();
  tape_ = tape;
}

std::optional<std::string> Stream::Synchronize() {
  LockQueue().unlock();
  const std::lock_guard running(runMutex_);
  // The chip knows nothing of how this thread rounds, or whether it flushes subnormals to zero.
  std::fenv_t callers;
  std::fegetenv(&callers);
  const std::unique_ptr<std::fenv_t, void (*)(std::fenv_t*)> restore(&callers, [](auto* mode) { std::fesetenv(mode); });
  std::fesetenv(FE_DFL_ENV);
  l2Cache = {};
  // One at a time, so that other threads, and the task itself, may enqueue more.
  while (true) {
    auto lock = LockQueue();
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
