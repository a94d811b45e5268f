// Settles a group: going from its best box down, each one that is still alive is kept, and suppresses later ones.
#pragma once

#include "op_kernel/lib/suppress/bitmap.h"

namespace geomops::kernel {

class GroupSettler {
 public:
  static constexpr uint32_t kBytes = 2 * kBitmapBytes + RowComparer::kBytes;

  GEOMOPS_DEVICE explicit GroupSettler(TPipe& pipe)
      : notLater_(Allocate<uint8_t>(pipe, kBitmapBytes)),
        harmless_(Allocate<uint8_t>(pipe, kBitmapBytes)),
        comparer_(pipe) {}

  // Which of the `alive` boxes are kept, given the bitmap of the group against itself.
  GEOMOPS_DEVICE uint64_t Settle(const Bitmap& bitmap, uint64_t alive) {
    if (!prepared_) Prepare();
    And(harmless_.ReinterpretCast<uint16_t>(), bitmap.ReinterpretCast<uint16_t>(),
        notLater_.ReinterpretCast<uint16_t>(), kBitmapBytes / sizeof(uint16_t));
    // Only a box that would suppress a later one needs the scalar pipe.
    for (uint64_t rows = comparer_.UnequalRows(bitmap, harmless_) & alive; rows != 0; rows &= (rows - 1) & alive) {
      const uint32_t best = LowestBit(rows);
      alive &= ~RowOf(bitmap, best) | FirstLanes(best + 1);
    }
    Sync<HardEvent::S_V>();
    return alive;
  }

 private:
  // Not in the constructor, as many launches find nothing to settle.
  GEOMOPS_DEVICE void Prepare() {
    const LocalTensor<uint64_t> rows = notLater_.ReinterpretCast<uint64_t>();
    for (uint32_t row = 0; row < kGroupBoxes; ++row) rows.SetValue(row, FirstLanes(row + 1));
    Sync<HardEvent::S_V>();
    prepared_ = true;
  }

  Bitmap notLater_;
  Bitmap harmless_;
  RowComparer comparer_;
  bool prepared_ = false;
};

}  // namespace geomops::kernel
