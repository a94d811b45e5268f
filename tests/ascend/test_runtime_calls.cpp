// What a device library for A2 asks of CANN's runtime, which a stand-in here answers.
#include <utility>

#include "op_host/ascend/chip.h"
#include "op_host/executor.h"
#include "tests/c/harness.h"

namespace geomops {
namespace {

struct Runtime {
  int32_t device = 0;  // negative for none
  const char* chip = "Ascend910B2";
  uint32_t cores = 48;
  aclError lastError = ACL_SUCCESS;
  int launches = 0;
} runtime;

// Both phases of an entry whose launch leaves this error with the thread.
aclnnStatus Call(const char* entry, aclError launchError = ACL_SUCCESS) {
  const auto launch = [launchError](std::byte* /*workspace*/, aclrtStream /*stream*/) {
    ++runtime.launches;
    if (launchError != ACL_SUCCESS) runtime.lastError = launchError;
  };
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_EQ(Prepare(entry, &size, &executor, [&] { return Plan{0, launch}; }), ACL_SUCCESS);
  return Execute(entry, nullptr, 0, executor, nullptr);
}

void CheckFails(aclnnStatus status, const char* message) {
  CHECK_EQ(status, 361001);
  harness::CheckContains(geomopsLastError(), message);
}

Chip ToyChip() { return ChipFor("the toy", {Family::kA2, Family::k950}, {}); }

aclnnStatus PrepareOnChip() {
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  const aclnnStatus status = Prepare("aclnnToy", &size, &executor, [] { return Plan{ToyChip().vectorCores, {}}; });
  geomopsDestroyExecutor(executor);
  return status;
}

// One test, because the library remembers all this for the life of the process.
TEST(EveryLaunchIsCheckedAndAFailedFirstOneIsRemembered) {
  const char* const first = "aclnnFirst";
  runtime = {};
  runtime.device = -1;
  CheckFails(Call(first), "this thread has no device");
  runtime.device = 0;
  for (int round = 0; round < 3; ++round) {
    runtime.lastError = ACL_ERROR_INVALID_PARAM;  // someone else's
    CHECK_EQ(Call(first), ACL_SUCCESS);
    CheckFails(Call(first, ACL_ERROR_RT_PARAM_INVALID), "a kernel launch failed with acl error 107000");
  }

  const char* const second = "aclnnSecond";
  CheckFails(Call(second, ACL_ERROR_RT_INTERNAL_ERROR), "first launch failed with acl error 507000");
  for (const char* entry : {second, first, "aclnnThird"}) CheckFails(Call(entry), "acl error 507000");
  CHECK_EQ(runtime.launches, 7);
}

TEST(EachPlanAsksHowManyCoresItMayUse) {
  runtime = {};
  for (const uint32_t cores : {48, 8, 48}) {
    runtime.cores = cores;
    CHECK_EQ(ToyChip().vectorCores, cores);
  }
}

TEST(ASpentOrAnotherEntrysExecutorIsRefusedInADeviceBuild) {
  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  CHECK_EQ(Prepare("aclnnToyGetWorkspaceSize", &size, &executor, [] { return Plan{}; }), ACL_SUCCESS);
  CHECK_EQ(Execute("aclnnTo", nullptr, 0, executor, nullptr), 161002);
  harness::CheckContains(geomopsLastError(), "got one from aclnnToyGetWorkspaceSize");
  CHECK_EQ(Execute("aclnnToy", nullptr, 0, executor, nullptr), 161002);
  CHECK_EQ(geomopsDestroyExecutor(executor), 161002);
  harness::CheckContains(geomopsLastError(), "executor is spent");
}

// tests/ascend/test_ascend.py also looks for these messages on standard error.
TEST(NoCoresAndAnUnknownChipHaveMessagesOfTheirOwn) {
  runtime = {2, "Ascend910B2", 0};
  CheckFails(PrepareOnChip(), "the runtime reports no cores on the chip Ascend910B2");
  runtime = {2, "Ascend1", 0};
  CheckFails(PrepareOnChip(), "the chip Ascend1 is not supported");
  runtime = {2, "Ascend950PR_9579"};
  CheckFails(PrepareOnChip(), "built with GEOMOPS_NPU_FAMILY=A2, but the chip Ascend950PR_9579 is of the 950 family");
  runtime = {2};
  CHECK_EQ(PrepareOnChip(), ACL_SUCCESS);  // a failure is not kept
}

}  // namespace
}  // namespace geomops

using geomops::runtime;

const char* aclGetRecentErrMsg() { return nullptr; }
const char* aclrtGetSocName() { return runtime.chip; }

aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) { return std::exchange(runtime.lastError, ACL_SUCCESS); }

aclError aclrtGetDevice(int32_t* deviceId) {
  *deviceId = runtime.device;
  return runtime.device < 0 ? ACL_ERROR_RT_CONTEXT_NULL : ACL_SUCCESS;
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  *value = type == ACL_RT_DEV_RES_VECTOR_CORE ? runtime.cores : runtime.cores / 2;
  return ACL_SUCCESS;
}

aclError aclrtGetStreamResLimit(aclrtStream /*stream*/, aclrtDevResLimitType type, uint32_t* value) {
  return aclrtGetResInCurrentThread(type, value);
}

aclError aclrtStreamGetId(aclrtStream /*stream*/, int32_t* /*streamId*/) { return ACL_SUCCESS; }
