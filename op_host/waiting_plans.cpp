#include "op_host/waiting_plans.h"

#include <pthread.h>

#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "op_host/error.h"

namespace geomops {
namespace {

// Executors are these words' addresses, in turn, so a spent one stays spent for a million calls. They must be readable,
// because CANN's calls on executors look for a magic number there. Nothing writes them, so they take no memory.
std::array<uint64_t, size_t{1} << 20> keys;
size_t nextKey = 0;

std::mutex mutex;
auto& plans = *new std::map<const void*, WaitingPlan>;  // never destroyed: a framework's thread may outlive main

void Lock() { mutex.lock(); }
void Unlock() { mutex.unlock(); }
[[maybe_unused]] const int kForkHandlers = pthread_atfork(Lock, Unlock, Unlock);

}  // namespace

aclOpExecutor* KeepPlan(WaitingPlan waiting) {
  const std::lock_guard lock(mutex);
  if (plans.size() == keys.size()) {
    Fail(Status::kOutOfMemory, keys.size(), " executors have not been run: free them with geomopsDestroyExecutor");
  }
  while (true) {
    uint64_t* const key = &keys[nextKey++ % keys.size()];
    if (const auto [place, isNew] = plans.try_emplace(key); isNew) {
      place->second = std::move(waiting);
      return reinterpret_cast<aclOpExecutor*>(key);
    }
  }
}

WaitingPlan TakePlan(const aclOpExecutor* executor) {
  const std::lock_guard lock(mutex);
  auto node = plans.extract(executor);
  Require(!node.empty(),
          "executor is spent, or did not come from this library. It is spent by phase 2, even by one that fails, and "
          "by geomopsDestroyExecutor: run phase 1 again");
  return std::move(node.mapped());
}

}  // namespace geomops
