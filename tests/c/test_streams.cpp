// When work runs, and on which thread.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "tests/c/checks.h"

TEST_EACH_ENTRY(ResultsAppearOnSynchronising) {
  const Call call = entry.Sample();
  Launch launch(call);
  Succeed(launch.Prepare());
  CheckUntouched(call, launch.Finish());
  Succeed(launch.Execute());
  Succeed(aclrtSynchronizeStream(nullptr));  // not its stream
  OnSimulator() ? CheckUntouched(call, launch.Download()) : CheckAnswer(call, launch.Download());
  Succeed(aclrtSynchronizeDevice());
  CheckAnswer(call, launch.Download());
}

TEST_EACH_ENTRY(InputsAreReadInStreamOrder) {
  const Call call = entry.Sample();
  Call blank = call;
  for (auto& [name, tensor] : blank.tensors) tensor.storage.assign(tensor.storage.size(), 0);
  Launch launch(blank);
  Succeed(launch.Prepare());
  for (const auto& [name, tensor] : call.tensors) {
    const size_t bytes = tensor.storage.size();
    Succeed(aclrtMemcpyAsync(launch.AddressOf(name), bytes, tensor.storage.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE,
                             launch.stream));
  }
  Succeed(launch.Execute());
  CheckAnswer(call, launch.Finish());
}

TEST_EACH_ENTRY(SecondPhaseRunsOnAnotherThreadWithoutDescriptors) {
  const Call call = entry.Sample();
  Launch launch(call);
  Succeed(launch.Prepare());
  launch.DestroyDescriptors();
  std::async(std::launch::async, [&] {
    Succeed(aclrtSetDevice(0));
    Succeed(launch.Execute());
  }).get();
  CheckAnswer(call, launch.Finish());
}

TEST_EACH_ENTRY(AnEarlierRuntimeErrorIsNotALaunchError) {
  const Call call = entry.Sample();
  CHECK(aclrtFree(nullptr) != ACL_SUCCESS);
  CheckAnswer(call, Run(call));
}

TEST_EACH_ENTRY(SimRefusesEveryLaunchThatCannotRun) {
  if (!OnSimulator()) throw harness::Skipped();
  const Call call = entry.Sample();
  for (int round = 0; round < 2; ++round) {  // before the entry's first launch, and after it
    Launch launch(call);
    Succeed(launch.Prepare());
    const DeviceMemory workspace = AllocateOnDevice(launch.workspaceSize);
    std::async(std::launch::async, [&] {
      CHECK_EQ(launch.Execute(workspace.get(), launch.workspaceSize), kRuntimeError);
      CheckMessage("this thread has no device");
    }).get();

    Succeed(launch.Prepare());
    Succeed(aclrtDestroyStream(launch.stream));
    CHECK_EQ(launch.Execute(), kRuntimeError);
    CheckMessage("stream is not a live stream");
    launch.stream = nullptr;
    CheckUntouched(call, launch.Finish());
    CheckAnswer(call, Run(call));
  }
}

TEST_EACH_ENTRY(SimPlansForTheCoresOfTheStreamThatItsThreadUses) {
  if (!OnSimulator()) throw harness::Skipped();
  const Call call = entry.Sample();
  Launch launch(call);
  Succeed(aclrtUseStreamResInCurrentThread(launch.stream));
  Succeed(aclrtSetStreamResLimit(launch.stream, ACL_RT_DEV_RES_VECTOR_CORE, 0));
  const int withNone = launch.Prepare();
  Succeed(aclrtSetStreamResLimit(launch.stream, ACL_RT_DEV_RES_VECTOR_CORE, 1));
  const int withOne = launch.Prepare();
  Succeed(aclrtUnuseStreamResInCurrentThread(launch.stream));

  CHECK_EQ(withNone, kRuntimeError);
  CheckMessage("limited to 0");
  Succeed(withOne);
  Succeed(launch.Execute());
  CheckAnswer(call, launch.Finish());
}

TEST_EACH_ENTRY(AUsedWorkspaceServesAgain) {
  constexpr size_t kBytes = 1 << 24;
  Succeed(aclrtSetDevice(0));
  const DeviceMemory memory = AllocateOnDevice(kBytes);
  Succeed(aclrtMemset(memory.get(), kBytes, 0xff, kBytes));
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const Call call = entry.Random(seed);
    Launch launch(call);
    Succeed(launch.Prepare());
    const size_t shift = OnSimulator() ? 32 * seed : seed;  // the least alignment that each takes
    Succeed(launch.Execute(static_cast<char*>(memory.get()) + shift, kBytes - shift));
    CheckAnswer(call, launch.Finish());
  }
}

TEST_EACH_ENTRY(ConcurrentCallsOnSeveralStreams) {
  constexpr uint64_t kThreads = 4;
  const auto work = [&entry](uint64_t firstSeed) {
    for (uint64_t seed = firstSeed; seed < 24; seed += kThreads) {
      const Call call = entry.Random(seed);
      Launch launch(call);
      Succeed(launch.Prepare());
      Succeed(launch.Execute());
      if (seed % 3 == 0) Succeed(aclrtSynchronizeDevice());  // runs the others' streams too
      CheckAnswer(call, launch.Finish());
    }
  };
  std::array<std::future<void>, kThreads> threads;
  for (uint64_t thread = 0; thread < kThreads; ++thread) threads[thread] = std::async(std::launch::async, work, thread);
  for (auto& thread : threads) thread.get();
}

// The answer to compare with comes from the default float mode, so this also shows the mode of those threads.
TEST_EACH_ENTRY(CpuCallsWithThreadsOfTheirOwnRunSideBySide) {
  if (OnSimulator()) throw harness::Skipped();
  const Call call = entry.Large();
  Call answered = call;
  answered.floatMode = {"the default mode", FE_TONEAREST, 0};
  answered.tensors = Run(answered);
  auto other = std::async(std::launch::async, Run, call);
  CheckUntouched(answered, Run(call));
  CheckUntouched(answered, other.get());
}

namespace {

bool UsesMemoryAndStreams() {
  void* memory = nullptr;
  void* pinned = nullptr;
  aclrtStream stream = nullptr;
  return !(aclrtSetDevice(0) || aclrtMalloc(&memory, 64, ACL_MEM_MALLOC_HUGE_FIRST) || aclrtMallocHost(&pinned, 64) ||
           aclrtCreateStream(&stream) || aclrtMemsetAsync(memory, 64, 0, 64, stream) ||
           aclrtSynchronizeStream(nullptr) || aclrtDestroyStream(stream) || aclrtFreeHost(pinned) || aclrtFree(memory));
}

}  // namespace

TEST(SlowAChildForkedBesideBusyThreadsHasARuntime) {
  std::atomic<bool> done{false};
  const auto churn = [&] {
    while (!done && UsesMemoryAndStreams()) continue;
    return done.load();
  };
  std::array threads{std::async(std::launch::async, churn), std::async(std::launch::async, churn)};
  int status = 0;
  for (int child = 0; child < 100 && status == 0; ++child) {
    const pid_t pid = fork();
    if (pid == 0) {
      alarm(20);
      _exit(UsesMemoryAndStreams() ? 0 : 1);
    }
    if (waitpid(pid, &status, 0) != pid) status = -1;
  }
  done = true;
  CHECK_EQ(status, 0);
  for (auto& thread : threads) CHECK(thread.get());
}
