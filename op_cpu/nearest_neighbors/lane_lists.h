// A list of the k nearest points for each lane of a vector, in the order of the result: by squared distance, and then
// by index. A point is merged into all lists at once, and pushes the last one out.
#pragma once

#include "op_cpu/nearest_neighbors/walk.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr int64_t kLongestLaneList = 64;

template <class T>
class LaneLists;

// An entry is the bits of a squared distance, and below them an index. These are in order as integers and as doubles;
// and every instruction set has a minimum of doubles.
template <>
class LaneLists<float> {
 public:
  using Distances = xsimd::batch<float>;

  void Clear(int64_t k) {
    const auto missing = BitCast<double>(uint64_t{BitCast<uint32_t>(kInfinity)} << 32 | UINT32_MAX);
    for (int64_t rank = 0; rank < k; ++rank) {
      for (auto& half : lists_[rank]) half.fill(missing);
    }
  }

  // Lanes whose distance is NaN stay as they are: its bits come after even a missing neighbour's.
  void Insert(int64_t k, Distances squared, int32_t index) {
    const Words bits = xsimd::bitwise_cast<uint64_t>(squared);
    const Words low(static_cast<uint32_t>(index));
    const std::array point{xsimd::bitwise_cast<double>(bits << 32 | low),
                           xsimd::bitwise_cast<double>((bits & kHighWord) | low)};
    for (int64_t rank = k - 1; rank >= 0; --rank) {
      for (int half = 0; half < 2; ++half) {
        const Entries moved = rank > 0 ? xsimd::max(List(rank - 1, half), point[half]) : point[half];
        xsimd::min(List(rank, half), moved).store_aligned(lists_[rank][half].data());
      }
    }
  }

  [[nodiscard]] auto AtRank(int64_t rank) const {
    const auto words = [&](int half) { return xsimd::bitwise_cast<uint64_t>(List(rank, half)); };
    return std::pair(xsimd::bitwise_cast<float>(words(0) >> 32 | (words(1) & kHighWord)),
                     xsimd::bitwise_cast<int32_t>((words(0) & ~kHighWord) | words(1) << 32));
  }

  [[nodiscard]] Neighbor At(int64_t lane, int64_t rank) const {
    const auto bits = BitCast<uint64_t>(lists_[rank][lane % 2][lane / 2]);
    return {BitCast<float>(static_cast<uint32_t>(bits >> 32)), static_cast<int32_t>(bits)};
  }

 private:
  using Entries = xsimd::batch<double>;
  using Words = xsimd::batch<uint64_t>;
  static constexpr uint64_t kHighWord = ~uint64_t{0} << 32;

  [[nodiscard]] Entries List(int64_t rank, int half) const { return Entries::load_aligned(lists_[rank][half].data()); }

  // An entry is as wide as two lanes, so each rank has a vector for the even lanes and one for the odd.
  alignas(64) std::array<std::array<std::array<double, Entries::size>, 2>, kLongestLaneList> lists_;
};

// A double has no bits to spare, so the indices have a vector of their own.
template <>
class LaneLists<double> {
 public:
  using Distances = xsimd::batch<double>;

  void Clear(int64_t k) { std::fill_n(lists_.begin(), k, Entries{Distances(kInfinity), Distances(-1.0)}); }

  // Lanes whose distance is NaN stay as they are.
  void Insert(int64_t k, Distances squared, double index) {
    const Entries point{squared, Distances(index)};
    Entries moved = point;  // from the first rank that the point comes before, each entry moves down by one
    for (int64_t rank = 0; rank < k; ++rank) {
      const Entries old = lists_[rank];
      const auto before = (squared < old.squared) | ((squared == old.squared) & (point.index < old.index));
      lists_[rank] = {xsimd::select(before, moved.squared, old.squared), xsimd::select(before, moved.index, old.index)};
      moved = {xsimd::select(before, old.squared, point.squared), xsimd::select(before, old.index, point.index)};
    }
  }

  [[nodiscard]] auto AtRank(int64_t rank) const { return std::pair(lists_[rank].squared, lists_[rank].index); }

  [[nodiscard]] Neighbor At(int64_t lane, int64_t rank) const {
    return {static_cast<Real>(lists_[rank].squared.data[lane]), static_cast<int32_t>(lists_[rank].index.data[lane])};
  }

 private:
  struct Entries {
    Distances squared;
    Distances index;
  };

  std::array<Entries, kLongestLaneList> lists_;
};

}  // namespace geomops::GEOMOPS_LEVEL
