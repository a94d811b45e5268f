// CANN's array descriptors, as far as an operator reads them.
#pragma once

#include <cstdint>
#include <vector>

#include "aclnn/acl_meta.h"

template <typename T>
class aclArray {
 public:
  aclArray(const T* values, uint64_t size) : values_(values, values + size) {}

  uint64_t Size() const { return values_.size(); }
  const T* GetData() const { return values_.data(); }

 private:
  std::vector<T> values_;
};

struct aclIntArray : aclArray<int64_t> {
  using aclArray::aclArray;
};

struct aclFloatArray : aclArray<float> {
  using aclArray::aclArray;
};

struct aclTensorList {
  uint64_t Size() const { return size; }
  const aclTensor* const* GetData() const { return tensors; }

  const aclTensor* const* tensors;
  uint64_t size;
};
