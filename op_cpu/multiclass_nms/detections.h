// The detections of one image. Candidates are listed after those that were kept so far, and only then are their boxes
// read. The selector's choice moves to the front, so memory does not grow with the number of candidates.
#pragma once

#include <algorithm>

#include "op_cpu/lib/suppress/selector.h"
#include "op_cpu/lib/suppress/upright_rule.h"
#include "op_cpu/multiclass_nms/candidates.h"

namespace geomops::GEOMOPS_LEVEL {

class Detections {
 public:
  Detections(Arena& arena, const MulticlassNmsProblem& problem, int64_t image, bool mayIndex)
      : problem_(problem),
        image_(image),
        rows_(std::min(problem.candidates, problem.limit + Step(kMostListed))),
        ranked_(arena.Take<Ranked>(rows_)),
        boxes_(arena.Take<Box>(rows_)),
        named_(arena.Take<Candidate>(rows_)),
        kept_(arena.Take<int32_t>(problem.limit)),
        selector_(arena, {static_cast<Real>(problem.iouThreshold), BoxFormat::kMinMax}, Listed(), problem.limit, kept_,
                  mayIndex) {}

  // How many candidates to take next, at most. Equal scores can make a band far longer than is needed.
  [[nodiscard]] int64_t Wanted() const {
    return selector_.Full() ? 0 : std::min(Step(taken_), problem_.candidates - taken_);
  }

  template <class Candidates>
  void Take(const Candidates& candidates, const Ranked* next, int64_t count) {
    const int32_t first = selector_.KeptCount();
    for (int32_t i = 0; i < count; ++i) {
      ranked_[first + i] = {next[i].value, first + i};
      named_[first + i] = candidates.Named(next[i].index);
    }
    Select(first, count);
  }

  void Write() const {
    const View<3>& corners = problem_.keptBoxes;
    for (int64_t column = 0; column < 4; ++column) {
      const auto corner = [&](int64_t row) { return (column < 2 ? boxes_[row].low : boxes_[row].high)[column % 2]; };
      WriteColumn(static_cast<Real*>(corners.data) + column * corners.stride[2], corners, 0.0F, corner);
    }
    WriteColumn(static_cast<float*>(problem_.keptScores.data), problem_.keptScores, 0.0F,
                [&](int64_t row) { return ranked_[row].value + 0.0F; });  // -0 becomes +0
    WithIntegers(problem_.labels, [&](auto* data) {
      WriteColumn(data, problem_.labels, -1, [&](int64_t row) { return named_[row].label; });
    });
    WithIntegers(problem_.indices, [&](auto* data) {
      WriteColumn(data, problem_.indices, -1, [&](int64_t row) { return named_[row].anchor; });
    });
    WithIntegers(problem_.counts,
                 [&](auto* data) { data[image_ * problem_.counts.stride[0]] = selector_.KeptCount(); });
  }

 private:
  static constexpr int64_t kFewestListed = 256;
  static constexpr int64_t kMostListed = 1 << 15;

  [[nodiscard]] int64_t Step(int64_t taken) const {
    return std::max(2 * problem_.limit, std::clamp(taken, kFewestListed, kMostListed));
  }

  [[nodiscard]] BoxList Listed() const {
    BoxList list{{boxes_, kRealType, {rows_, 4}, {4, 1}}, std::nullopt};
    int32_t* labels = named_ != nullptr ? &named_->label : nullptr;
    if (!problem_.agnostic) list.labels = View<1>{labels, ElementType::kInt32, {rows_}, {2}};
    return list;
  }

  [[gnu::noinline]] void Select(int32_t first, int64_t count) {
    ReadBoxes(first, first + count);
    selector_.Take(ranked_ + first, count);
    taken_ += count;
    for (int32_t row = first; row < selector_.KeptCount(); ++row) {
      const int32_t from = std::exchange(kept_[row], row);
      ranked_[row] = ranked_[from];
      boxes_[row] = boxes_[from];
      named_[row] = named_[from];
    }
  }

  void ReadBoxes(int64_t begin, int64_t end) const {
    const std::array<int64_t, 4> stride = problem_.boxes.stride;
    WithFloats(problem_.boxes, [&](const auto* data) {
      for (int64_t row = begin; row < end; ++row) {
        const auto* box = data + image_ * stride[0] + named_[row].anchor * stride[1] + named_[row].label * stride[2];
        const auto value = [&](int64_t column) { return Widen(box[column * stride[3]]); };
        boxes_[row] = MakeBox(problem_.format, value(0), value(1), value(2), value(3));
      }
    });
  }

  template <class T, size_t Rank, class Value, class ValueOf>
  void WriteColumn(T* data, const View<Rank>& view, Value padding, const ValueOf& valueOf) const {
    for (int64_t row = 0, count = selector_.KeptCount(); row < view.shape[1]; ++row) {
      data[image_ * view.stride[0] + row * view.stride[1]] = row < count ? valueOf(row) : padding;
    }
  }

  const MulticlassNmsProblem& problem_;
  int64_t image_;
  int64_t rows_;
  int64_t taken_ = 0;
  Ranked* ranked_;
  Box* boxes_;
  Candidate* named_;
  int32_t* kept_;
  Selector<UprightRule> selector_;
};

}  // namespace geomops::GEOMOPS_LEVEL
