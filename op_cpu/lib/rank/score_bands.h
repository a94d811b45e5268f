// Hands out the candidates of one list from the best score down, a band at a time.
// A small limit is usually reached within the first band, and the other scores are never sorted.
//
// Bands are cut and sorted by keys, which are the scores as floats. Rounding keeps order, so for float64 scores only
// those with equal keys remain to be put in order.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "op_cpu/interrupts.h"
#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/sort.h"

namespace geomops::GEOMOPS_LEVEL {

// The lowest score that may be selected; NaN if none may. Unless scores are float64, the threshold counts as a float.
inline double LowestScore(std::optional<double> threshold, ElementType scores) {
  if (!threshold) return -kInfinity;
  if (scores == ElementType::kFloat64) return *threshold < kInfinity ? nextafter(*threshold, kInfinity) : kNan;
  const auto rounded = static_cast<float>(*threshold);
  return rounded < kInfinity ? nextafterf(rounded, kInfinity) : kNan;
}

// Scores at equal steps: the simplest source for ScoreBands, which needs the two methods.
template <class T>
struct ScoreRun {
  [[nodiscard]] auto At(int64_t index) const { return Widen(first[index * stride]); }

  // Calls visit(run, its first index) for runs that hold all scores whose keys reach `lowest`, by rising index.
  template <class Visit>
  void ForEachRun(float /*lowest*/, const Visit& visit) const {
    visit(*this, 0);
  }

  const T* first;
  int64_t stride;
  int64_t count;
};

class ScoreBands {
 public:
  struct Band {
    const Ranked* candidates;
    int64_t count;
  };

  // Of `count` scores, those from `floor` on are candidates. A band that is longer than `room` goes to the heap.
  ScoreBands(Arena& arena, int64_t count, int64_t room, double floor)
      : scoreCount_(count),
        floor_(floor),
        floorKey_(static_cast<float>(floor)),
        room_(room + kMaskBits),
        items_(arena.Take<Ranked>(2 * room_)),
        sample_(arena.Take<float>(count / (kSmallestBand / kSamplesPerBand) + 1)) {}

  void Start(int64_t limit) {
    ceiling_ = kNan;
    wanted_ = std::max(kGrowth * limit, kSmallestBand);
  }

  [[nodiscard]] bool Done() const { return std::isnan(floor_) || ceiling_ <= floorKey_; }

  // One comparison decides that a score reaches a band and that it is past the next, so none is handed out twice.
  // The result lasts until the next call.
  template <class Scores>
  Band Next(const Scores& scores) {
    const float lowest = 2 * wanted_ < scoreCount_ ? GuessLowest(scores) : floorKey_;
    Ranked* end = items_;
    anyRounded_ = false;
    scores.ForEachRun(lowest,
                      [&](const auto& run, int64_t firstIndex) { end = Collect(run, firstIndex, lowest, end); });
    const int64_t count = end - items_;
    ceiling_ = lowest;
    wanted_ *= kGrowth;
    Ranked* const sorted = count <= kFew ? SortFew(count) : SortFalling(items_, Spare(), count);
    if (kIsDouble<decltype(scores.At(0))> && anyRounded_) {
      OrderTies(sorted, sorted == items_ ? Spare() : items_, count, [&](int32_t index) { return scores.At(index); });
    }
    return {sorted, count};
  }

 private:
  using Keys = xsimd::batch<float>;
  using Places = xsimd::batch<int32_t>;

  static constexpr int64_t kKeyLanes = Keys::size;
  static constexpr int64_t kSmallestBand = 256;
  static constexpr int64_t kFew = 16 * kKeyLanes;
  static constexpr int64_t kGrowth = 3;
  static constexpr int64_t kSamplesPerBand = 8;

  static float KeyOf(float score, double /*floor*/) { return score; }
  static float KeyOf(double score, double floor) { return static_cast<float>(score >= floor ? score : kNan); }

  [[nodiscard]] Ranked* Spare() const { return items_ + room_; }

