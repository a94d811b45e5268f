// An image's candidates, as ScoreBands takes them, in the two modes. A score that is no candidate's reads as NaN.
#pragma once

#include "op_cpu/lib/rank/score_bands.h"
#include "op_cpu/multiclass_nms/best_classes.h"
#include "op_host/multiclass_nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {

struct Candidate {
  int32_t anchor;
  int32_t label;
};

inline bool IsRefused(const MulticlassNmsProblem& problem, int64_t label) {
  constexpr int64_t kWordClasses = MulticlassNmsProblem::kWordClasses;
  return !problem.allowed.empty() && (problem.allowed[label / kWordClasses] >> label % kWordClasses & 1) == 0;
}

// Each anchor's best class. The index is the anchor.
template <class Score>
class BestCandidates : public ScoreRun<Score> {
 public:
  BestCandidates(const MulticlassNmsProblem& problem, const BestClasses<Score>& best, Score floor)
      : ScoreRun<Score>{best.Scores(), 1, problem.scores.shape[2]}, best_(best) {
    for (int64_t anchor = 0; !problem.allowed.empty() && anchor < this->count; ++anchor) {
      if (this->At(anchor) >= floor && IsRefused(problem, best.LabelOf(anchor))) best.Scores()[anchor] = kNan;
    }
  }

  [[nodiscard]] Candidate Named(int32_t index) const { return {index, best_.LabelOf(index)}; }

 private:
  const BestClasses<Score>& best_;
};

// Every class of each anchor. The index counts by anchor, and then by class.
template <class T, class Score>
class AllCandidates {
 public:
  // `row` has room for the classes, rounded up to kMaskBits.
  AllCandidates(const MulticlassNmsProblem& problem, const T* image, const BestClasses<Score>& best, Score* row)
      : problem_(problem),
        image_(image),
        best_(best.Scores()),
        row_(row),
        classes_(static_cast<int32_t>(problem.scores.shape[1])) {
    std::fill_n(row, RoundUp(int64_t{classes_}, kMaskBits), kNan);
  }

  [[nodiscard]] Candidate Named(int32_t index) const { return {index / classes_, index % classes_}; }

  [[nodiscard]] Score At(int64_t index) const {
    const auto [anchor, label] = Named(static_cast<int32_t>(index));
    if (std::isnan(best_[anchor]) || IsRefused(problem_, label)) return kNan;
    return Widen(image_[label * problem_.scores.stride[1] + anchor * problem_.scores.stride[2]]);
  }

  // Most anchors have no score that high, and are not read again.
  template <class Visit>
  void ForEachRun(float lowest, const Visit& visit) const {
    for (int64_t anchor = 0, read = 0; anchor < problem_.scores.shape[2]; ++anchor) {
      if (!(static_cast<float>(best_[anchor]) >= lowest)) continue;
      StopIfInterruptedEvery<kMaskBits>(read++);
      WidenRun(image_ + anchor * problem_.scores.stride[2], problem_.scores.stride[1], classes_, row_);
      for (int32_t label = 0; !problem_.allowed.empty() && label < classes_; ++label) {
        row_[label] = IsRefused(problem_, label) ? kNan : row_[label];
      }
      visit(ScoreRun<Score>{row_, 1, RoundUp(int64_t{classes_}, kMaskBits)}, anchor * classes_);
    }
  }

 private:
  const MulticlassNmsProblem& problem_;
  const T* image_;
  const Score* best_;
  Score* row_;
  int32_t classes_;
};

}  // namespace geomops::GEOMOPS_LEVEL
