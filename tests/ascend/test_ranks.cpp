// Outputs of more axes than any entry has.
#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "op_host/tensor.h"
#include "tests/c/harness.h"

namespace geomops {
namespace {

using Dims = std::array<int64_t, 4>;

bool IsWritable(const Dims& shape, const Dims& strides) {
  float storage = 0;
  aclTensor* const descriptor =
      aclCreateTensor(shape.data(), 4, ACL_FLOAT, strides.data(), 0, ACL_FORMAT_ND, nullptr, 0, &storage);
  const Tensor<4> output = ReadTensor<4>(descriptor, "output", Kind::kFloating);
  aclDestroyTensor(descriptor);
  CHECK(output.data == &storage && output.shape == shape);
  try {
    RequireWritable(output, {});
    return true;
  } catch (const Error& error) {
    harness::CheckContains(error.what(), "output must not overlap itself");
    return false;
  }
}

bool AllAddressesDiffer(const Dims& shape, const Dims& strides) {
  std::set<int64_t> addresses;
  for (int64_t element = 0; element < shape[0] * shape[1] * shape[2] * shape[3]; ++element) {
    int64_t address = 0;
    for (int64_t axis = 0, rest = element; axis < 4; rest /= shape[axis++])
      address += rest % shape[axis] * strides[axis];
    if (!addresses.insert(address).second) return false;
  }
  return true;
}

TEST(AnySliceOfAnyTransposeIsWritable) {
  Dims order = {0, 1, 2, 3};
  const Dims shape = {2, 3, 4, 5};
  do {
    for (const int64_t gap : {0, 1, 7}) {
      Dims strides{};
      int64_t step = 1;
      for (const int64_t axis : order) strides[axis] = std::exchange(step, step * shape[axis] + gap);
      CHECK(IsWritable(shape, strides));
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(OutputsThatOverlapThemselvesAreRefusedAtAnyRank) {
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): the same cases on every run
  for (int trial = 0; trial < 5000; ++trial) {
    Dims shape{};
    Dims strides{};
    for (int64_t& extent : shape) extent = static_cast<int64_t>(1 + random() % 3);
    for (int64_t& stride : strides) stride = static_cast<int64_t>(random() % 20);
    const harness::Note view("shape ", Axes{shape.data(), 4}, ", strides ", Axes{strides.data(), 4});
    const bool writable = IsWritable(shape, strides);
    const bool exact = std::count(shape.begin(), shape.end(), 1) >= 2;
    if (writable || exact) CHECK_EQ(writable, AllAddressesDiffer(shape, strides));
  }
}

}  // namespace
}  // namespace geomops
