// What the tiling functions of all operators share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "op_common/integers.h"
#include "op_host/view.h"
#include "op_kernel/common/layout.h"

namespace geomops {

template <size_t Rank>
Layout LayoutOf(const View<Rank>& view, size_t rowAxis, size_t columnAxis) {
  return {view.stride[rowAxis], view.stride[columnAxis], view.type};
}

// A single column.
template <size_t Rank>
Layout LayoutOf(const View<Rank>& view, size_t rowAxis) {
  return {view.stride[rowAxis], 1, view.type};
}

}  // namespace geomops
