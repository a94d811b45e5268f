// A checked tensor argument, as the back ends see it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "op_common/element_type.h"

namespace geomops {

// A strided tensor. Strides count elements and are never negative; only an input's may be zero or overlap.
template <size_t Rank>
struct View {
  void* data;  // the first element: the descriptor's offset is already applied
  ElementType type;
  std::array<int64_t, Rank> shape;
  std::array<int64_t, Rank> stride;
};

inline View<2> Transposed(const View<2>& view) {
  return {view.data, view.type, {view.shape[1], view.shape[0]}, {view.stride[1], view.stride[0]}};
}

}  // namespace geomops
