// Multiclass NMS. Threads share out the images. An image's candidates go through a selector a band at a time.
#include <algorithm>

#include "op_cpu/levels.h"
#include "op_cpu/multiclass_nms/detections.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

// One image, in one thread's memory. Score is float, or double for float64 scores.
template <class Score>
class Detector {
 public:
  Detector(Arena& arena, const MulticlassNmsProblem& problem, int64_t image, bool mayIndex)
      : problem_(problem),
        image_(image),
        floor_(static_cast<Score>(LowestScore(problem.scoreThreshold, problem.scores.type))),
        best_(arena, problem.scores, floor_),
        row_(arena.Take<Score>(problem.scores.shape[1] + kMaskBits)),
        bands_(arena, ScoreCount(), std::min(ScoreCount(), std::max(problem.scores.shape[2], kUsualBand)), floor_),
        detections_(arena, problem, image, mayIndex) {}

  void Detect(int threads) {
    const auto detect = [&](const auto* data) {
      if (problem_.limit == 0) return;
      const auto* scores = data + image_ * problem_.scores.stride[0];
      best_.Find(scores, threads);
      if (problem_.multiLabel) return Select(AllCandidates(problem_, scores, best_, row_));
      Select(BestCandidates(problem_, best_, floor_));
    };
    if constexpr (kIsDouble<Score>) {
      detect(static_cast<const double*>(problem_.scores.data));
    } else {
      WithNarrowFloats(problem_.scores, detect);
    }
    detections_.Write();
  }

 private:
  static constexpr int64_t kUsualBand = 1 << 16;  // the workspace has room for so many candidates, not for every score

  [[nodiscard]] int64_t ScoreCount() const {
    return problem_.scores.shape[2] * (problem_.multiLabel ? problem_.scores.shape[1] : 1);
  }

  template <class Candidates>
  void Select(const Candidates& candidates) {
    ScoreBands::Band band{};
    for (bands_.Start(problem_.limit); detections_.Wanted() > 0;) {
      while (band.count == 0 && !bands_.Done()) band = bands_.Next(candidates);
      const int64_t count = std::min(band.count, detections_.Wanted());
      if (count == 0) return;
      detections_.Take(candidates, band.candidates, count);
      band = {band.candidates + count, band.count - count};
    }
  }

  const MulticlassNmsProblem& problem_;
  int64_t image_;
  Score floor_;
  BestClasses<Score> best_;
  Score* row_;
  ScoreBands bands_;
  Detections detections_;
};

template <class Score>
Plan PlanWith(const MulticlassNmsProblem& problem) {
  const int64_t images = problem.scores.shape[0];
  const double perImage =
      static_cast<double>(problem.scores.shape[1] * problem.scores.shape[2]) * kNanosecondsPerScanned +
      static_cast<double>(problem.limit) * kNanosecondsPerCandidate;
  const int allThreads = ThreadsFor(static_cast<double>(images) * perImage, INT32_MAX);
  const auto threads = static_cast<int>(std::clamp<int64_t>(images, 1, allThreads));
  const bool mayIndex = UseSpatialIndexes();
  const int64_t bytes = images > 0 ? BytesOf<Detector<Score>>(problem, 0, mayIndex) : 0;
  const auto run = [=](std::byte* workspace, aclrtStream /*stream*/) {
    ParallelFor(threads, images, [&](int64_t image, int thread) {
      Arena arena(workspace + thread * bytes);
      Detector<Score>(arena, problem, image, mayIndex).Detect(allThreads / threads);
    });
  };
  return {static_cast<uint64_t>(threads * bytes), run};
}

}  // namespace

template <>
Plan MakePlan(const MulticlassNmsProblem& problem) {
  return problem.scores.type == ElementType::kFloat64 ? PlanWith<double>(problem) : PlanWith<float>(problem);
}

}  // namespace geomops::GEOMOPS_LEVEL
