// Hands out the candidates of one list from the best score down, a band at a time.
// A small limit is usually reached within the first band, and the other scores are never sorted.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/sort.h"

namespace geomops::GEOMOPS_LEVEL {

// The lowest score that may be selected; NaN if none may.
inline float LowestScore(std::optional<float> threshold) {
  if (!threshold) return -kInfinity;
  return *threshold < kInfinity ? std::nextafterf(*threshold, kInfinity) : kNan;
}

// Scores at equal steps: the simplest source for ScoreBands, which needs the two methods.
template <class T>
struct ScoreRun {
  [[nodiscard]] float At(int64_t index) const { return Widen(first[index * stride]); }

  // Calls visit(run, its first index) for runs that hold all scores from `lowest` on, by rising index.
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

  ScoreBands(Arena& arena, int64_t count, float floor)
      : boxCount_(count),
        floor_(floor),
        items_(arena.Take<Ranked>(boxCount_)),
        spare_(arena.Take<Ranked>(boxCount_)),
        sample_(arena.Take<float>(boxCount_ / (kSmallestBand / kSamplesPerBand) + 1)) {}

  void Start(int64_t limit) {
    ceiling_ = kNan;
    wanted_ = std::max(kGrowth * limit, kSmallestBand);
  }

  [[nodiscard]] bool Done() const { return std::isnan(floor_) || ceiling_ <= floor_; }

  // One comparison decides that a score reaches a band and that it is past the next, so none is handed out twice.
  // The result lasts until the next call.
  template <class Scores>
  Band Next(const Scores& scores) {
    const float lowest = 2 * wanted_ < boxCount_ ? GuessLowest(scores) : floor_;
    Ranked* end = items_;
    scores.ForEachRun(lowest,
                      [&](const auto& run, int64_t firstIndex) { end = Collect(run, firstIndex, lowest, end); });
    const int64_t count = end - items_;
    ceiling_ = lowest;
    wanted_ *= kGrowth;
    return {count <= kFew ? SortFew(count) : SortFalling(items_, spare_, count), count};
  }

 private:
  static constexpr int64_t kSmallestBand = 256;
  static constexpr int64_t kFew = 16 * kLanes;
  static constexpr int64_t kGrowth = 3;
  static constexpr int64_t kSamplesPerBand = 8;

  // An item's place is the number of higher scores, and then of earlier equal ones. Quadratic, but free of branches.
  const Ranked* SortFew(int64_t count) {
    std::array<float, kFew> scores;
    std::array<int32_t, kFew> places;
    std::array<int32_t, kFew> taken;
    for (int64_t i = 0; i < RoundUp(count, kLanes); ++i) scores[i] = i < count ? items_[i].value : 0;
    for (int64_t i = 0; i < count; i += kLanes) {
      const Floats own = Load(&scores[i]);
      Ints higher = 0;
      for (int64_t j = 0; j < count; ++j)
        higher = xsimd::incr_if(higher, xsimd::batch_bool_cast<int32_t>(own < scores[j]));
      higher.store_unaligned(&places[i]);
      Ints(0).store_unaligned(&taken[i]);
    }
    for (int64_t i = 0; i < count; ++i) spare_[places[i] + taken[places[i]]++] = items_[i];
    return spare_;
  }

  // A score that about wanted_ of the remaining ones reach, judged from a sample.
  template <class Scores>
  float GuessLowest(const Scores& scores) {
    int64_t count = 0;
    for (int64_t i = 0; i < boxCount_; i += (wanted_ / kSamplesPerBand) | 1) {
      const float score = scores.At(i);
      if (score >= floor_ && !(score >= ceiling_)) sample_[count++] = score;
    }
    return count > 2 * kSamplesPerBand ? NthSmallest(sample_, count, count - kSamplesPerBand) : floor_;
  }

  template <class T>
  Ranked* Collect(const ScoreRun<T>& run, int64_t firstIndex, float lowest, Ranked* end) const {
    const Floats low = lowest;
    const Floats high = ceiling_;
    const auto collect = [&](const float* values, int64_t first) {
      // With a usual threshold, few runs of scores hold any candidate.
      auto anyHighEnough = Load(values) >= low;
      for (int64_t i = kLanes; i < kMaskBits; i += kLanes) anyHighEnough = anyHighEnough || Load(values + i) >= low;
      if (xsimd::none(anyHighEnough)) return;
      uint64_t passed =
          MaskOf(kMaskBits, [&](int64_t i) { return Load(values + i) >= low && !(Load(values + i) >= high); });
      while (passed != 0) {
        const int64_t i = TakeLowestBit(passed);
        *end++ = {values[i], static_cast<int32_t>(firstIndex + first + i)};
      }
    };
    const auto [scores, stride, count] = run;
    int64_t first = 0;
    if constexpr (std::is_same_v<T, float>) {
      for (; stride == 1 && first + kMaskBits <= count; first += kMaskBits) collect(scores + first, first);
    }
    for (; first < count; first += kMaskBits) {
      std::array<float, kMaskBits> values;
      for (float& value : values) value = kNan;
      WidenRun(scores + first * stride, stride, std::min(kMaskBits, count - first), values.data());
      collect(values.data(), first);
    }
    return end;
  }

  int64_t boxCount_;
  float floor_;
  float ceiling_ = kNan;  // the lowest score of the last band; no score reaches a NaN
  int64_t wanted_ = 0;
  Ranked* items_;
  Ranked* spare_;
  float* sample_;
};

}  // namespace geomops::GEOMOPS_LEVEL
