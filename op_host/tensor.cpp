#include "op_host/tensor.h"

#include <algorithm>
#include <memory>
#include <new>
#include <numeric>

namespace geomops {
namespace {

constexpr int64_t kMaxExtent = INT32_MAX;
constexpr int64_t kMaxSpan =
    int64_t{1} << 44;  // elements: past any memory, and far from overflow when counted in bytes

// A getter's answer, which is ours to delete.
struct Dims {
  std::unique_ptr<int64_t[]> values;
  uint64_t count = 0;
};

Dims GetDims(aclnnStatus (*getter)(const aclTensor*, int64_t**, uint64_t*), const aclTensor* tensor) {
  int64_t* values = nullptr;
  uint64_t count = 0;
  if (getter(tensor, &values, &count) != ACL_SUCCESS) throw std::bad_alloc();  // its one way to fail here
  return {std::unique_ptr<int64_t[]>(values), count};
}

template <size_t Rank>
std::array<int64_t, Rank> ToArray(const Dims& dims, const char* name) {
  Require(dims.count == Rank, name, " must have rank ", Rank, ", got rank ", dims.count);
  std::array<int64_t, Rank> values{};
  std::copy_n(dims.values.get(), Rank, values.begin());
  return values;
}

ElementType ReadType(const aclTensor* tensor, const char* name, Kind kind) {
  aclDataType type = ACL_DT_UNDEFINED;
  aclGetDataType(tensor, &type);
  if (kind == Kind::kInteger) {
    Require(type == ACL_INT32 || type == ACL_INT64, name, " must be int32 or int64, got aclDataType ", type);
    return type == ACL_INT32 ? ElementType::kInt32 : ElementType::kInt64;
  }
  if (type == ACL_FLOAT) return ElementType::kFloat32;
  Require(type == ACL_FLOAT16 || type == ACL_BF16, name, " must be float32, float16 or bfloat16, got aclDataType ",
          type);
  return type == ACL_FLOAT16 ? ElementType::kFloat16 : ElementType::kBFloat16;
}

int64_t BytesOf(ElementType type) {
  if (type == ElementType::kInt64) return 8;
  return type == ElementType::kFloat32 || type == ElementType::kInt32 ? 4 : 2;
}

// The product of two non-negative numbers, or just past kMaxSpan if it is larger.
int64_t CappedProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kMaxSpan + 1 : std::min(product, kMaxSpan + 1);
}

// A descriptor without a storage shape is taken on trust.
int64_t StorageElements(const aclTensor* tensor) {
  const Dims storage = GetDims(aclGetStorageShape, tensor);
  if (storage.count == 0) return kMaxSpan;
  int64_t elements = 1;
  for (uint64_t axis = 0; axis < storage.count; ++axis) {
    elements = CappedProduct(elements, std::max<int64_t>(storage.values[axis], 0));
  }
  return elements;
}

// Frameworks put anything in a stride that is never used. Making it the dense one lets fast paths recognise the view.
template <size_t Rank>
void NormalizeUnusedStrides(View<Rank>& view, bool empty) {
  int64_t dense = 1;
  for (size_t axis = Rank; axis-- > 0;) {
    if (empty || view.shape[axis] == 1) view.stride[axis] = dense;
    dense = CappedProduct(view.shape[axis], std::max<int64_t>(view.stride[axis], 0));
  }
}

// Elements from the first to just past the last.
template <size_t Rank>
int64_t SpanOf(const Tensor<Rank>& view) {
  int64_t span = 1;
  for (size_t axis = 0; axis < Rank; ++axis) {
    Require(view.stride[axis] >= 0, view.name, " must not have negative strides, got ", view.stride);
    span += CappedProduct(view.shape[axis] - 1, view.stride[axis]);
  }
  return span;
}

// Sets the address and the footprint of a view that has elements.
template <size_t Rank>
void Locate(const aclTensor* tensor, Tensor<Rank>& view) {
  void* storage = nullptr;
  aclGetRawTensorAddr(tensor, &storage);
  if (storage == nullptr) Fail(Status::kNullArgument, view.name, " has elements but a null data address");
  const int64_t elementBytes = BytesOf(view.type);
  Require(reinterpret_cast<uintptr_t>(storage) % elementBytes == 0, view.name, " must be aligned to its ", elementBytes,
          "-byte elements, got address ", storage);

  int64_t offset = 0;
  aclGetViewOffset(tensor, &offset);
  Require(offset >= 0, view.name, " must not have a negative offset, got ", offset);
  const int64_t span = SpanOf(view);
  Require(offset <= kMaxSpan - span, view.name, " must end within 2^44 elements, got shape ", view.shape, ", strides ",
          view.stride, " and offset ", offset);
  const int64_t elements = StorageElements(tensor);
  Require(offset + span <= elements, view.name, " must lie within its storage of ", elements, " elements, got shape ",
          view.shape, ", strides ", view.stride, " and offset ", offset);

  view.data = static_cast<std::byte*>(storage) + offset * elementBytes;
  view.begin = reinterpret_cast<uintptr_t>(view.data);
  view.end = view.begin + span * elementBytes;
}

bool OverlapsItself(const View<1>& view) { return view.shape[0] > 1 && view.stride[0] == 0; }

// The nearest two elements that coincide are stride[1] / gcd rows and stride[0] / gcd columns apart.
bool OverlapsItself(const View<2>& view) {
  const int64_t divisor = std::gcd(view.stride[0], view.stride[1]);
  return divisor == 0 || (view.stride[1] / divisor < view.shape[0] && view.stride[0] / divisor < view.shape[1]);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, ElementType type) {
  constexpr std::array kNames = {"float32", "float16", "bfloat16", "int32", "int64"};
  return out << kNames[static_cast<size_t>(type)];
}

template <size_t Rank>
Tensor<Rank> ReadTensor(const aclTensor* tensor, const char* name, Kind kind) {
  RequireNotNull(tensor, name);
  Tensor<Rank> view{};
  view.name = name;
  view.type = ReadType(tensor, name, kind);

  aclFormat format = ACL_FORMAT_UNDEFINED;
  aclGetFormat(tensor, &format);
  Require(format == ACL_FORMAT_ND || format == ACL_FORMAT_NCL, name, " must have format ND or NCL, got aclFormat ",
          format);

  view.shape = ToArray<Rank>(GetDims(aclGetViewShape, tensor), name);
  view.stride = ToArray<Rank>(GetDims(aclGetViewStrides, tensor), name);
  const auto [shortest, longest] = std::minmax_element(view.shape.begin(), view.shape.end());
  Require(*shortest >= 0 && *longest <= kMaxExtent, name, " must have extents in [0, 2^31), got shape ", view.shape);

  const bool empty = *shortest == 0;
  NormalizeUnusedStrides(view, empty);
  if (!empty) Locate(tensor, view);
  return view;
}

template <size_t Rank>
void RequireWritable(const Tensor<Rank>& output, std::initializer_list<Footprint> others) {
  if (output.begin == output.end) return;
  Require(!OverlapsItself(output), output.name, " must not overlap itself, got shape ", output.shape, " and strides ",
          output.stride);
  for (const Footprint& other : others) {
    Require(output.end <= other.begin || other.end <= output.begin, output.name,
            " must not share its address range with ", other.name);
  }
}

template Tensor<1> ReadTensor(const aclTensor*, const char*, Kind);
template Tensor<2> ReadTensor(const aclTensor*, const char*, Kind);
template Tensor<3> ReadTensor(const aclTensor*, const char*, Kind);
template void RequireWritable(const Tensor<1>&, std::initializer_list<Footprint>);
template void RequireWritable(const Tensor<2>&, std::initializer_list<Footprint>);

}  // namespace geomops
