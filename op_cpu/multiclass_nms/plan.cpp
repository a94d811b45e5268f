// Multiclass NMS. Threads share out the images. An image's candidates go through NMS's selector a band at a time, and
// only then are their boxes read.
#include <algorithm>

#include "op_cpu/levels.h"
#include "op_cpu/lib/suppress/selector.h"
#include "op_cpu/multiclass_nms/candidates.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

// One thread's memory. It lists the candidates that have been looked at, by rank.
class Detector {
 public:
  Detector(Arena& arena, const MulticlassNmsProblem& problem)
      : problem_(problem),
        floor_(LowestScore(problem.scoreThreshold)),
        best_(arena, problem.scores, floor_),
        row_(arena.Take<float>(problem.scores.shape[1] + kMaskBits)),
        bands_(arena, problem.scores.shape[2] * (problem.multiLabel ? problem.scores.shape[1] : 1), floor_),
        ranked_(arena.Take<Ranked>(problem.candidates)),
        boxes_(arena.Take<Box>(problem.candidates)),
        named_(arena.Take<Candidate>(problem.candidates)),
        kept_(arena.Take<int32_t>(problem.limit)),
        listed_(Listed()),
        selector_(arena, listed_) {}

  void Detect(int64_t image, int threads, bool mayIndex) {
    image_ = image;
    selector_.Start(0, mayIndex, kept_);
    WithFloats(problem_.scores, [&](const auto* data) {
      if (problem_.limit == 0) return;
      const auto* scores = data + image * problem_.scores.stride[0];
      best_.Find(scores, threads);
      if (problem_.multiLabel) return Select(AllCandidates(problem_, scores, best_, row_));
      Select(BestCandidates(problem_, best_, floor_));
    });
    Write();
  }

 private:
  static constexpr int64_t kFewestListed = 256;

  // What the selector needs of an NmsProblem, for the listed candidates.
  [[nodiscard]] NmsProblem Listed() const {
    NmsProblem listed{};
    listed.boxes = {boxes_, ElementType::kFloat32, {1, problem_.candidates, 4}, {0, 4, 1}};
    int32_t* labels = named_ != nullptr ? &named_->label : nullptr;
    if (!problem_.agnostic) listed.labels = View<1>{labels, ElementType::kInt32, {problem_.candidates}, {2}};
    listed.format = BoxFormat::kMinMax;
    listed.limit = problem_.limit;
    listed.iouThreshold = problem_.iouThreshold;
    return listed;
  }

  template <class Candidates>
  void Select(const Candidates& candidates) {
    ScoreBands::Band band{};
    bands_.Start(problem_.limit);
    for (int64_t done = 0; done < problem_.candidates && !selector_.Full();) {
      while (band.count == 0 && !bands_.Done()) band = bands_.Next(candidates);
      // Equal scores can make a band far longer than is needed.
      const int64_t step = std::max({2 * problem_.limit, done, kFewestListed});
      const int64_t count = std::min({band.count, step, problem_.candidates - done});
      if (count == 0) return;
      for (int64_t i = 0; i < count; ++i) {
        ranked_[done + i] = {band.candidates[i].value, static_cast<int32_t>(done + i)};
        named_[done + i] = candidates.Named(band.candidates[i].index);
      }
      ReadBoxes(done, done + count);
      selector_.Take(ranked_ + done, count);
      band = {band.candidates + count, band.count - count};
      done += count;
    }
  }

  void ReadBoxes(int64_t begin, int64_t end) const {
    const std::array<int64_t, 4> stride = problem_.boxes.stride;
    WithFloats(problem_.boxes, [&](const auto* data) {
      for (int64_t rank = begin; rank < end; ++rank) {
        const auto* box = data + image_ * stride[0] + named_[rank].anchor * stride[1] + named_[rank].label * stride[2];
        const auto value = [&](int64_t column) { return Widen(box[column * stride[3]]); };
        boxes_[rank] = MakeBox(problem_.format, value(0), value(1), value(2), value(3));
      }
    });
  }

  void Write() const {
    const View<3>& corners = problem_.keptBoxes;
    for (int64_t column = 0; column < 4; ++column) {
      const auto corner = [&](int32_t rank) { return (column < 2 ? boxes_[rank].low : boxes_[rank].high)[column % 2]; };
      WriteColumn(static_cast<float*>(corners.data) + column * corners.stride[2], corners, 0.0F, corner);
    }
    WriteColumn(static_cast<float*>(problem_.keptScores.data), problem_.keptScores, 0.0F,
                [&](int32_t rank) { return ranked_[rank].value + 0.0F; });  // -0 becomes +0
    WithIntegers(problem_.labels, [&](auto* data) {
      WriteColumn(data, problem_.labels, -1, [&](int32_t rank) { return named_[rank].label; });
    });
    WithIntegers(problem_.indices, [&](auto* data) {
      WriteColumn(data, problem_.indices, -1, [&](int32_t rank) { return named_[rank].anchor; });
    });
    WithIntegers(problem_.counts,
                 [&](auto* data) { data[image_ * problem_.counts.stride[0]] = selector_.KeptCount(); });
  }

  template <class T, size_t Rank, class Value, class ValueOf>
  void WriteColumn(T* data, const View<Rank>& view, Value padding, const ValueOf& valueOf) const {
    for (int64_t row = 0, count = selector_.KeptCount(); row < view.shape[1]; ++row) {
      data[image_ * view.stride[0] + row * view.stride[1]] = row < count ? valueOf(kept_[row]) : padding;
    }
  }

  const MulticlassNmsProblem& problem_;
  float floor_;
  BestClasses best_;
  float* row_;
  ScoreBands bands_;
  Ranked* ranked_;
  Box* boxes_;
  Candidate* named_;
  int32_t* kept_;
  NmsProblem listed_;
  Selector selector_;
  int64_t image_ = 0;
};

}  // namespace

template <>
Plan MakePlan(const MulticlassNmsProblem& problem) {
  const int64_t images = problem.scores.shape[0];
  const double perImage =
      static_cast<double>(problem.scores.shape[1] * problem.scores.shape[2]) * kNanosecondsPerScanned +
      static_cast<double>(problem.limit) * kNanosecondsPerCandidate;
  const int allThreads = ThreadsFor(static_cast<double>(images) * perImage, INT32_MAX);
  const auto threads = static_cast<int>(std::clamp<int64_t>(images, 1, allThreads));
  const int64_t bytes = images > 0 ? BytesOf<Detector>(problem) : 0;
  const auto run = [=, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    ParallelFor(threads, images, [&](int64_t image, int thread) {
      Arena arena(workspace + thread * bytes);
      Detector(arena, problem).Detect(image, allThreads / threads, mayIndex);
    });
  };
  return {static_cast<uint64_t>(threads * bytes), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
