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

// Their memory lies as the strides say. Frameworks put any of these labels on a tensor of any rank.
constexpr std::array kPlainFormats = {ACL_FORMAT_ND,   ACL_FORMAT_NCL,   ACL_FORMAT_NCHW,
                                      ACL_FORMAT_NHWC, ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC};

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

void ReadAxes(const Dims& dims, const char* name, size_t rank, int64_t* values) {
  Require(dims.count == rank, name, " must have rank ", rank, ", got rank ", dims.count);
  std::copy_n(dims.values.get(), rank, values);
}

ElementType ReadType(const aclTensor* tensor, const char* name, Kind kind) {
  aclDataType type = ACL_DT_UNDEFINED;
  aclGetDataType(tensor, &type);
  if (kind == Kind::kBool) {
    Require(type == ACL_BOOL, name, " must be bool, got aclDataType ", type);
    return ElementType::kBool;
  }
  if (kind == Kind::kInteger) {
    Require(type == ACL_INT32 || type == ACL_INT64, name, " must be int32 or int64, got aclDataType ", type);
    return type == ACL_INT32 ? ElementType::kInt32 : ElementType::kInt64;
  }
  if (type == ACL_FLOAT) return ElementType::kFloat32;
  const bool mayBeFloat64 = kind == Kind::kReal && ComputesInFloat64();
  if (type == ACL_DOUBLE) {
    Require(mayBeFloat64, name, " must be float32, float16 or bfloat16, got float64",
            kind == Kind::kReal ? ", which only the cpu library takes" : "");
    return ElementType::kFloat64;
  }
  Require(type == ACL_FLOAT16 || type == ACL_BF16, name, " must be ", mayBeFloat64 ? "float64, " : "",
          "float32, float16 or bfloat16, got aclDataType ", type);
  return type == ACL_FLOAT16 ? ElementType::kFloat16 : ElementType::kBFloat16;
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
void NormalizeUnusedStrides(Axes shape, int64_t* stride, bool empty) {
  int64_t dense = 1;
  for (size_t axis = shape.rank; axis-- > 0;) {
    if (empty || shape[axis] == 1) stride[axis] = dense;
    dense = CappedProduct(shape[axis], std::max<int64_t>(stride[axis], 0));
  }
}

// Elements from the first to just past the last.
int64_t SpanOf(const char* name, Axes shape, Axes stride) {
  int64_t span = 1;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    Require(stride[axis] >= 0, name, " must not have negative strides, got ", stride);
    span += CappedProduct(shape[axis] - 1, stride[axis]);
  }
  return span;
}

// Where a view that has elements lies.
Footprint Locate(const aclTensor* tensor, const char* name, int64_t elementBytes, Axes shape, Axes stride) {
  void* storage = nullptr;
  aclGetRawTensorAddr(tensor, &storage);
  if (storage == nullptr) Fail(Status::kNullArgument, name, " has elements but a null data address");
  Require(reinterpret_cast<uintptr_t>(storage) % elementBytes == 0, name, " must be aligned to its ", elementBytes,
          "-byte elements, got address ", storage);

  int64_t offset = 0;
  aclGetViewOffset(tensor, &offset);
  Require(offset >= 0, name, " must not have a negative offset, got ", offset);
  const int64_t span = SpanOf(name, shape, stride);
  Require(offset <= kMaxSpan - span, name, " must end within 2^44 elements, got shape ", shape, ", strides ", stride,
          " and offset ", offset);
  const int64_t elements = StorageElements(tensor);
  Require(offset + span <= elements, name, " must lie within its storage of ", elements, " elements, got shape ", shape,
          ", strides ", stride, " and offset ", offset);

  const uintptr_t begin = reinterpret_cast<uintptr_t>(storage) + offset * elementBytes;
  return {name, begin, begin + span * elementBytes};
}

// Exact for two axes. Any further one, with a longer stride, must step over all that the shorter ones span.
bool OverlapsItself(Axes shape, Axes stride) {
  struct Axis {
    int64_t stride;
    int64_t extent;
  };
  std::array<Axis, kMaxRank> axes{};  // by rising stride
  size_t count = 0;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    if (shape[axis] == 1) continue;
    size_t place = count++;
    for (; place > 0 && axes[place - 1].stride > stride[axis]; --place) axes[place] = axes[place - 1];
    axes[place] = {stride[axis], shape[axis]};
  }
  if (count > 0 && axes[0].stride == 0) return true;
  if (count < 2) return false;

  // The nearest two elements that coincide are, along each axis, the other's stride / gcd steps apart.
  const int64_t divisor = std::gcd(axes[0].stride, axes[1].stride);
  if (axes[1].stride / divisor < axes[0].extent && axes[0].stride / divisor < axes[1].extent) return true;
  int64_t span = 1;
  for (size_t axis = 0; axis < count; ++axis) {
    if (axis >= 2 && axes[axis].stride < span) return true;
    span += (axes[axis].extent - 1) * axes[axis].stride;
  }
  return false;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, ElementType type) {
  constexpr std::array kNames = {"float32", "float16", "bfloat16", "int32", "int64", "bool", "float64"};
  return out << kNames[static_cast<size_t>(type)];
}

Storage ReadDescriptor(const aclTensor* tensor, const char* name, Kind kind, size_t rank, int64_t* shapeValues,
                       int64_t* strideValues) {
  RequireNotNull(tensor, name);
  const ElementType type = ReadType(tensor, name, kind);

  aclFormat format = ACL_FORMAT_UNDEFINED;
  aclGetFormat(tensor, &format);
  Require(std::count(kPlainFormats.begin(), kPlainFormats.end(), format) == 1, name,
          " must have format ND, NCL, NCHW, NHWC, NCDHW or NDHWC, got aclFormat ", format);

  ReadAxes(GetDims(aclGetViewShape, tensor), name, rank, shapeValues);
  ReadAxes(GetDims(aclGetViewStrides, tensor), name, rank, strideValues);
  const Axes shape{shapeValues, rank};
  const auto [shortest, longest] = std::minmax_element(shapeValues, shapeValues + rank);
  Require(*shortest >= 0 && *longest <= kMaxExtent, name, " must have extents in [0, 2^31), got shape ", shape);

  const bool empty = *shortest == 0;
  NormalizeUnusedStrides(shape, strideValues, empty);
  return {type, empty ? Footprint{name} : Locate(tensor, name, BytesOf(type), shape, {strideValues, rank})};
}

void RequireWritable(const Footprint& output, Axes shape, Axes stride, std::initializer_list<Footprint> others) {
  if (output.begin == output.end) return;
  Require(!OverlapsItself(shape, stride), output.name, " must not overlap itself, got shape ", shape, " and strides ",
          stride);
  for (const Footprint& other : others) {
    Require(output.end <= other.begin || other.end <= output.begin, output.name,
            " must not share its address range with ", other.name);
  }
}

}  // namespace geomops
