// Any call gets a clean status or the right answer. GEOMOPS_FUZZ_FIRST and GEOMOPS_FUZZ_CASES choose the seeds,
// and GEOMOPS_SIM_SOC the chip.
#include <cstdio>
#include <cstdlib>

#include "tests/c/checks.h"

namespace {

uint64_t FromEnvironment(const char* name, uint64_t fallback) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

void CorruptNumber(Dice& dice, Call& call) {
  const auto& parameters = call.entry->parameters;
  const Parameter& parameter = parameters[dice.Below(static_cast<int64_t>(parameters.size()))];
  if (parameter.kind == Kind::kTensor || parameter.kind == Kind::kText) return;
  call.Set(parameter.name, IsReal(parameter.kind) ? Value(dice.OddFloat()) : Value(dice.OddInteger()));
}

// Changes one thing about a call, which then may or may not be valid.
void Corrupt(Call& call, uint64_t seed) {
  Dice dice(~seed);
  Tensor& tensor = std::next(call.tensors.begin(), dice.Below(static_cast<int64_t>(call.tensors.size())))->second;
  const int64_t axis = dice.Below(static_cast<int64_t>(tensor.shape.size()));
  const auto nudge = [&](int64_t& value) { value = dice.OneIn(2) ? dice.OddInteger() : value + dice.Pick({-1, 1}); };
  switch (dice.Below(11)) {
    case 0:
      nudge(tensor.shape[axis]);
      break;
    case 1:
      nudge(tensor.strides[axis]);
      break;
    case 2:
      nudge(tensor.offset);
      break;
    case 3:
      tensor.type = dice.Pick({ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_INT32, ACL_INT64, ACL_UINT16});
      break;
    case 4:
      tensor.format = dice.Pick({ACL_FORMAT_NCL, ACL_FORMAT_NCHW, ACL_FORMAT_FRACTAL_NZ});
      break;
    case 5:
      tensor.shape.resize(dice.Below(5), 1);
      tensor.strides.resize(tensor.shape.size(), 1);
      break;
    case 6:
      tensor.storage.resize(tensor.storage.size() / 2);
      break;
    default:
      CorruptNumber(dice, call);
  }
}

// Even tame dice can make any value, through a corrupted descriptor or an overflow. The call must have been accepted.
bool IsPromised(const Call& call) {
  for (const auto& [name, tensor] : call.tensors) {
    if (tensor.IsInteger() || IsOutput(call.entry->Find(name).role) || !ChipSaturates()) continue;
    for (int64_t element = 0; element < tensor.Count(); ++element) {
      if (!(std::abs(tensor.Float(element)) <= 0x1p62F)) return false;
    }
  }
  return true;
}

bool ChipHas(const Entry& entry) {
  Launch launch(entry.Sample());
  return launch.Prepare() == ACL_SUCCESS || !geomopsLastErrorIsUnsupported();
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
  if (!IsPromised(call)) return false;
  launch.DestroyDescriptors();
  Succeed(launch.Execute());
  CheckAnswer(call, launch.Finish());
  return true;
}

}  // namespace

TEST_EACH_ENTRY(Fuzz) {
  if (!ChipHas(entry)) throw harness::Skipped();
  constexpr std::array kCoreCounts = {"1",  "2", "3", "7", "40",
                                      "48", "1", "2", "48"};  // 9: coprime with the other cycles
  constexpr int kMostFailures = 5;
  const uint64_t first = FromEnvironment("GEOMOPS_FUZZ_FIRST", 0);
  const uint64_t cases = FromEnvironment("GEOMOPS_FUZZ_CASES", 200);
  int accepted = 0;
  int refused = 0;
  int failures = 0;
  for (uint64_t seed = first; seed < first + cases && failures < kMostFailures; ++seed) {
    const char* const cores = kCoreCounts[seed % kCoreCounts.size()];
    setenv("GEOMOPS_SIM_CORES", cores, 1);
    Call call = entry.Random(seed);
    const bool corrupted = seed % 4 == 3;
    if (corrupted) Corrupt(call, seed);
    try {
      ++(CheckCall(call, corrupted) ? accepted : refused);
    } catch (const std::exception& error) {
      ++failures;
      std::printf("seed %s, %s cores: %s\n%s\n", std::to_string(seed).c_str(), cores, error.what(),
                  call.Describe().c_str());
    }
  }
  unsetenv("GEOMOPS_SIM_CORES");
  std::printf("%d calls answered, %d refused\n", accepted, refused);
  CHECK_EQ(failures, 0);
  CHECK(static_cast<uint64_t>(accepted) >= cases / 2);  // only one call in four is corrupted
}
