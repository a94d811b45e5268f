// float64, which the cpu library takes and a device's refuses. The Python suites check its mathematics.
#include "tests/c/checks.h"

namespace {

// The same values as float64: in the same layouts, or dense.
Call Widened(Call call, bool dense) {
  for (auto& [name, tensor] : call.tensors) {
    const bool stays = tensor.IsInteger() || name == "keptScores" || name == "distances";
    Tensor wide(stays ? tensor.type : ACL_DOUBLE, tensor.shape, dense ? Dims{} : tensor.strides, tensor.offset);
    for (int64_t i = 0; i < tensor.Count() && !IsOutput(call.entry->Find(name).role); ++i) {
      tensor.IsInteger() ? wide.SetInteger(i, tensor.Integer(i)) : wide.SetFloat(i, tensor.Float(i));
    }
    tensor = wide;
  }
  return call;
}

}  // namespace

TEST_EACH_ENTRY(Float64IsForTheCpuAlone) {
  const Call call = Widened(entry.Sample(), /*dense=*/false);
  const auto isInteger = [](const auto& named) { return named.second.IsInteger(); };
  if (std::all_of(call.tensors.begin(), call.tensors.end(), isInteger)) return;
  if (OnSimulator()) return CheckRefused(call, "got float64, which only the cpu library takes");

  const Tensors wide = Run(call);
  for (const auto& [name, narrow] : Run(entry.Sample())) {
    if (!narrow.IsInteger() && !IsOutput(entry.Find(name).role)) continue;
    for (int64_t i = 0; i < narrow.Count(); ++i) {
      if (narrow.IsInteger()) {
        CHECK_EQ(wide.at(name).Integer(i), narrow.Integer(i));
      } else {
        const float value = wide.at(name).Float(i);
        const float expected = narrow.Float(i);
        CHECK(std::isnan(expected) ? std::isnan(value) : value == expected || std::abs(value - expected) < 1e-5);
      }
    }
  }
}

// Odd shapes and values too, which is for the sanitizers.
TEST_EACH_ENTRY(CpuFuzzFloat64InAnyLayout) {
  if (OnSimulator()) return;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Call random = entry.Random(seed);
    Call expected = Widened(random, /*dense=*/false);
    const Tensors actual = Run(expected);
    for (const auto& [name, dense] : Run(Widened(random, /*dense=*/true))) {
      for (int64_t i = 0; i < dense.Count() && IsOutput(entry.Find(name).role); ++i) {
        if (dense.IsInteger()) {
          CHECK_EQ(actual.at(name).Integer(i), dense.Integer(i));
        } else {
          const float value = actual.at(name).Float(i);
          CHECK(std::isnan(value) ? std::isnan(dense.Float(i)) : value == dense.Float(i));
        }
        expected[name].CopyElement(i, actual.at(name));
      }
    }
    CheckUntouched(expected, actual);
  }
}
