// A tensor as a test holds it: a descriptor's fields, and the whole storage on the host.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "acl/acl.h"

using Dims = std::vector<int64_t>;

struct Tensor {
  Tensor() = default;
  // The storage ends with the last element, and starts full of a marker. Empty strides mean dense ones.
  Tensor(aclDataType elementType, Dims extents, Dims steps = {}, int64_t firstElement = 0);

  // Elements are numbered in row-major order, whatever the strides.
  int64_t Count() const;
  int64_t ElementBytes() const;
  bool IsInteger() const { return type == ACL_INT32 || type == ACL_INT64 || type == ACL_BOOL; }
  float Float(int64_t element) const;
  int64_t Integer(int64_t element) const;
  Dims Integers() const;
  void SetFloat(int64_t element, float value);
  void SetInteger(int64_t element, int64_t value);
  void CopyElement(int64_t element, const Tensor& from);
  Tensor& Fill(const std::vector<float>& values);

  aclDataType type = ACL_FLOAT;
  aclFormat format = ACL_FORMAT_ND;
  Dims shape;
  Dims strides;
  int64_t offset = 0;
  std::vector<uint8_t> storage;
  bool statesStorage = true;  // in its descriptor

  // In an expected answer: the elements from this one on may hold anything.
  int64_t unspecifiedFrom = INT64_MAX;

  // Ways to get the address wrong.
  int64_t addressShift = 0;
  std::string addressOf;  // another argument's name; any other text gives null

 private:
  size_t ByteOf(int64_t element) const;
  template <typename T>
  T Load(int64_t element) const;
  template <typename T>
  void Store(int64_t element, T value);
};

// Any shape at no cost.
inline Tensor Broadcast(aclDataType type, const Dims& shape) { return {type, shape, Dims(shape.size(), 0)}; }

std::string ToString(const Dims& dims);
