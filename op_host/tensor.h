// From an aclTensor to a checked View, through CANN's public getters only.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "geomops.h"
#include "op_host/error.h"
#include "op_host/view.h"

namespace geomops {

// kFloating is float32 or a half type. kReal may be float64 too, in a library that computes in it.
enum class Kind : uint8_t { kFloating, kReal, kInteger, kBool };

// Only the cpu library does. Each back end defines this beside its RunPlan.
bool ComputesInFloat64();

// The bytes from a tensor's first element to the end of its last.
struct Footprint {
  const char* name = "";
  uintptr_t begin = 0;
  uintptr_t end = 0;
};

template <size_t Rank>
struct Tensor : View<Rank>, Footprint {};

constexpr size_t kMaxRank = 8;  // as in CANN

struct Storage {
  ElementType type;
  Footprint footprint;
};

// ReadTensor and RequireWritable, with the rank as an argument.
Storage ReadDescriptor(const aclTensor* tensor, const char* name, Kind kind, size_t rank, int64_t* shapeValues,
                       int64_t* strideValues);
void RequireWritable(const Footprint& output, Axes shape, Axes stride, std::initializer_list<Footprint> others);

// Refuses a tensor of another rank or kind, a private format, negative strides, and a view that leaves its storage.
template <size_t Rank>
Tensor<Rank> ReadTensor(const aclTensor* tensor, const char* name, Kind kind) {
  static_assert(Rank >= 1 && Rank <= kMaxRank);
  std::array<int64_t, Rank> shape{};
  std::array<int64_t, Rank> stride{};
  const auto [type, footprint] = ReadDescriptor(tensor, name, kind, Rank, shape.data(), stride.data());
  return {{reinterpret_cast<void*>(footprint.begin), type, shape, stride}, footprint};
}

std::ostream& operator<<(std::ostream& out, ElementType type);

template <size_t Rank>
void RequireShape(const Tensor<Rank>& tensor, const std::array<int64_t, Rank>& shape) {
  Require(tensor.shape == shape, tensor.name, " must have shape ", shape, ", got ", tensor.shape);
}

template <size_t Rank>
void RequireSameType(const Tensor<Rank>& tensor, const Tensor<Rank>& model) {
  Require(tensor.type == model.type, tensor.name, " must have the type of ", model.name, ", ", model.type, ", got ",
          tensor.type);
}

// What is computed from coordinates has their type. For float64 ones it may be float32 too.
template <size_t Rank>
void RequireResultType(const Tensor<Rank>& result, const Tensor<Rank>& coordinates) {
  if (coordinates.type != ElementType::kFloat64 || result.type != ElementType::kFloat32) {
    RequireSameType(result, coordinates);
  }
}

// Refuses an output with two elements at one address, or whose footprint meets that of another argument.
template <size_t Rank>
void RequireWritable(const Tensor<Rank>& output, std::initializer_list<Footprint> others) {
  RequireWritable(output, {output.shape.data(), Rank}, {output.stride.data(), Rank}, others);
}

}  // namespace geomops
