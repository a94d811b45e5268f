// A misused executor gets a status and a text, and leaves memory as it was.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "tests/c/checks.h"
#include "tests/c/heap.h"

namespace {

void CheckSpent(Launch& launch, aclOpExecutor* executor) {
  launch.executor = executor;
  CHECK_EQ(launch.Execute(), kInvalidArgument);
  CheckMessage("executor is spent");
  CHECK_EQ(geomopsDestroyExecutor(executor), kInvalidArgument);
  CheckMessage("geomopsDestroyExecutor: executor is spent");
}

aclOpExecutor* NewExecutor(Launch& launch) {
  Succeed(launch.Prepare());
  return launch.executor;
}

}  // namespace

TEST_EACH_ENTRY(AnExecutorServesOnce) {
  const Call call = entry.Sample();
  Launch launch(call);
  aclOpExecutor* const refused = NewExecutor(launch);
  CHECK_EQ(launch.Execute(nullptr, launch.workspaceSize + 1), kNullArgument);
  aclOpExecutor* const destroyed = NewExecutor(launch);
  Succeed(geomopsDestroyExecutor(destroyed));

  aclOpExecutor* const waiting = NewExecutor(launch);  // which neither of those must pass for
  CheckSpent(launch, refused);
  CheckSpent(launch, destroyed);
  CheckUntouched(call, launch.Finish());

  launch.executor = waiting;
  Succeed(launch.Execute());
  CheckAnswer(call, launch.Finish());
  CheckSpent(launch, waiting);
}

// Such as a variable that a refused phase 1 has left unset.
TEST_EACH_ENTRY(AnythingElseIsNoExecutor) {
  Launch launch(entry.Sample());
  CheckSpent(launch, reinterpret_cast<aclOpExecutor*>(uintptr_t{8}));
  CheckSpent(launch, reinterpret_cast<aclOpExecutor*>(&launch));
  Succeed(geomopsDestroyExecutor(nullptr));
}

TEST_EACH_ENTRY(AnotherEntrysExecutorIsRefused) {
  const Call call = entry.Sample();
  Launch launch(call);
  Succeed(geomopsDestroyExecutor(NewExecutor(launch)));
  launch.executor = nullptr;
  const DeviceMemory workspace = AllocateOnDevice(launch.workspaceSize);
  for (const Entry* other : Entry::All()) {
    if (other == &entry) continue;
    const int64_t allocations = LiveAllocations();
    aclOpExecutor* executor = nullptr;
    Succeed(launch.Prepare(&launch.workspaceSize, &executor));
    CHECK_EQ(other->execute(workspace.get(), launch.workspaceSize, executor, launch.stream), kInvalidArgument);
    CHECK_EQ(LiveAllocations(), allocations);
    CheckMessage(harness::Text(other->name, "GetWorkspaceSize, got one from ", entry.name, "GetWorkspaceSize"));
  }
  CheckUntouched(call, launch.Finish());
}

// CANN's calls on executors read a magic number there, and refuse any other.
TEST(AnExecutorPointsToZeros) {
  Launch launch(Entry::All().front()->Sample());
  CHECK_EQ(*reinterpret_cast<const uint64_t*>(NewExecutor(launch)), 0);
}

TEST_EACH_ENTRY(ConcurrentUsersOfOneExecutorHaveOneWinner) {
  const Call call = entry.Sample();
  Launch launch(call);
  for (int round = 0; round < 10; ++round) {
    aclOpExecutor* executor = nullptr;
    Succeed(launch.Prepare(&launch.workspaceSize, &executor));
    const DeviceMemory workspace = AllocateOnDevice(launch.workspaceSize);
    const auto use = [&](bool destroy) {
      Succeed(aclrtSetDevice(0));
      const int status = destroy ? geomopsDestroyExecutor(executor)
                                 : entry.execute(workspace.get(), launch.workspaceSize, executor, launch.stream);
      if (status != ACL_SUCCESS) CheckMessage("executor is spent");
      return status;
    };
    auto first = std::async(std::launch::async, use, false);
    auto second = std::async(std::launch::async, use, round > 0);
    CHECK_EQ(use(false) + first.get() + second.get(), 2 * kInvalidArgument);
    CheckAnswer(call, launch.Finish());
  }
}

TEST(SlowAForkedChildFindsItsExecutors) {
  Launch launch(Entry::All().front()->Sample());
  aclOpExecutor* const inherited = NewExecutor(launch);
  std::atomic<bool> done{false};
  const auto churn = [&] {  // a refusal holds the executors' lock for longest
    while (!done) geomopsDestroyExecutor(reinterpret_cast<aclOpExecutor*>(&done));
  };
  const std::array threads{std::async(std::launch::async, churn), std::async(std::launch::async, churn)};
  int status = 0;
  for (int child = 0; child < 50 && status == 0; ++child) {
    const pid_t pid = fork();
    if (pid == 0) {
      alarm(20);
      const bool spentOnce = geomopsDestroyExecutor(inherited) == ACL_SUCCESS && launch.Prepare() == ACL_SUCCESS &&
                             geomopsDestroyExecutor(inherited) == kInvalidArgument;
      _exit(spentOnce ? 0 : 1);
    }
    if (waitpid(pid, &status, 0) != pid) status = -1;
  }
  done = true;
  CHECK_EQ(status, 0);
  Succeed(launch.Execute());  // the parent's is its own
  launch.Finish();
}

TEST(SlowCpuExecutorsThatAreNeverRunHaveALimit) {
  if (OnSimulator()) throw harness::Skipped();
  Launch launch(Entry::All().front()->Sample());
  std::vector<aclOpExecutor*> executors(size_t{1} << 20);
  for (aclOpExecutor*& executor : executors) Succeed(launch.Prepare(&launch.workspaceSize, &executor));
  CHECK_EQ(launch.Prepare(), kOutOfMemory);
  CheckMessage("1048576 executors have not been run");
  Succeed(geomopsDestroyExecutor(executors[77]));
  CHECK(NewExecutor(launch) == std::exchange(executors[77], nullptr));  // the one free key, past those that wait
  for (aclOpExecutor* executor : executors) Succeed(geomopsDestroyExecutor(executor));
}
