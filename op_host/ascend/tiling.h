// What the tiling functions of all operators share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "op_host/problem.h"
#include "op_kernel/layout.h"

namespace geomops {

constexpr int64_t DivideUp(int64_t value, int64_t divisor) { return value / divisor + (value % divisor != 0 ? 1 : 0); }

// The stride of an axis of one element means nothing and may be any number; 1 keeps the kernels on their fast paths.
template <size_t Rank>
int64_t StrideOf(const View<Rank>& view, size_t axis) {
  return view.shape[axis] > 1 ? view.stride[axis] : 1;
}

template <size_t Rank>
Layout LayoutOf(const View<Rank>& view, size_t rowAxis, size_t columnAxis) {
  return {StrideOf(view, rowAxis), StrideOf(view, columnAxis), view.type};
}

// A single column.
template <size_t Rank>
Layout LayoutOf(const View<Rank>& view, size_t rowAxis) {
  return {StrideOf(view, rowAxis), 1, view.type};
}

}  // namespace geomops
