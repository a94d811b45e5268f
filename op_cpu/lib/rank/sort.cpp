#include "op_cpu/lib/rank/sort.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <utility>

#include "op_cpu/interrupts.h"

namespace geomops {
namespace {

// An integer that rises as the value falls.
uint32_t Key(const Ranked& item) {
  const float value = item.value + 0.0F;  // -0 becomes +0
  int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits ^ (~(bits >> 31) & INT32_MAX);
}

template <int kBits>
Ranked* RadixSort(Ranked* items, Ranked* spare, int64_t count) {
  constexpr int kPasses = (32 + kBits - 1) / kBits;
  const auto digit = [](const Ranked& item, int pass) { return (Key(item) >> (pass * kBits)) % (1U << kBits); };
  std::array<std::array<uint32_t, 1U << kBits>, kPasses> places{};
  for (int64_t i = 0; i < count; ++i) {
    for (int pass = 0; pass < kPasses; ++pass) ++places[pass][digit(items[i], pass)];
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    if (places[pass][digit(items[0], pass)] == count) continue;  // all items share this digit
    StopIfInterrupted();
    uint32_t total = 0;
    for (uint32_t& place : places[pass]) total += std::exchange(place, total);
    for (int64_t i = 0; i < count; ++i) spare[places[pass][digit(items[i], pass)]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

// Calls use(first, count) for each run of two or more equal values.
template <class Use>
void ForEachTie(Ranked* items, int64_t count, const Use& use) {
  for (int64_t first = 0, end = 1; end < count; first = end++) {
    while (end < count && items[end].value == items[first].value) ++end;
    if (end - first > 1) use(items + first, end - first);
  }
}

}  // namespace

Ranked* SortFalling(Ranked* items, Ranked* spare, int64_t count) {
  constexpr int64_t kMany = 2048;  // from here, a pass saved is worth the larger tables
  if (count < 2) return items;
  return count < kMany ? RadixSort<8>(items, spare, count) : RadixSort<11>(items, spare, count);
}

void OrderTies(Ranked* items, Ranked* spare, int64_t count, const std::function<double(int32_t index)>& exactOf) {
  constexpr int64_t kMany = 32;
  const auto before = [&](const Ranked& a, const Ranked& b) {
    return std::pair(exactOf(b.index), a.index) < std::pair(exactOf(a.index), b.index);
  };
  const auto compare = [&](Ranked* tie, int64_t size) {
    if (!std::is_sorted(tie, tie + size, before)) std::sort(tie, tie + size, before);
  };
  ForEachTie(items, count, [&](Ranked* tie, int64_t size) {
    const double first = exactOf(tie->index);
    if (std::all_of(tie + 1, tie + size, [&](const Ranked& item) { return exactOf(item.index) == first; })) return;
    const float rounded = tie->value;
    if (size < kMany || std::isinf(rounded)) return compare(tie, size);
    // What the rounding took away tells nearly all of them apart.
    for (int64_t i = 0; i < size; ++i) tie[i].value = static_cast<float>(exactOf(tie[i].index) - rounded);
    Ranked* const sorted = SortFalling(tie, spare, size);
    ForEachTie(sorted, size, compare);
    for (int64_t i = 0; i < size; ++i) tie[i] = {rounded, sorted[i].index};
  });
}

double NthSmallest(double* values, int64_t count, int64_t rank) {
  std::nth_element(values, values + rank, values + count);
  return values[rank];
}

float NthSmallest(float* values, int64_t count, int64_t rank) {
  std::nth_element(values, values + rank, values + count);
  return values[rank];
}

}  // namespace geomops
