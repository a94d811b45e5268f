#include "tests/c/checks.h"

#include <cmath>

#include "tests/c/heap.h"

namespace {

// Takes over from `actual` what the contract leaves open: which NaN it is, results that saturate, and the
// unspecified elements.
void Tolerate(Tensor& expected, const Tensor& actual) {
  const bool saturated = !expected.IsInteger() && ChipSaturates();
  for (int64_t element = 0; element < expected.Count(); ++element) {
    if (saturated && !std::isfinite(expected.Float(element))) expected.CopyElement(element, actual);
    const bool bothNan =
        !expected.IsInteger() && std::isnan(expected.Float(element)) && std::isnan(actual.Float(element));
    if (bothNan || element >= expected.unspecifiedFrom) expected.CopyElement(element, actual);
  }
}

[[noreturn]] void ReportDifference(const std::string& name, const Tensor& actual, const Tensor& expected) {
  const auto valueOf = [](const Tensor& tensor, int64_t element) {
    return tensor.IsInteger() ? static_cast<double>(tensor.Integer(element)) : tensor.Float(element);
  };
  for (int64_t element = 0; element < expected.Count(); ++element) {
    const double got = valueOf(actual, element);
    const double wanted = valueOf(expected, element);
    const bool same = std::isnan(wanted) ? std::isnan(got) : got == wanted && std::signbit(got) == std::signbit(wanted);
    if (!same) harness::Fail("element ", element, " of ", name, " is ", got, ", expected ", wanted);
  }
  harness::Fail("bytes between the elements of ", name, " changed");
}

}  // namespace

void CheckUntouched(const Call& call, const Tensors& actual) {
  for (const auto& [name, tensor] : call.tensors) {
    if (actual.at(name).storage != tensor.storage) ReportDifference(name, actual.at(name), tensor);
  }
}

void CheckAnswer(const Call& call, const Tensors& actual) {
  Call expected = call;
  call.entry->functions.reference(expected);
  for (auto& [name, tensor] : expected.tensors) {
    if (IsOutput(call.entry->Find(name).role)) Tolerate(tensor, actual.at(name));
  }
  CheckUntouched(expected, actual);
}

void CheckMessage(const std::string& part) {
  harness::CheckContains(geomopsLastError(), part);
  CHECK_EQ(std::string(aclGetRecentErrMsg()), geomopsLastError());
}

void CheckRefused(const Call& call, const std::string& message, int status) {
  Launch launch(call);
  launch.workspaceSize = 77;
  const int64_t allocations = LiveAllocations();
  const int actual = launch.Prepare();
  CHECK_EQ(LiveAllocations(), allocations);
  if (actual != status) harness::Fail("status ", actual, " where '", message, "' was due, for ", call.Describe());
  CheckMessage(message);
  CHECK(launch.executor == nullptr && launch.workspaceSize == 77);
  CheckUntouched(call, launch.Finish());
}
