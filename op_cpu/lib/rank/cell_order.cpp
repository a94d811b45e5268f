#include "op_cpu/lib/rank/cell_order.h"

#include <algorithm>
#include <utility>

#include "op_cpu/interrupts.h"

namespace geomops {
namespace {

constexpr int kRowBits = 24;
constexpr int kKeyBits = 64 - kRowBits;
constexpr int kMostDigitBits = 11;
static_assert(kMostCellRows == 1 << kRowBits);

template <class T>
void ReadCellsOf(const View<2>& view, Cell bounds, Cell* cells) {
  const auto [rowStride, columnStride] = view.stride;
  for (int64_t row = 0; row < view.shape[0]; ++row) {
    bool inside = true;
    for (int64_t column = 0; column < kCellColumns; ++column) {
      const int64_t value = static_cast<const T*>(view.data)[row * rowStride + column * columnStride];
      inside &= static_cast<uint64_t>(value) < static_cast<uint64_t>(bounds[column]);
      cells[row][column] = static_cast<int32_t>(value);
    }
    if (!inside) cells[row] = kNoCell;
  }
}

}  // namespace

void ReadCells(const View<2>& view, Cell bounds, Cell* cells) {
  (view.type == ElementType::kInt32 ? ReadCellsOf<int32_t> : ReadCellsOf<int64_t>)(view, bounds, cells);
}

CellOrder::CellOrder(const Cell* cells, int64_t count, uint64_t* room) : items_(room), spare_(room + count) {
  Cell used{};
  int64_t kept = 0;
  for (int64_t row = 0; row < count; ++row) {
    if (cells[row][0] < 0) continue;
    room[kept++] = row;
    for (uint32_t column = 0; column < kCellColumns; ++column) used[column] |= cells[row][column];
  }
  count_ = kept;

  // From the last column on, as many at a time as fit in a key: as a rule, all.
  for (int left = kCellColumns; left > 0 && kept > 1;) {
    std::array<uint64_t, kCellColumns> weights{};
    int bits = 0;
    for (; left > 0 && bits + BitsOf(used[left - 1]) <= kKeyBits; bits += BitsOf(used[--left])) {
      weights[left - 1] = uint64_t{1} << bits << kRowBits;
    }
    for (int64_t i = 0; i < kept; ++i) {
      uint64_t item = (*this)[i];
      const Cell& cell = cells[item];
      for (uint32_t column = 0; column < kCellColumns; ++column) item += cell[column] * weights[column];
      items_[i] = item;
    }
    if (!std::is_sorted(items_, items_ + kept, [](uint64_t a, uint64_t b) { return a >> kRowBits < b >> kRowBits; })) {
      SortByKeys(bits);
    }
  }
}

void CellOrder::SortByKeys(int bits) {
  const int64_t count = count_;
  const int digitBits = CeilDiv(bits, CeilDiv(bits, kMostDigitBits));
  const uint64_t mask = (uint64_t{1} << digitBits) - 1;
  for (int shift = kRowBits; shift < kRowBits + bits; shift += digitBits) {
    StopIfInterrupted();
    const uint64_t* from = items_;
    uint64_t* to = spare_;
    std::array<uint32_t, 1U << kMostDigitBits> places{};
    for (int64_t i = 0; i < count; ++i) ++places[from[i] >> shift & mask];
    uint32_t total = 0;
    for (uint64_t digit = 0; digit <= mask; ++digit) total += std::exchange(places[digit], total);
    for (int64_t i = 0; i < count; ++i) to[places[from[i] >> shift & mask]++] = from[i];
    std::swap(items_, spare_);
  }
}

}  // namespace geomops
