// What is worked out once for each box, on the chip and on the CPU alike.
#pragma once

#include <array>

#include "op_common/elementary.h"
#include "op_common/solid_box.h"

namespace geomops::lanewise {

// column(c) gives the caller's column c. A heading that is not finite makes kReachZ a NaN, which no point is within.
template <typename V, typename Column, typename Number>
GEOMOPS_SHARED std::array<V, kSolidBoxFields> SolidBoxFields(const Column& column, Number margin) {
  const V heading = column(6);
  const Xy<V> reach = Xy<V>{column(3), column(4)} * 0.5F + margin;
  const Xy<V> axis = Direction(heading);
  return {column(0), column(1), column(2), reach.x, reach.y, column(5) * 0.5F + heading * 0.0F, axis.x, axis.y};
}

}  // namespace geomops::lanewise
