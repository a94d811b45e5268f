// Leaks, and running out of memory.
#include <unistd.h>

#include <fstream>
#include <new>
#include <optional>

#include "tests/c/checks.h"
#include "tests/c/heap.h"

namespace {

// Shows what does not come from operator new.
int64_t ResidentBytes() {
  int64_t totalPages = 0;
  int64_t residentPages = 0;
  CHECK(std::ifstream("/proc/self/statm") >> totalPages >> residentPages);
  return residentPages * getpagesize();
}

void CheckNoLeak(const Call& call, int calls) {
  CheckAnswer(call, Run(call));  // a first call may set things up for good
  const int64_t allocations = LiveAllocations();
  for (int index = 0; index < calls; ++index) {
    Run(call);
    Succeed(Launch(call).Prepare());  // an executor that is never run
  }
  CHECK_EQ(LiveAllocations(), allocations);
}

// Fails each allocation of a whole call in turn, from the descriptors to the synchronisation.
void CheckEachAllocationMayFail(const Call& call) {
  const Tensors expected = Run(call);
  const int64_t allocations = LiveAllocations();
  int statuses = 0;
  bool struck = true;
  for (int64_t successes = 0; struck; ++successes) {
    CHECK_EQ(LiveAllocations(), allocations);
    FailAllocationAfter(successes);
    std::optional<Tensors> result;
    try {
      result = Run(call);
    } catch (const StatusError& error) {
      if (error.status != kOutOfMemory) harness::Fail("failing allocation ", successes, " gave ", error.what());
      ++statuses;
    } catch (const std::bad_alloc&) {
      result.reset();  // it was one of the test's own
    }
    struck = StopFailingAllocations();
    if (!result) result = Run(call);
    for (const auto& [name, tensor] : expected) CHECK(result->at(name).storage == tensor.storage);
  }
  CHECK(statuses > 0);
}

}  // namespace

TEST_EACH_ENTRY(CallsLeakNothing) { CheckNoLeak(entry.Sample(), 100); }

TEST_EACH_ENTRY(SlowManyCallsLeakNothing) {
  constexpr int kCalls = 6000;
  CheckNoLeak(entry.Sample(), 500);
  const int64_t bytes = ResidentBytes();
  CheckNoLeak(entry.Sample(), kCalls);
  CHECK(ResidentBytes() - bytes < 16 * kCalls);  // less than malloc's smallest block for each call
}

TEST_EACH_ENTRY(AnyAllocationMayFail) { CheckEachAllocationMayFail(entry.Sample()); }

TEST_EACH_ENTRY(SlowCpuThreadsMayFailToStart) {
  if (OnSimulator()) throw harness::Skipped();
  CheckEachAllocationMayFail(entry.Large());
}

TEST(ImpossibleAllocationsAreRefused) {
  Succeed(aclrtSetDevice(0));
  for (const size_t bytes : {size_t{1} << 46, SIZE_MAX - 8, SIZE_MAX}) {
    void* memory = nullptr;
    CHECK_EQ(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST), kOutOfMemory);
    CHECK_EQ(aclrtMallocHost(&memory, bytes), kOutOfMemory);
    CHECK(memory == nullptr);
  }
}
