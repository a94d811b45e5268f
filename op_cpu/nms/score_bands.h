// Hands out the candidates of one class from the best score down, a band at a time.
// A small limit is usually reached within the first band, and the other scores are never sorted.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/elements.h"
#include "op_cpu/sort.h"
#include "op_host/nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {

// The lowest score that may be selected; NaN if none may.
inline float LowestScore(const NmsProblem& problem) {
  if (!problem.scoreThreshold) return -kInfinity;
  return *problem.scoreThreshold < kInfinity ? std::nextafterf(*problem.scoreThreshold, kInfinity) : kNan;
}

class ScoreBands {
 public:
  struct Band {
    const Ranked* candidates;
    int64_t count;
  };

  ScoreBands(Arena& arena, const NmsProblem& problem)
      : scores_(problem.scores),
        boxCount_(problem.scores.shape[2]),
        floor_(LowestScore(problem)),
        items_(arena.Take<Ranked>(boxCount_)),
        spare_(arena.Take<Ranked>(boxCount_)),
        sample_(arena.Take<float>(boxCount_ / (kSmallestBand / kSamplesPerBand) + 1)) {}

  void Start(int64_t batch, int64_t classIndex, int64_t limit) {
    offset_ = batch * scores_.stride[0] + classIndex * scores_.stride[1];
    ceiling_ = kNan;
    wanted_ = std::max(kGrowth * limit, kSmallestBand);
  }

  [[nodiscard]] bool Done() const { return std::isnan(floor_) || ceiling_ <= floor_; }

  // One comparison decides that a score reaches a band and that it is past the next, so none is handed out twice.
  // The result lasts until the next call.
  Band Next() {
    float lowest = floor_;
    int64_t count = 0;
    WithFloats(scores_, [&](const auto* data) {
      if (2 * wanted_ < boxCount_) lowest = GuessLowest(data + offset_);
      count = Collect(data + offset_, lowest);
    });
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
  template <class T>
  float GuessLowest(const T* scores) {
    int64_t count = 0;
    for (int64_t i = 0; i < boxCount_; i += (wanted_ / kSamplesPerBand) | 1) {
      const float score = Widen(scores[i * scores_.stride[2]]);
      if (score >= floor_ && !(score >= ceiling_)) sample_[count++] = score;
    }
    return count > 2 * kSamplesPerBand ? NthSmallest(sample_, count, count - kSamplesPerBand) : floor_;
  }

  template <class T>
  int64_t Collect(const T* scores, float lowest) {
    const Floats low = lowest;
    const Floats high = ceiling_;
    Ranked* end = items_;
    const auto collect = [&](const float* values, int64_t first) {
      // With a usual threshold, few runs of scores hold any candidate.
      auto anyHighEnough = Load(values) >= low;
      for (int64_t i = kLanes; i < kMaskBits; i += kLanes) anyHighEnough = anyHighEnough || Load(values + i) >= low;
      if (xsimd::none(anyHighEnough)) return;
      uint64_t passed =
          MaskOf(kMaskBits, [&](int64_t i) { return Load(values + i) >= low && !(Load(values + i) >= high); });
      while (passed != 0) {
        const int64_t i = TakeLowestBit(passed);
        *end++ = {values[i], static_cast<int32_t>(first + i)};
      }
    };
    const int64_t stride = scores_.stride[2];
    int64_t first = 0;
    if constexpr (std::is_same_v<T, float>) {
      for (; stride == 1 && first + kMaskBits <= boxCount_; first += kMaskBits) collect(scores + first, first);
    }
    for (; first < boxCount_; first += kMaskBits) {
      std::array<float, kMaskBits> values;
      for (float& value : values) value = kNan;
      WidenRun(scores + first * stride, stride, std::min(kMaskBits, boxCount_ - first), values.data());
      collect(values.data(), first);
    }
    return end - items_;
  }

  const View<3>& scores_;
  int64_t boxCount_;
  float floor_;
  float ceiling_ = kNan;  // the lowest score of the last band; no score reaches a NaN
  int64_t offset_ = 0;
  int64_t wanted_ = 0;
  Ranked* items_;
  Ranked* spare_;
  float* sample_;
};

}  // namespace geomops::GEOMOPS_LEVEL
