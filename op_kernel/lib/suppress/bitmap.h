// A bitmap has a bit for each pair of boxes from two groups. Row r is a 64-bit word, whose bit c says that box r of the
// one suppresses box c of the other.
#pragma once

#include "op_kernel/arch/integers.h"
#include "op_kernel/lib/suppress/tiling.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

using Bitmap = LocalTensor<uint8_t>;  // or several, one after another

constexpr uint32_t kBitmapRowBytes = sizeof(uint64_t);
constexpr uint32_t kBitmapBits = kGroupBoxes * kGroupBoxes;
constexpr uint32_t kRowsPerBlock = kBlockBytes / kBitmapRowBytes;
constexpr uint32_t kRowsPerRepeat = kRepeatBytes / kBitmapRowBytes;
static_assert(kGroupBoxes == kRepeatFloats);

GEOMOPS_DEVICE uint64_t RowOf(const Bitmap& bitmap, uint32_t row) {
  return bitmap.ReinterpretCast<uint64_t>().GetValue(row);
}

GEOMOPS_DEVICE void ClearBitmaps(const Bitmap& bitmaps, uint32_t count) {
  Duplicate(bitmaps.ReinterpretCast<uint32_t>(), 0U, static_cast<int32_t>(count * kBitmapBytes / sizeof(uint32_t)));
}

// Ors the upper half of each bitmap's first `height` rows into the lower half, until its first block holds all.
GEOMOPS_DEVICE void FoldBitmaps(const Bitmap& bitmaps, uint32_t count, uint32_t height = kGroupBoxes) {
  const LocalTensor<uint16_t> words = bitmaps.ReinterpretCast<uint16_t>();
  const Walk each = RowsApart(kBitmapBytes);
  for (uint32_t rows = height / 2; rows >= kRowsPerBlock; rows /= 2) {
    const uint32_t lanes = rows * kBitmapRowBytes / sizeof(uint16_t);
    PipeBarrier<PIPE_V>();
    Or(words, words, words[lanes], lanes, count, Strides(each, each, each));
  }
}

// The candidates that any row suppresses. Spoils the bitmap.
GEOMOPS_DEVICE uint64_t AnyRow(const Bitmap& bitmap, uint32_t height = kGroupBoxes) {
  FoldBitmaps(bitmap, 1, height);
  Sync<HardEvent::V_S>();
  uint64_t any = 0;
  for (uint32_t row = 0; row < kRowsPerBlock; ++row) any |= RowOf(bitmap, row);
  return any;
}

// Of a group against itself: the boxes that any box before them suppresses.
GEOMOPS_DEVICE uint64_t AnyEarlierRow(const Bitmap& bitmap, uint32_t rows) {
  Sync<HardEvent::V_S>();
  uint64_t any = 0;
  for (uint32_t row = 0; row < rows; ++row) any |= RowOf(bitmap, row) & ~FirstLanes(row + 1);
  return any;
}

// Each of 16 bits, four times over.
GEOMOPS_DEVICE uint64_t Quadrupled(uint16_t sixteen) {
  uint64_t bits = sixteen;
  bits = (bits | bits << 24) & 0x000000FF000000FF;
  bits = (bits | bits << 12) & 0x000F000F000F000F;
  bits = (bits | bits << 6) & 0x0303030303030303;
  bits = (bits | bits << 3) & 0x1111111111111111;
  return bits * 0xF;
}

// Ors the `rows` of each of `count` bitmaps into a half bitmap, which is one repeat. A row is four 16-bit lanes.
GEOMOPS_DEVICE void OrRows(const Bitmap& halves, const Bitmap& from, uint64_t rows, uint32_t count) {
  const LocalTensor<uint16_t> words = halves.ReinterpretCast<uint16_t>();
  for (uint32_t at = 0; at < kBitmapBytes; at += kRepeatBytes, rows >>= kRowsPerRepeat) {
    uint64_t lanes[2] = {Quadrupled(static_cast<uint16_t>(rows)), Quadrupled(static_cast<uint16_t>(rows >> 16))};
    if ((lanes[0] | lanes[1]) == 0) continue;
    PipeBarrier<PIPE_V>();
    Or(words, words, from[at].ReinterpretCast<uint16_t>(), lanes, count,
       Strides(Dense(), Dense(), RowsApart(kBitmapBytes)));
  }
}

// Finds the rows in which two bitmaps differ. They are few, and only they need the scalar pipe.
class RowComparer {
  static constexpr uint32_t kRepeats = kBitmapBytes / kRepeatBytes;

 public:
  static constexpr uint32_t kBytes = IntegerComparer<kRepeats>::kBytes + kBlockBytes;

  GEOMOPS_DEVICE explicit RowComparer(TPipe& pipe) : halves_(pipe), equal_(Allocate<uint8_t>(pipe, kBlockBytes)) {}

  // A bit for each. Waits for the vector pipe, so the scalar pipe may then read both bitmaps.
  GEOMOPS_DEVICE uint64_t UnequalRows(const Bitmap& first, const Bitmap& second) const {
    PipeBarrier<PIPE_V>();
    halves_.Equal(equal_, first.ReinterpretCast<int32_t>(), second.ReinterpretCast<int32_t>(), kRepeats);
    Sync<HardEvent::V_S>();
    const uint64_t low = ~RowOf(equal_, 0);
    const uint64_t high = ~RowOf(equal_, 1);
    return (low | high) == 0 ? 0 : EitherOfEachPair(low) | EitherOfEachPair(high) << kRowsPerRepeat;
  }

 private:
  GEOMOPS_DEVICE static uint64_t EitherOfEachPair(uint64_t bits) {
    bits = (bits | bits >> 1) & 0x5555555555555555;
    bits = (bits | bits >> 1) & 0x3333333333333333;
    bits = (bits | bits >> 2) & 0x0F0F0F0F0F0F0F0F;
    bits = (bits | bits >> 4) & 0x00FF00FF00FF00FF;
    bits = (bits | bits >> 8) & 0x0000FFFF0000FFFF;
    return (bits | bits >> 16) & 0xFFFFFFFF;
  }

  IntegerComparer<kRepeats> halves_;
  LocalTensor<uint8_t> equal_;
};

}  // namespace geomops::kernel
