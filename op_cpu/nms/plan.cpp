// NMS in both forms. Candidates are taken by falling score, and each one that is kept suppresses those after it.
// The classes of all batches are independent lists, which threads share out.
#include <algorithm>

#include "op_cpu/elements.h"
#include "op_cpu/levels.h"
#include "op_cpu/nms/box_grid.h"
#include "op_cpu/nms/score_bands.h"
#include "op_cpu/threads.h"
#include "op_host/nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kCandidatesWorthGrid = 400;
constexpr int64_t kKeptWorthGrid = 64;
constexpr double kNanosecondsPerScore = 0.1;
constexpr double kNanosecondsPerCandidate = 40;

Box MakeBox(BoxFormat format, float a, float b, float c, float d) {
  if (format == BoxFormat::kMinMax) return {{a, b}, {c, d}, 0};
  if (format == BoxFormat::kCenterSize) return {{a - c / 2, b - d / 2}, {a + c / 2, b + d / 2}, 0};
  return {{std::min(a, c), std::min(b, d)}, {std::max(c, a), std::max(d, b)}, 0};  // this order keeps a NaN
}

// One thread's selection.
class Selector {
 public:
  Selector(Arena& arena, const NmsProblem& problem)
      : problem_(problem),
        bands_(arena, problem),
        boxes_(arena.Take<Box>(problem.boxes.shape[1])),
        grid_(arena, problem.boxes.shape[1], problem.iouThreshold, problem.labels.has_value()) {}

  // Writes the indices of the kept boxes, and returns their number.
  int32_t Select(int64_t batch, int64_t classIndex, bool mayIndex, int32_t* kept) {
    int32_t keptCount = 0;
    bands_.Start(batch, classIndex, problem_.limit);
    while (keptCount < problem_.limit && !bands_.Done()) {
      const auto [candidates, count] = bands_.Next();
      if (count == 0) continue;
      // boxes_ holds the boxes kept so far, and then this band.
      Box* band = boxes_ + keptCount;
      ReadBoxes(batch, candidates, count, band);
      const bool indexed = mayIndex && count >= kCandidatesWorthGrid && problem_.limit >= kKeptWorthGrid;
      grid_.Build(band, static_cast<int32_t>(count), indexed);
      for (int32_t i = 0; i < keptCount; ++i) grid_.SuppressAround(boxes_[i], 0);
      for (int64_t rank = 0; rank < count && keptCount < problem_.limit; ++rank) {
        if (grid_.IsSuppressed(rank)) continue;
        grid_.SuppressAround(band[rank], rank + 1);
        boxes_[keptCount] = band[rank];
        kept[keptCount++] = candidates[rank].index;
      }
    }
    return keptCount;
  }

 private:
  void ReadBoxes(int64_t batch, const Ranked* candidates, int64_t count, Box* boxes) const {
    const std::array<int64_t, 3> stride = problem_.boxes.stride;
    const BoxFormat format = problem_.format;
    WithFloats(problem_.boxes, [&](const auto* data) {
      for (int64_t i = 0; i < count; ++i) {
        const auto* box = data + batch * stride[0] + candidates[i].index * stride[1];
        const auto value = [&](int64_t column) { return Widen(box[column * stride[2]]); };
        boxes[i] = MakeBox(format, value(0), value(1), value(2), value(3));
      }
    });
    if (!problem_.labels) return;
    for (int64_t i = 0; i < count; ++i) boxes[i].label = IntegerAt(*problem_.labels, candidates[i].index);
  }

  const NmsProblem& problem_;
  ScoreBands bands_;
  Box* boxes_;
  BoxGrid grid_;
};

// The time to select, if this share of the scores passes the threshold.
double Nanoseconds(const NmsProblem& problem, double share) {
  const auto [batches, classes, boxes] = problem.scores.shape;
  const double candidates = std::min(share * static_cast<double>(boxes), 4 * static_cast<double>(problem.limit));
  const double perList = static_cast<double>(boxes) * kNanosecondsPerScore + candidates * kNanosecondsPerCandidate;
  return static_cast<double>(batches * classes) * perList;
}

