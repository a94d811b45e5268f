// The bytes of the Unified Buffer that one operand touches.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "op_sim/instructions.h"

namespace op_sim {

constexpr uint32_t kMostUbBytes = 256 * 1024;  // of any chip
constexpr uint32_t kUbBlocks = kMostUbBytes / kBlockBytes;
constexpr uint32_t kBankGroups = 16;  // successive blocks lie in successive groups of banks

constexpr uint64_t DivideUp(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }
constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) { return DivideUp(value, unit) * unit; }

// `bytes` packed bytes, cut into rows (repeats, or a copy's rows), and each row into blocks. The last row may be short.
struct Footprint {
  uint64_t begin = 0;
  uint64_t bytes = 0;
  uint64_t rowBytes = 1;
  uint64_t rowPitch = 1;
  uint32_t blockPitch = kBlockBytes;
  uint32_t laneBytes = 0;  // if not 0, only the lanes of `mask` count
  std::array<uint64_t, 2> mask{};

  static Footprint Run(uint64_t bytes) { return {0, bytes, kRepeatBytes, kRepeatBytes}; }
  static Footprint Rows(uint64_t rows, uint64_t bytes, uint64_t pitch) { return {0, rows * bytes, bytes, pitch}; }

  uint64_t RowCount() const { return DivideUp(bytes, rowBytes); }
  bool HasLane(uint64_t lane) const { return laneBytes == 0 || ((mask[lane / 64] >> (lane % 64)) & 1) != 0; }
  bool RowsAreDense() const { return laneBytes == 0 && (blockPitch == kBlockBytes || rowBytes <= kBlockBytes); }
  bool IsDense() const { return RowsAreDense() && (rowPitch == rowBytes || bytes <= rowBytes); }

  // From the start of a row of `length` bytes to its end.
  uint64_t Extent(uint64_t length) const {
    const uint64_t last = (length - 1) / kBlockBytes;
    return std::max(last * blockPitch + length - last * kBlockBytes, std::min<uint64_t>(length, kBlockBytes));
  }

  uint64_t RowExtent() const { return Extent(rowBytes); }

  uint64_t End() const {
    if (IsDense()) return begin + bytes;
    const uint64_t last = RowCount() - 1;
    const uint64_t end = last * rowPitch + Extent(bytes - last * rowBytes);
    return begin + (last == 0 ? end : std::max(end, (last - 1) * rowPitch + RowExtent()));
  }

  Footprint Row(uint64_t row) const {
    Footprint part = *this;
    part.begin += row * rowPitch;
    part.bytes = std::min(rowBytes, bytes - row * rowBytes);
    return part;
  }

  bool operator==(const Footprint& other) const {
    return begin == other.begin && bytes == other.bytes && rowBytes == other.rowBytes && rowPitch == other.rowPitch &&
           blockPitch == other.blockPitch;
  }

  // Calls visit(address, packed offset, length) for each stretch of adjacent bytes.
  template <typename Visit>
  void ForEachSpan(Visit visit) const {
    if (bytes == 0) return;
    if (IsDense()) return visit(begin, 0, bytes);
    // A copy, which the compiler knows that `visit` leaves alone.
    const Footprint self = *this;
    for (uint64_t packed = 0, row = begin; packed < self.bytes; packed += self.rowBytes, row += self.rowPitch) {
      const uint64_t length = std::min(self.rowBytes, self.bytes - packed);
      if (self.RowsAreDense()) {
        visit(row, packed, length);
      } else if (self.laneBytes == 0) {
        uint64_t at = 0;
        uint64_t block = row;
        for (; at + kBlockBytes <= length; at += kBlockBytes, block += self.blockPitch)
          visit(block, packed + at, kBlockBytes);
        if (at < length) visit(block, packed + at, length - at);
      } else {
        for (uint64_t at = 0, lane = 0; at < length; at += self.laneBytes, ++lane) {
          if (self.HasLane(lane))
            visit(row + at / kBlockBytes * self.blockPitch + at % kBlockBytes, packed + at, self.laneBytes);
        }
      }
    }
  }

  // Calls visit(first, end) for ranges of blocks that together hold every byte, and the lanes that a mask skips.
  template <typename Visit>
  void ForEachBlockRange(Visit visit) const {
    if (bytes == 0) return;
    const auto cover = [&](uint64_t address, uint64_t, uint64_t length) {
      visit(address / kBlockBytes, DivideUp(address + length, kBlockBytes));
    };
    if (blockPitch > kBlockBytes) return Footprint{begin, bytes, rowBytes, rowPitch, blockPitch}.ForEachSpan(cover);
    const uint64_t extent = RowExtent();
    if (rowPitch <= RoundUp(extent, kBlockBytes)) return cover(begin, 0, End() - begin);
    for (uint64_t row = begin, end = End(), pitch = rowPitch; row < end; row += pitch)
      cover(row, 0, std::min(extent, end - row));
  }
};

inline bool BoundsMeet(const Footprint& a, const Footprint& b) {
  return a.bytes != 0 && b.bytes != 0 && a.begin < b.End() && b.begin < a.End();
}

// Whether some byte belongs to both.
bool Intersect(const Footprint& a, const Footprint& b);

// The vendor's general rule: in a repeat, source and destination are the same or disjoint, and no repeat reads
// what an earlier one wrote. A destination narrower than its source may start where that does.
void CheckOverlap(const Footprint& dst, const Footprint& src);
void CheckDisjoint(const Footprint& dst, const Footprint& src);

}  // namespace op_sim
