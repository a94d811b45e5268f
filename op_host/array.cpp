// CANN has no C getter for an array's values. This is the one file that sees its C++ classes.
#include "op_host/array.h"

#include "opdev/common_types.h"

namespace geomops {
namespace {

template <typename T>
std::optional<T> FirstOf(const aclArray<T>* array) {
  if (array == nullptr || array->Size() == 0) return std::nullopt;
  return array->GetData()[0];
}

}  // namespace

std::vector<int64_t> ValuesOf(const aclIntArray& array) { return {array.GetData(), array.GetData() + array.Size()}; }

std::vector<const aclTensor*> TensorsOf(const aclTensorList& list) {
  return {list.GetData(), list.GetData() + list.Size()};
}

std::optional<int64_t> FirstValue(const aclIntArray* array) { return FirstOf<int64_t>(array); }
std::optional<float> FirstValue(const aclFloatArray* array) { return FirstOf<float>(array); }

}  // namespace geomops