double SampledShare(const NmsProblem& problem) {
  constexpr int64_t kSamples = 128;
  const float lowest = LowestScore(problem);
  const View<3>& scores = problem.scores;
  int64_t passed = 0;
  WithFloats(scores, [&](const auto* data) {
    for (int64_t i = 0; i < kSamples; ++i) {
      const int64_t offset = i % scores.shape[0] * scores.stride[0] +
                             i * scores.shape[1] / kSamples * scores.stride[1] +
                             SamplePlace(i, scores.shape[2]) * scores.stride[2];
      passed += Widen(data[offset]) >= lowest ? 1 : 0;
    }
  });
  return static_cast<double>(passed) / kSamples;
}

// The workspace: each list's result, and a selector for each thread.
class Schedule {
 public:
  Schedule(Arena& arena, const NmsProblem& problem, int maxThreads)
      : problem_(problem),
        maxThreads_(maxThreads),
        classes_(problem.scores.shape[1]),
        lists_(problem.limit > 0 ? problem.scores.shape[0] * classes_ : 0),
        keptCounts_(arena.Take<int32_t>(lists_)),
        kept_(arena.Take<int32_t>(lists_ * problem.limit)),
        selectorBytes_(lists_ > 0 ? BytesOf<Selector>(problem) : 0),
        selectors_(arena.Take<std::byte>(maxThreads * selectorBytes_)) {}

  void Run(bool mayIndex) {
    const bool mayShare = maxThreads_ > 1 && lists_ > 1;
    const int threads = mayShare ? ThreadsFor(Nanoseconds(problem_, SampledShare(problem_)), maxThreads_) : 1;
    ParallelFor(threads, lists_, [&](int64_t list, int thread) {
      Arena arena(selectors_ + thread * selectorBytes_);
      Selector selector(arena, problem_);
      keptCounts_[list] = selector.Select(list / classes_, list % classes_, mayIndex, kept_ + list * problem_.limit);
    });
    int64_t total = 0;
    WithIntegers(problem_.selected, [&](auto* rows) { total = WriteRows(rows); });
    if (problem_.count) {
      WithIntegers(*problem_.count, [&](auto* count) { *count = static_cast<int32_t>(total); });
    }
  }

 private:
  template <class Integer>
  int64_t WriteRows(Integer* rows) const {
    const View<2> out = problem_.selected;
    const auto write = [&](int64_t row, int64_t batch, int64_t classIndex, int32_t box) {
      Integer* to = rows + row * out.stride[0];
      if (out.shape[1] == 3) {
        to[0] = static_cast<Integer>(batch);
        to[out.stride[1]] = static_cast<Integer>(classIndex);
      }
      to[(out.shape[1] - 1) * out.stride[1]] = box;
    };
    int64_t total = 0;
    for (int64_t list = 0; list < lists_; ++list) {
      const int64_t batch = list / classes_;
      const int64_t classIndex = list % classes_;
      const int32_t* kept = kept_ + list * problem_.limit;
      for (int32_t i = 0; i < keptCounts_[list]; ++i) write(total++, batch, classIndex, kept[i]);
    }
    for (int64_t row = total; problem_.padded && row < out.shape[0]; ++row) write(row, -1, -1, -1);
    return total;
  }

  const NmsProblem& problem_;
  int maxThreads_;
  int64_t classes_;
  int64_t lists_;
  int32_t* keptCounts_;
  int32_t* kept_;
  int64_t selectorBytes_;
  std::byte* selectors_;
};

}  // namespace

template <>
Plan MakePlan(const NmsProblem& problem) {
  // How many scores pass is unknown until the data may be read, so the workspace allows for all.
  const int maxThreads = ThreadsFor(Nanoseconds(problem, 1), problem.scores.shape[0] * problem.scores.shape[1]);
  const auto run = [problem, maxThreads, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule(arena, problem, maxThreads).Run(mayIndex);
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, maxThreads)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
