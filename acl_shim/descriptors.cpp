// aclTensor and the arrays. As in CANN, a descriptor records what it is given; the operator judges it.
#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <new>

#include "aclnn/aclnn_base.h"
#include "opdev/common_types.h"

namespace {

constexpr aclnnStatus kNullArgument = 161001;
constexpr aclnnStatus kNoMemory = 561103;
constexpr uint64_t kMaxRank = 8;

struct Dims {
  uint64_t count;
  std::array<int64_t, kMaxRank> values;
};

Dims CopyDims(const int64_t* values, uint64_t count) {
  Dims dims{count, {}};
  std::copy_n(values, count, dims.values.begin());
  return dims;
}

Dims DenseStrides(const Dims& shape) {
  Dims strides{shape.count, {}};
  uint64_t step = 1;  // unsigned, as an absurd shape may wrap
  for (uint64_t axis = shape.count; axis-- > 0;) {
    strides.values[axis] = static_cast<int64_t>(step);
    step *= static_cast<uint64_t>(shape.values[axis]);
  }
  return strides;
}

template <typename Array, typename T>
Array* CreateArray(const T* values, uint64_t size) {
  if (values == nullptr && size > 0) return nullptr;
  try {
    return new Array(values, size);
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

struct aclTensor {
  Dims shape;
  Dims strides;
  Dims storageShape;
  int64_t offset;
  aclDataType type;
  aclFormat format;
  void* storage;
};

namespace {

template <typename T>
aclnnStatus Get(const aclTensor* tensor, T aclTensor::* field, T* value) {
  if (tensor == nullptr || value == nullptr) return kNullArgument;
  *value = tensor->*field;
  return OK;
}

aclnnStatus GetDims(const aclTensor* tensor, Dims aclTensor::* field, int64_t** values, uint64_t* count) {
  if (tensor == nullptr || values == nullptr || count == nullptr) return kNullArgument;
  const Dims& dims = tensor->*field;
  *count = dims.count;
  *values = new (std::nothrow) int64_t[dims.count];
  if (*values == nullptr) return kNoMemory;
  std::copy_n(dims.values.begin(), dims.count, *values);
  return OK;
}

}  // namespace

aclnnStatus aclnnInit(const char* /*configPath*/) { return OK; }
aclnnStatus aclnnFinalize() { return OK; }

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType, const int64_t* stride,
                           int64_t offset, aclFormat format, const int64_t* storageDims, uint64_t storageDimsNum,
                           void* tensorData) {
  if (viewDimsNum > (viewDims != nullptr ? kMaxRank : 0)) return nullptr;
  if (storageDimsNum > (storageDims != nullptr ? kMaxRank : 0)) return nullptr;
  const Dims shape = CopyDims(viewDims, viewDimsNum);
  const Dims strides = stride != nullptr ? CopyDims(stride, viewDimsNum) : DenseStrides(shape);
  const Dims storageShape = CopyDims(storageDims, storageDimsNum);
  return new (std::nothrow) aclTensor{shape, strides, storageShape, offset, dataType, format, tensorData};
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) { return CreateArray<aclIntArray>(value, size); }

aclFloatArray* aclCreateFloatArray(const float* value, uint64_t size) {
  return CreateArray<aclFloatArray>(value, size);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  delete tensor;
  return OK;
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  if (value == nullptr && size > 0) return nullptr;
  std::unique_ptr<const aclTensor*[]> tensors(new (std::nothrow) const aclTensor*[size]);
  if (tensors == nullptr) return nullptr;
  std::copy_n(value, size, tensors.get());
  return new (std::nothrow) aclTensorList{tensors.release(), size};  // which is not evaluated if this fails
}

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  if (array == nullptr) return OK;
  std::for_each_n(array->tensors, array->size, aclDestroyTensor);
  delete[] array->tensors;
  delete array;
  return OK;
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  delete array;
  return OK;
}

aclnnStatus aclDestroyFloatArray(const aclFloatArray* array) {
  delete array;
  return OK;
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return GetDims(tensor, &aclTensor::shape, viewDims, viewDimsNum);
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue, uint64_t* stridesNum) {
  return GetDims(tensor, &aclTensor::strides, stridesValue, stridesNum);
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims, uint64_t* storageDimsNum) {
  return GetDims(tensor, &aclTensor::storageShape, storageDims, storageDimsNum);
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return Get(tensor, &aclTensor::offset, offset);
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return Get(tensor, &aclTensor::type, dataType);
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) { return Get(tensor, &aclTensor::format, format); }

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) { return Get(tensor, &aclTensor::storage, addr); }

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  if (tensor == nullptr) return kNullArgument;
  tensor->storage = addr;
  return OK;
}