  // An item's place is the number of higher keys, and then of earlier equal ones. Quadratic, but free of branches.
  [[gnu::noinline]] Ranked* SortFew(int64_t count) {
    std::array<float, kFew> keys;
    std::array<int32_t, kFew> places;
    std::array<int32_t, kFew> taken;
    for (int64_t i = 0; i < RoundUp(count, kKeyLanes); ++i) keys[i] = i < count ? items_[i].value : 0;
    for (int64_t i = 0; i < count; i += kKeyLanes) {
      const Keys own = Load(&keys[i]);
      Places higher = 0;
      for (int64_t j = 0; j < count; ++j)
        higher = xsimd::incr_if(higher, xsimd::batch_bool_cast<int32_t>(own < keys[j]));
      higher.store_unaligned(&places[i]);
      Places(0).store_unaligned(&taken[i]);
    }
    Ranked* const sorted = Spare();
    for (int64_t i = 0; i < count; ++i) sorted[places[i] + taken[places[i]]++] = items_[i];
    return sorted;
  }

  // A key that about wanted_ of the remaining ones reach, judged from a sample.
  template <class Scores>
  float GuessLowest(const Scores& scores) {
    int64_t count = 0;
    for (int64_t i = 0; i < scoreCount_; i += (wanted_ / kSamplesPerBand) | 1) {
      const float key = KeyOf(scores.At(i), floor_);
      if (key >= floorKey_ && !(key >= ceiling_)) sample_[count++] = key;
    }
    return count > 2 * kSamplesPerBand ? NthSmallest(sample_, count, count - kSamplesPerBand) : floorKey_;
  }

  template <class T>
  Ranked* Collect(const ScoreRun<T>& run, int64_t firstIndex, float lowest, Ranked* end) {
    const Keys low = lowest;
    const Keys high = ceiling_;
    const auto collect = [&](const float* keys, int64_t first) {
      // With a usual threshold, few runs of scores hold any candidate.
      auto anyHighEnough = Load(keys) >= low;
      for (int64_t i = kKeyLanes; i < kMaskBits; i += kKeyLanes) anyHighEnough = anyHighEnough || Load(keys + i) >= low;
      if (xsimd::none(anyHighEnough)) return;
      if (Spare() - end < kMaskBits) end = Grow(end - items_);
      uint64_t passed =
          MaskOf(kMaskBits, [&](int64_t i) { return Load(keys + i) >= low && !(Load(keys + i) >= high); });
      bool rounded = false;
      while (passed != 0) {
        const int64_t i = TakeLowestBit(passed);
        if constexpr (kIsDouble<T>) rounded |= run.At(first + i) != keys[i];
        *end++ = {keys[i], static_cast<int32_t>(firstIndex + first + i)};
      }
      if (rounded) anyRounded_ = true;
    };
    const auto [scores, stride, count] = run;
    const double floor = floor_;
    std::array<float, kMaskBits> keys;
    int64_t first = 0;
    if constexpr (std::is_floating_point_v<T>) {
      for (; stride == 1 && first + kMaskBits <= count; first += kMaskBits) {
        if constexpr (kIsDouble<T>) {
          for (int64_t i = 0; i < kMaskBits; ++i) keys[i] = KeyOf(scores[first + i], floor);
          collect(keys.data(), first);
        } else {
          collect(scores + first, first);
        }
      }
    }
    for (; first < count; first += kMaskBits) {
      for (float& key : keys) key = kNan;
      const T* from = scores + first * stride;
      for (int64_t i = 0, size = std::min(kMaskBits, count - first); i < size; ++i) {
        keys[i] = KeyOf(Widen(from[i * stride]), floor);
      }
      collect(keys.data(), first);
    }
    return end;
  }

  // Keeps the first `count` items, and returns their end.
  [[gnu::noinline]] Ranked* Grow(int64_t count) {
    std::unique_ptr<Ranked[]> larger(new Ranked[4 * room_]);
    std::memcpy(larger.get(), items_, count * sizeof(Ranked));
    heap_ = std::move(larger);
    items_ = heap_.get();
    room_ *= 2;
    return items_ + count;
  }

  int64_t scoreCount_;
  double floor_;
  float floorKey_;
  float ceiling_ = kNan;     // the lowest key of the last band; no key reaches a NaN
  bool anyRounded_ = false;  // of this band's keys
  int64_t wanted_ = 0;
  int64_t room_;
  Ranked* items_;  // and as many spare ones after them
  float* sample_;
  std::unique_ptr<Ranked[]> heap_;
};

}  // namespace geomops::GEOMOPS_LEVEL
