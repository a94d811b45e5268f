#include "tests/c/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "tests/c/harness.h"

namespace {

constexpr uint8_t kMarker = 0x5a;

// The 16-bit formats by arithmetic, to share nothing with the library's bit tricks.
struct ShortFloat {
  int fractionBits;
  int minExponent;

  int Infinity() const { return 0x8000 - (1 << fractionBits); }

  float Decode(uint16_t bits) const {
    const int magnitude = bits & 0x7fff;
    const int binade = std::max((magnitude >> fractionBits) - 1, 0);
    float value =
        std::ldexp(static_cast<float>(magnitude - (binade << fractionBits)), binade + minExponent - fractionBits);
    if (magnitude >= Infinity()) value = magnitude == Infinity() ? INFINITY : NAN;
    return bits == magnitude ? value : -value;
  }

  uint16_t Encode(float value) const {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) return std::isnan(value) ? 0x7fff : sign | Infinity();
    const int exponent = std::max(std::ilogb(value), minExponent);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), fractionBits - exponent)));
    return sign | std::min(((exponent - minExponent) << fractionBits) + steps, Infinity());
  }
};

ShortFloat FormatOf(aclDataType type) { return type == ACL_FLOAT16 ? ShortFloat{10, -14} : ShortFloat{7, -126}; }

}  // namespace

Tensor::Tensor(aclDataType elementType, Dims extents, Dims steps, int64_t firstElement)
    : type(elementType), shape(std::move(extents)), strides(std::move(steps)), offset(firstElement) {
  if (strides.empty()) {
    strides.assign(shape.size(), 1);
    for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  }
  int64_t last = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  storage.assign(Count() == 0 ? 0 : (last + 1) * ElementBytes(), kMarker);
}

int64_t Tensor::Count() const {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

int64_t Tensor::ElementBytes() const {
  if (type == ACL_INT64 || type == ACL_DOUBLE) return 8;
  if (type == ACL_BOOL) return 1;
  return type == ACL_FLOAT || type == ACL_INT32 ? 4 : 2;
}

size_t Tensor::ByteOf(int64_t element) const {
  CHECK(element >= 0 && element < Count());
  int64_t position = offset;
  for (size_t axis = shape.size(); axis-- > 0;) {
    position += element % shape[axis] * strides[axis];
    element /= shape[axis];
  }
  CHECK(position >= 0 && position < static_cast<int64_t>(storage.size()) / ElementBytes());
  return position * ElementBytes();
}

template <typename T>
T Tensor::Load(int64_t element) const {
  T value;
  std::memcpy(&value, &storage[ByteOf(element)], sizeof value);
  return value;
}

template <typename T>
void Tensor::Store(int64_t element, T value) {
  std::memcpy(&storage[ByteOf(element)], &value, sizeof value);
}

float Tensor::Float(int64_t element) const {
  if (type == ACL_DOUBLE) return static_cast<float>(Load<double>(element));
  CHECK(type == ACL_FLOAT || type == ACL_FLOAT16 || type == ACL_BF16);
  return type == ACL_FLOAT ? Load<float>(element) : FormatOf(type).Decode(Load<uint16_t>(element));
}

int64_t Tensor::Integer(int64_t element) const {
  CHECK(IsInteger());
  if (type == ACL_BOOL) return Load<uint8_t>(element);
  return type == ACL_INT64 ? Load<int64_t>(element) : Load<int32_t>(element);
}

Dims Tensor::Integers() const {
  Dims values(Count());
  for (int64_t element = 0; element < Count(); ++element) values[element] = Integer(element);
  return values;
}

void Tensor::SetFloat(int64_t element, float value) {
  if (type == ACL_DOUBLE) return Store(element, double{value});
  type == ACL_FLOAT ? Store(element, value) : Store(element, FormatOf(type).Encode(value));
}

void Tensor::SetInteger(int64_t element, int64_t value) {
  if (type == ACL_BOOL) return Store(element, static_cast<uint8_t>(value));
  type == ACL_INT64 ? Store(element, value) : Store(element, static_cast<int32_t>(value));
}

void Tensor::CopyElement(int64_t element, const Tensor& from) {
  std::memcpy(&storage[ByteOf(element)], &from.storage[from.ByteOf(element)], ElementBytes());
}

Tensor& Tensor::Fill(const std::vector<float>& values) {
  CHECK_EQ(values.size(), Count());
  for (int64_t element = 0; element < Count(); ++element) {
    IsInteger() ? SetInteger(element, std::lround(values[element])) : SetFloat(element, values[element]);
  }
  return *this;
}

std::string ToString(const Dims& dims) {
  std::string text;
  for (const int64_t dim : dims) text += (text.empty() ? "" : " ") + std::to_string(dim);
  return text;
}
