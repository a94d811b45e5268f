// The one pass over all scores of an image: each anchor's best score, and the lowest class that has it.
#pragma once

#include <algorithm>

#include "op_cpu/lib/io/elements.h"
#include "op_cpu/threads.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr double kNanosecondsPerScanned = 0.3;  // at the speed of memory

// Score is float, or double for float64 scores.
template <class Score>
class BestClasses {
  using Label = IndexBeside<Score>;
  using Vector = xsimd::batch<Score>;
  using Labels = xsimd::batch<Label>;
  static constexpr int64_t kScoreLanes = Vector::size;

 public:
  // Of an anchor whose best score is below `floor`, the class is not needed.
  BestClasses(Arena& arena, const View<3>& scores, Score floor)
      : classes_(scores.shape[1]),
        anchors_(scores.shape[2]),
        classStride_(scores.stride[1]),
        anchorStride_(scores.stride[2]),
        floor_(floor),
        scores_(arena.Take<Score>(anchors_ + kScoreLanes)),
        labels_(arena.Take<Label>(anchors_ + kScoreLanes)) {}

  // A NaN is the best score.
  template <class T>
  void Find(const T* image, int mostThreads) {
    const bool alongClasses = classStride_ < anchorStride_ && classes_ >= kFewestAlong;
    const double nanoseconds = static_cast<double>(classes_ * anchors_) * kNanosecondsPerScanned;
    const int threads = ThreadsFor(nanoseconds, mostThreads);
    // The anchors that do not fill a vector make a piece of their own, so that only they have to be copied.
    const int64_t whole = anchors_ / kScoreLanes * kScoreLanes;
    const bool copied = !std::is_same_v<T, Score> || anchorStride_ != 1;
    const int64_t piece = std::min(RoundUp(whole / threads + 1, kScoreLanes), copied ? kPiece : 2 * kPiece);
    const int64_t pieces = CeilDiv(whole, piece);
    ParallelFor(threads, pieces + 1, [&](int64_t task, int /*thread*/) {
      const int64_t first = std::min(task * piece, whole);
      const int64_t count = task < pieces ? std::min(piece, whole - first) : anchors_ - whole;
      if (count > 0) alongClasses ? AlongClasses(image, first, count) : AlongAnchors(image, first, count);
    });
  }

  [[nodiscard]] Score* Scores() const { return scores_; }
  [[nodiscard]] int32_t LabelOf(int64_t anchor) const { return static_cast<int32_t>(labels_[anchor]); }

 private:
  static constexpr int64_t kPiece = 4096 / sizeof(Score);  // the buffers are on the stack
  static constexpr int64_t kFewestAlong = 16;
  static constexpr int64_t kRowsAtOnce = 4;  // each is a stream for the processor to prefetch
  using Buffer = std::array<Score, kPiece>;

  // The run as whole vectors: where it lies, if it can be.
  template <class T>
  static const Score* AsVectors(const T* from, int64_t stride, int64_t count, Buffer& buffer) {
    if constexpr (std::is_same_v<T, Score>) {
      if (stride == 1 && count % kScoreLanes == 0) return from;
    }
    Vector(-kInfinity).store_unaligned(&buffer[(count - 1) / kScoreLanes * kScoreLanes]);
    WidenRun(from, stride, count, buffer.data());
    return buffer.data();
  }

  template <class T>
  void AlongAnchors(const T* image, int64_t first, int64_t count) const {
    Score* const scores = scores_ + first;
    Label* const labels = labels_ + first;
    std::fill_n(scores, RoundUp(count, kScoreLanes), -kInfinity);
    std::fill_n(labels, RoundUp(count, kScoreLanes), 0);
    std::array<Buffer, kRowsAtOnce> buffers;
    std::array<const Score*, kRowsAtOnce> rows;
    for (int64_t label = 0; label < classes_; label += kRowsAtOnce) {
      for (int64_t row = 0; row < kRowsAtOnce; ++row) {  // one that comes twice wins nothing the second time
        const T* from = image + first * anchorStride_ + std::min(label + row, classes_ - 1) * classStride_;
        rows[row] = label + row < classes_ ? AsVectors(from, anchorStride_, count, buffers[row]) : rows[0];
      }
      for (int64_t i = 0; i < count; i += kScoreLanes) {
        Vector best = Load(scores + i);
        Labels winner = Labels::load_unaligned(labels + i);
        for (int64_t row = 0; row < kRowsAtOnce; ++row) {
          const Vector score = Load(rows[row] + i);
          const auto higher = score > best;
          best = xsimd::select(higher || xsimd::isnan(score), score, best);
          winner =
              xsimd::select(xsimd::batch_bool_cast<Label>(higher), Labels(static_cast<Label>(label + row)), winner);
        }
        best.store_unaligned(scores + i);
        winner.store_unaligned(labels + i);
      }
    }
  }

  template <class T>
  void AlongClasses(const T* image, int64_t first, int64_t count) const {
    Buffer buffer;
    for (int64_t anchor = first; anchor < first + count; ++anchor) {
      Score best = -kInfinity;
      for (int64_t label = 0; label < classes_; label += kPiece) {
        const int64_t size = std::min(kPiece, classes_ - label);
        const Score* row = AsVectors(image + anchor * anchorStride_ + label * classStride_, classStride_, size, buffer);
        const Score highest = Highest(row, size);
        if (highest > best && highest >= floor_) labels_[anchor] = static_cast<Label>(label + PlaceOf(row, highest));
        if (highest > best || std::isnan(highest)) best = highest;
      }
      scores_[anchor] = best;
    }
  }

  static Score Highest(const Score* row, int64_t size) {
    Vector highest = Load(row);
    auto odd = xsimd::isnan(highest);
    for (int64_t i = kScoreLanes; i < size; i += kScoreLanes) {
      highest = xsimd::max(highest, Load(row + i));
      odd = odd || xsimd::isnan(Load(row + i));
    }
    return xsimd::any(odd) ? kNan : xsimd::reduce_max(highest);
  }

  static int64_t PlaceOf(const Score* row, Score value) {
    for (int64_t i = 0;; i += kScoreLanes) {
      if (uint64_t equal = (Load(row + i) == value).mask(); equal != 0) return i + TakeLowestBit(equal);
    }
  }

  int64_t classes_;
  int64_t anchors_;
  int64_t classStride_;
  int64_t anchorStride_;
  Score floor_;
  Score* scores_;
  Label* labels_;
};

}  // namespace geomops::GEOMOPS_LEVEL
