// Streams, settings and global memory, as a runtime sees them.
#include <sys/wait.h>

#include <future>

#include "op_sim/device.h"
#include "tests/sim/rig.h"

namespace sim_test {

TEST(WorkWaitsForSynchronizeAndAFaultDropsTheRest) {
  op_sim::Stream stream;
  int blocks = 0;
  const auto launch = [&](uint32_t count) {
    op_sim::Launch("Count", {__NPU_ARCH__, op_sim::AutoSync::kOff}, count, &stream,
                   [&blocks, count] { blocks += GetBlockNum() == count; });
  };
  launch(100);
  launch(0);
  launch(1);
  CHECK_EQ(blocks, 0);
  CheckHas(stream.Synchronize().value_or(""), "kernel Count has 0 blocks");
  CHECK_EQ(blocks, 100);
  launch(1);
  CHECK(!stream.Synchronize() && blocks == 101);
}

TEST(FailedAssertion) {
  Catches("failed assertion: !faulty", [](Rig&, bool faulty) { ASSERT(!faulty); });
}

TEST(BadSettingsAreNamed) {
  const auto check = [](const char* name, const char* value, const char* takes) {
    const ScopedSetting setting(name, value);
    CheckHas(Report({[](Rig&) {}}), std::string("bad setting: ") + name + " is '" + value + "', and takes " + takes);
  };
  for (const char* value : {"3x", "Ascend950PR", "Ascend310B1", "*"}) check("GEOMOPS_SIM_SOC", value, "a chip's name");
  for (const char* value : {"3x", "0", "-1", "1.5", " 2", "65536", "4294967297"}) {
    check("GEOMOPS_SIM_CORES", value, "a whole number from 1 to 65535");
  }
  check("GEOMOPS_SIM_DIV", "3x", "exact or perturbed");
  check("GEOMOPS_SIM_UNSTORED", "3x", "fault or warn or allow");
}

TEST(OutputThatWasNeverStored) {
  const ScopedSetting setting("GEOMOPS_SIM_UNSTORED", "");
  Catches("never stored: 32 of the 8192 bytes copied to the host, the first at byte 64 of an allocation of 8192",
          [](Rig& r, bool faulty) {
            DataCopy(r.out, r.x, faulty ? 16 : 24);
            DataCopy(r.out[24], r.x, kFloats - 24);
          });
}

TEST(TheAllocatorsSlackIsAnOption) {
  const auto read = [](const char* chip, uint32_t floats) {
    const ScopedSetting setting("GEOMOPS_SIM_SOC", chip);
    auto* count = static_cast<float*>(op_sim::Allocate(4));
    const Kernel kernel = [=](Rig& r) { r.work.SetGlobalBuffer(count), DataCopy(r.z, r.work, floats); };
    const std::string report = Report({kernel}, {1, op_sim::AutoSync::kOff, op_sim::CurrentChip().arch});
    CHECK(!op_sim::IsGlobalMemory(count, 5) && op_sim::Free(count));
    return report;
  };
  CheckHas(read("Ascend910B2", 8), "32 bytes from byte 0 of a global allocation of 4");
  const ScopedSetting setting("GEOMOPS_SIM_SLACK", "allow");
  CHECK_EQ(read("Ascend910B2", 16) + read("Ascend950PR_9579", 8), "");
  CheckHas(read("Ascend910B2", 24), "out of bounds");
  CheckHas(read("Ascend950PR_9579", 16), "out of bounds");
}

TEST(GlobalMemoryIsAlignedGarbage) {
  auto* memory = static_cast<uint8_t*>(op_sim::Allocate(100));
  CHECK(reinterpret_cast<uintptr_t>(memory) % 512 == 0 && memory[0] != 0 && memory[99] != 0);
  CHECK(op_sim::IsGlobalMemory(memory + 1, 99) && !op_sim::IsGlobalMemory(memory + 1, 100));
  CHECK(!op_sim::Free(memory + 1) && op_sim::Free(memory) && !op_sim::Free(memory));
}

TEST(ThreadsLaunchAndFaultSideBySide) {
  const auto work = [] {
    for (int round = 0; round < 20; ++round) {
      Catches("out of bounds",
              [](Rig& r, bool faulty) { DataCopy(r.out[8 * GetBlockIdx()], r.x[faulty ? kFloats : 0], 8); }, {48});
    }
  };
  std::future<void> threads[4];
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();
}

TEST(AForkedChildTakesOverARunningStream) {
  op_sim::Stream running;
  op_sim::Stream waiting;
  std::promise<void> started;
  std::promise<void> forked;
  int done = 0;
  running.Enqueue([&] { started.set_value(), forked.get_future().wait(); });
  running.Enqueue([&] { done += 1; });
  waiting.Enqueue([&] { done += 10; });
  auto thread = std::async(std::launch::async, [&] { return running.Synchronize(); });
  started.get_future().wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    running.Enqueue([&] { done += 100; });
    _exit(running.Synchronize() || waiting.Synchronize() ? 0 : done);
  }
  forked.set_value();
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  CHECK_EQ(WEXITSTATUS(status), 110);
  CHECK(!thread.get() && done == 1);
}

}  // namespace sim_test
