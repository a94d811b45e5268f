// NMS in both forms. The classes of all batches are independent lists, which threads share out.
#include <algorithm>

#include "op_cpu/levels.h"
#include "op_cpu/lib/io/elements.h"
#include "op_cpu/lib/rank/score_bands.h"
#include "op_cpu/lib/suppress/rotated_rule.h"
#include "op_cpu/lib/suppress/selector.h"
#include "op_cpu/lib/suppress/upright_rule.h"
#include "op_cpu/threads.h"
#include "op_host/nms/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr double kNanosecondsPerScore = 0.1;

// The time to select, if this share of the scores passes the threshold.
double Nanoseconds(const NmsProblem& problem, double share) {
  const auto [batches, classes, boxes] = problem.scores.shape;
  const double candidates = std::min(share * static_cast<double>(boxes), 4 * static_cast<double>(problem.limit));
  const double perList = static_cast<double>(boxes) * kNanosecondsPerScore + candidates * kNanosecondsPerCandidate;
  return static_cast<double>(batches * classes) * perList;
}

double SampledShare(const NmsProblem& problem) {
  constexpr int64_t kSamples = 128;
  const double lowest = LowestScore(problem.scoreThreshold, problem.scores.type);
  const View<3>& scores = problem.scores;
  int64_t passed = 0;
  WithAnyFloats(scores, [&](const auto* data) {
    for (int64_t i = 0; i < kSamples; ++i) {
      const int64_t offset = i % scores.shape[0] * scores.stride[0] +
                             i * scores.shape[1] / kSamples * scores.stride[1] +
                             SamplePlace(i, scores.shape[2]) * scores.stride[2];
      passed += Widen(data[offset]) >= lowest ? 1 : 0;
    }
  });
  return static_cast<double>(passed) / kSamples;
}

[[gnu::noinline]] ScoreBands::Band NextBand(ScoreBands& bands, const View<2>& scores) {
  ScoreBands::Band band{};
  WithAnyFloats(scores, [&](auto* data) {
    band = bands.Next(ScoreRun<std::remove_pointer_t<decltype(data)>>{data, scores.stride[1], scores.shape[1]});
  });
  return band;
}

// One list, in one thread's memory.
template <class Rule>
class ListSelector {
 public:
  ListSelector(Arena& arena, const NmsProblem& problem, const Rule& rule, int64_t batch, int32_t* kept, bool mayIndex)
      : bands_(arena, problem.scores.shape[2], problem.scores.shape[2],
               LowestScore(problem.scoreThreshold, problem.scores.type)),
        selector_(arena, rule, {RowsOf(problem.boxes, batch, 0, problem.boxes.shape[1]), problem.labels}, problem.limit,
                  kept, mayIndex) {
    bands_.Start(rule.greedy ? problem.limit : problem.scores.shape[2]);  // the latter makes one band
  }

  // `scores` has one row. Returns the number of kept boxes.
  int32_t Select(const View<2>& scores) {
    while (!selector_.Full() && !bands_.Done()) {
      const ScoreBands::Band band = NextBand(bands_, scores);
      if (band.count > 0) selector_.Take(band.candidates, band.count);
    }
    return selector_.KeptCount();
  }

 private:
  ScoreBands bands_;
  Selector<Rule> selector_;
};

// The workspace: each list's result, and a selector for each thread.
class Schedule {
 public:
  Schedule(Arena& arena, const NmsProblem& problem, int maxThreads, int64_t selectorBytes)
      : problem_(problem),
        maxThreads_(maxThreads),
        classes_(problem.scores.shape[1]),
        lists_(problem.limit > 0 ? problem.scores.shape[0] * classes_ : 0),
        keptCounts_(arena.Take<int32_t>(lists_)),
        kept_(arena.Take<int32_t>(lists_ * problem.limit)),
        selectorBytes_(lists_ > 0 ? selectorBytes : 0),
        selectors_(arena.Take<std::byte>(maxThreads * selectorBytes_)) {}

  template <class Rule>
  void Select(const Rule& rule, bool mayIndex) {
    const bool mayShare = maxThreads_ > 1 && lists_ > 1;
    const int threads = mayShare ? ThreadsFor(Nanoseconds(problem_, SampledShare(problem_)), maxThreads_) : 1;
    ParallelFor(threads, lists_, [&](int64_t list, int thread) {
      Arena arena(selectors_ + thread * selectorBytes_);
      const int64_t batch = list / classes_;
      const Rule fitted = mayIndex ? rule.FittedTo(RowsOf(problem_.boxes, batch, 0, problem_.boxes.shape[1])) : rule;
      ListSelector<Rule> selector(arena, problem_, fitted, batch, kept_ + list * problem_.limit, mayIndex);
      keptCounts_[list] = selector.Select(RowsOf(problem_.scores, batch, list % classes_, 1));
    });
  }

  void Write() const {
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

template <class Rule>
Plan PlanBy(const Rule& rule, const NmsProblem& problem) {
  // How many scores pass is unknown until the data may be read, so the workspace allows for all.
  const int maxThreads = ThreadsFor(Nanoseconds(problem, 1), problem.scores.shape[0] * problem.scores.shape[1]);
  const bool mayIndex = UseSpatialIndexes();
  const int64_t selectorBytes = BytesOf<ListSelector<Rule>>(problem, rule, 0, nullptr, mayIndex);
  const auto run = [=](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule schedule(arena, problem, maxThreads, selectorBytes);
    schedule.Select(rule, mayIndex);
    schedule.Write();
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, maxThreads, selectorBytes)), run};
}

}  // namespace

template <>
Plan MakePlan(const NmsProblem& problem) {
  const auto threshold = static_cast<Real>(problem.iouThreshold);
  if (problem.format == BoxFormat::kRotated) {
    return PlanBy(RotatedRule{threshold, {problem.overlap, problem.deviations}, problem.greedy}, problem);
  }
  return PlanBy(UprightRule{threshold, problem.format}, problem);
}

}  // namespace geomops::GEOMOPS_LEVEL
