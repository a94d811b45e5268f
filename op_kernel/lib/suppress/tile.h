// NMS: tiles of bits. Row r of a tile is a 64-bit word, whose bit c says that box r suppresses candidate c.
#pragma once

#include "op_kernel/arch/integers.h"
#include "op_kernel/lib/vector.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

using NmsTile = LocalTensor<uint8_t>;  // or several, one after another

constexpr uint32_t kTileRowBytes = sizeof(uint64_t);
constexpr uint32_t kTileBits = kNmsGroupBoxes * kNmsGroupBoxes;
constexpr uint32_t kRowsPerBlock = kBlockBytes / kTileRowBytes;
constexpr uint32_t kRowsPerRepeat = kRepeatBytes / kTileRowBytes;
static_assert(kNmsGroupBoxes == kRepeatFloats);

GEOMOPS_DEVICE uint64_t RowOf(const NmsTile& tile, uint32_t row) {
  return tile.ReinterpretCast<uint64_t>().GetValue(row);
}

GEOMOPS_DEVICE void ClearTiles(const NmsTile& tiles, uint32_t count) {
  Duplicate(tiles.ReinterpretCast<uint32_t>(), 0U, static_cast<int32_t>(count * kNmsTileBytes / sizeof(uint32_t)));
}

// Ors the upper half of each tile's rows into the lower half, until its first block holds all.
GEOMOPS_DEVICE void FoldTiles(const NmsTile& tiles, uint32_t count) {
  const LocalTensor<uint16_t> words = tiles.ReinterpretCast<uint16_t>();
  const Walk each = RowsApart(kNmsTileBytes);
  for (uint32_t rows = kNmsGroupBoxes / 2; rows >= kRowsPerBlock; rows /= 2) {
    const uint32_t lanes = rows * kTileRowBytes / sizeof(uint16_t);
    PipeBarrier<PIPE_V>();
    Or(words, words, words[lanes], lanes, count, Strides(each, each, each));
  }
}

// The candidates that any row suppresses. Spoils the tile.
GEOMOPS_DEVICE uint64_t AnyRow(const NmsTile& tile) {
  FoldTiles(tile, 1);
  Sync<HardEvent::V_S>();
  uint64_t any = 0;
  for (uint32_t row = 0; row < kRowsPerBlock; ++row) any |= RowOf(tile, row);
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

// In each of `count` tiles, ors the `rows` of `from` into those of `to`. A row is four 16-bit lanes.
GEOMOPS_DEVICE void OrRows(const NmsTile& to, const NmsTile& from, uint64_t rows, uint32_t count) {
  const Walk each = RowsApart(kNmsTileBytes);
  for (uint32_t at = 0; at < kNmsTileBytes; at += kRepeatBytes, rows >>= kRowsPerRepeat) {
    uint64_t lanes[2] = {Quadrupled(static_cast<uint16_t>(rows)), Quadrupled(static_cast<uint16_t>(rows >> 16))};
    if ((lanes[0] | lanes[1]) == 0) continue;
    const LocalTensor<uint16_t> words = to[at].ReinterpretCast<uint16_t>();
    Or(words, words, from[at].ReinterpretCast<uint16_t>(), lanes, count, Strides(each, each, each));
  }
}

// Finds the few rows that need the scalar unit.
class NmsTileComparer {
  static constexpr uint32_t kRepeats = kNmsTileBytes / kRepeatBytes;

 public:
  static constexpr uint32_t kBytes = IntegerComparer<kRepeats>::kBytes + kBlockBytes;

  GEOMOPS_DEVICE explicit NmsTileComparer(TPipe& pipe) : halves_(pipe), equal_(Allocate<uint8_t>(pipe, kBlockBytes)) {}

  // A bit for each. Waits for the vector pipe, so the scalar unit may then read both tiles.
  GEOMOPS_DEVICE uint64_t UnequalRows(const NmsTile& first, const NmsTile& second) const {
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

// Greedy NMS within a group.
class NmsChooser {
 public:
  static constexpr uint32_t kBytes = 2 * kNmsTileBytes + NmsTileComparer::kBytes;

  GEOMOPS_DEVICE explicit NmsChooser(TPipe& pipe)
      : notLater_(Allocate<uint8_t>(pipe, kNmsTileBytes)),
        harmless_(Allocate<uint8_t>(pipe, kNmsTileBytes)),
        comparer_(pipe) {}

  // Which of the `alive` boxes are kept, given the tile of the group against itself.
  GEOMOPS_DEVICE uint64_t Choose(const NmsTile& tile, uint64_t alive) {
    if (!prepared_) Prepare();
    And(harmless_.ReinterpretCast<uint16_t>(), tile.ReinterpretCast<uint16_t>(), notLater_.ReinterpretCast<uint16_t>(),
        kNmsTileBytes / sizeof(uint16_t));
    // Only a box that would suppress a later one needs the scalar unit.
    for (uint64_t rows = comparer_.UnequalRows(tile, harmless_) & alive; rows != 0; rows &= (rows - 1) & alive) {
      const uint32_t best = LowestBit(rows);
      alive &= ~RowOf(tile, best) | FirstLanes(best + 1);
    }
    Sync<HardEvent::S_V>();
    return alive;
  }

 private:
  // Not in the constructor, as many launches find nothing to choose.
  GEOMOPS_DEVICE void Prepare() {
    const LocalTensor<uint64_t> rows = notLater_.ReinterpretCast<uint64_t>();
    for (uint32_t row = 0; row < kNmsGroupBoxes; ++row) rows.SetValue(row, FirstLanes(row + 1));
    Sync<HardEvent::S_V>();
    prepared_ = true;
  }

  NmsTile notLater_;
  NmsTile harmless_;
  NmsTileComparer comparer_;
  bool prepared_ = false;
};

}  // namespace geomops::kernel
