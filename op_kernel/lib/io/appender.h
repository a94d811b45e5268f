// Appends to a list of any length on chip. A vector operand must start on a block, which the end of a list rarely does.
#pragma once

#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

class Appender {
 public:
  static constexpr uint32_t kBytes = kBlockFloats * kRepeatBytes;

  // `ramp` holds 0, 1, 2, ... for at least a repeat.
  GEOMOPS_DEVICE Appender(TPipe& pipe, const LocalTensor<int32_t>& ramp) : offsets_(pipe) {
    for (uint32_t shift = 0; shift < kBlockFloats; ++shift) {
      Adds(offsets_[shift], ramp, -static_cast<int32_t>(shift), kRepeatFloats);
    }
    PipeBarrier<PIPE_V>();
    Muls(offsets_.All(), offsets_.All(), static_cast<int32_t>(kFloatBytes), kBlockFloats * kRepeatFloats);
  }

  // Copies `count` 32-bit items, from items[first] on, to list[length] on. The rest of the list stays as it is.
  template <typename T>
  GEOMOPS_DEVICE void Append(const LocalTensor<T>& list, uint32_t length, const LocalTensor<T>& items, uint32_t first,
                             uint32_t count) const {
    for (uint32_t done = 0; done < count;) {
      const uint32_t shift = (length + done) % kBlockFloats;
      const uint32_t piece = Min(count - done, kRepeatFloats - shift);
      GatherLanes(list[length + done - shift], items, offsets_[shift], (first + done) * kFloatBytes, shift,
                  shift + piece);
      done += piece;
    }
  }

 private:
  PlaneSet<int32_t, kBlockFloats, kRepeatFloats> offsets_;  // plane s takes item 0 to lane s, item 1 to the next, ...
};

}  // namespace geomops::kernel
