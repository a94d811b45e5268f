// The one pass over all scores of an image: each anchor's best score, and the lowest class that has it.
#pragma once

#include <algorithm>

#include "op_cpu/lib/io/elements.h"
#include "op_cpu/threads.h"

namespace geomops::GEOMOPS_LEVEL {

constexpr double kNanosecondsPerScanned = 0.3;  // at the speed of memory

class BestClasses {
 public:
  // Of an anchor whose best score is below `floor`, the class is not needed.
  BestClasses(Arena& arena, const View<3>& scores, float floor)
      : classes_(scores.shape[1]),
        anchors_(scores.shape[2]),
        classStride_(scores.stride[1]),
        anchorStride_(scores.stride[2]),
        floor_(floor),
        scores_(arena.Take<float>(anchors_ + kLanes)),
        labels_(arena.Take<int32_t>(anchors_ + kLanes)) {}

  // A NaN is the best score.
  template <class T>
  void Find(const T* image, int mostThreads) {
    const bool alongClasses = classStride_ < anchorStride_ && classes_ >= kFewestAlong;
    const double nanoseconds = static_cast<double>(classes_ * anchors_) * kNanosecondsPerScanned;
    const int threads = ThreadsFor(nanoseconds, mostThreads);
    // The anchors that do not fill a vector make a piece of their own, so that only they have to be copied.
    const int64_t whole = anchors_ / kLanes * kLanes;
    const int64_t piece = std::min(RoundUp(whole / threads + 1, kLanes), kPiece);
    const int64_t pieces = CeilDiv(whole, piece);
    ParallelFor(threads, pieces + 1, [&](int64_t task, int /*thread*/) {
      const int64_t first = std::min(task * piece, whole);
      const int64_t count = task < pieces ? std::min(piece, whole - first) : anchors_ - whole;
      if (count > 0) alongClasses ? AlongClasses(image, first, count) : AlongAnchors(image, first, count);
    });
  }

  [[nodiscard]] float* Scores() const { return scores_; }
  [[nodiscard]] int32_t Label(int64_t anchor) const { return labels_[anchor]; }

 private:
  static constexpr int64_t kPiece = 2048;
  static constexpr int64_t kFewestAlong = 16;
  static constexpr int64_t kRowsAtOnce = 4;  // each is a stream for the processor to prefetch
  using Buffer = std::array<float, kPiece>;

  // The run as whole vectors: where it lies, if it can be.
  template <class T>
  static const float* AsVectors(const T* from, int64_t stride, int64_t count, Buffer& buffer) {
    if constexpr (std::is_same_v<T, float>) {
      if (stride == 1 && count % kLanes == 0) return from;
    }
    Floats(-kInfinity).store_unaligned(&buffer[(count - 1) / kLanes * kLanes]);
    WidenRun(from, stride, count, buffer.data());
    return buffer.data();
  }

  template <class T>
  void AlongAnchors(const T* image, int64_t first, int64_t count) const {
    float* const scores = scores_ + first;
    int32_t* const labels = labels_ + first;
    std::fill_n(scores, RoundUp(count, kLanes), -kInfinity);
    std::fill_n(labels, RoundUp(count, kLanes), 0);
    std::array<Buffer, kRowsAtOnce> buffers;
    std::array<const float*, kRowsAtOnce> rows;
    for (int64_t label = 0; label < classes_; label += kRowsAtOnce) {
      for (int64_t row = 0; row < kRowsAtOnce; ++row) {  // one that comes twice wins nothing the second time
        const T* from = image + first * anchorStride_ + std::min(label + row, classes_ - 1) * classStride_;
        rows[row] = label + row < classes_ ? AsVectors(from, anchorStride_, count, buffers[row]) : rows[0];
      }
      for (int64_t i = 0; i < count; i += kLanes) {
        Floats best = Load(scores + i);
        Ints winner = Ints::load_unaligned(labels + i);
        for (int64_t row = 0; row < kRowsAtOnce; ++row) {
          const Floats score = Load(rows[row] + i);
          const auto higher = score > best;
          best = xsimd::select(higher || xsimd::isnan(score), score, best);
          winner =
              xsimd::select(xsimd::batch_bool_cast<int32_t>(higher), Ints(static_cast<int32_t>(label + row)), winner);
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
      float best = -kInfinity;
      for (int64_t label = 0; label < classes_; label += kPiece) {
        const int64_t size = std::min(kPiece, classes_ - label);
        const float* row = AsVectors(image + anchor * anchorStride_ + label * classStride_, classStride_, size, buffer);
        const float highest = Highest(row, size);
        if (highest > best && highest >= floor_) labels_[anchor] = static_cast<int32_t>(label + PlaceOf(row, highest));
        if (highest > best || std::isnan(highest)) best = highest;
      }
      scores_[anchor] = best;
    }
  }

  static float Highest(const float* row, int64_t size) {
    Floats highest = Load(row);
    auto odd = xsimd::isnan(highest);
    for (int64_t i = kLanes; i < size; i += kLanes) {
      highest = xsimd::max(highest, Load(row + i));
      odd = odd || xsimd::isnan(Load(row + i));
    }
    return xsimd::any(odd) ? kNan : xsimd::reduce_max(highest);
  }

  static int64_t PlaceOf(const float* row, float value) {
    for (int64_t i = 0;; i += kLanes) {
      if (uint64_t equal = (Load(row + i) == value).mask(); equal != 0) return i + TakeLowestBit(equal);
    }
  }

  int64_t classes_;
  int64_t anchors_;
  int64_t classStride_;
  int64_t anchorStride_;
  float floor_;
  float* scores_;
  int32_t* labels_;
};

}  // namespace geomops::GEOMOPS_LEVEL
