// Any call gets a clean status or the right answer. GEOMOPS_FUZZ_FIRST and GEOMOPS_FUZZ_CASES choose the seeds.
#include <cstdio>
#include <cstdlib>

#include "tests/c/fuzz.h"
#include "tests/c/harness.h"
#include "tests/c/reference.h"

namespace {

uint64_t FromEnvironment(const char* name, uint64_t fallback) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

// Returns whether the call was accepted.
bool CheckCall(const Call& call, bool mayBeRefused) {
  Launch launch(call);
  const int status = launch.Prepare();
  if (mayBeRefused && (status == kInvalidArgument || status == kNullArgument)) {
    CHECK(launch.executor == nullptr);
    CheckUntouched(call, launch.Finish());
    return false;
  }
  Succeed(status);
  launch.DestroyDescriptors();
  Succeed(launch.Execute());
  CheckAnswer(call, launch.Finish());
  return true;
}

}  // namespace

TEST(Fuzz) {
  constexpr std::array kCoreCounts = {"1", "2", "3", "7", "40", "48", "1"};
  constexpr int kMostFailures = 5;
  const uint64_t first = FromEnvironment("GEOMOPS_FUZZ_FIRST", 0);
  const uint64_t cases = FromEnvironment("GEOMOPS_FUZZ_CASES", 1000);
  int accepted = 0;
  int refused = 0;
  int failures = 0;
  for (uint64_t seed = first; seed < first + cases && failures < kMostFailures; ++seed) {
    const char* const cores = kCoreCounts[seed % kCoreCounts.size()];
    setenv("GEOMOPS_SIM_CORES", cores, 1);
    Call call = RandomCall(seed);
    const bool corrupted = seed % 4 == 3;
    if (corrupted) Corrupt(call, seed);
    try {
      ++(CheckCall(call, corrupted) ? accepted : refused);
    } catch (const std::exception& error) {
      ++failures;
      std::printf("seed %s, %s cores: %s\n%s\n", std::to_string(seed).c_str(), cores, error.what(),
                  Describe(call).c_str());
    }
  }
  unsetenv("GEOMOPS_SIM_CORES");
  std::printf("%d calls answered, %d refused\n", accepted, refused);
  CHECK_EQ(failures, 0);
}
