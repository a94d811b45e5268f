// Farthest point sampling. Each point has a gap: its squared distance to the nearest sample so far. Each node of the
// tree knows the point with the largest gap in each child, so a new sample visits only the children that it could
// change, and the root names the next.
#include <algorithm>

#include "op_common/sampling_scales.h"
#include "op_cpu/levels.h"
#include "op_cpu/lib/clouds/clouds.h"
#include "op_cpu/lib/clouds/point_tree.h"
#include "op_cpu/threads.h"
#include "op_host/farthest_point_sample/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

using Range = SamplingRange<Real>;
constexpr int64_t kSamplesWorthSorting = 32;

using Index = IndexBeside<Real>;
using Indices = xsimd::batch<Index>;

struct Farthest {
  Real gap;
  Index index;
};

// The lower index wins a tie.
template <size_t kCount>
Farthest FarthestOf(const std::array<Real, kCount>& gaps, const std::array<Index, kCount>& indices) {
  Floats largest = Load(gaps.data());
  for (size_t i = kLanes; i < kCount; i += kLanes) largest = xsimd::max(largest, Load(&gaps[i]));
  const Real gap = xsimd::reduce_max(largest);
  Indices lowest(INT32_MAX);
  for (size_t i = 0; i < kCount; i += kLanes) {
    const auto tied = xsimd::batch_bool_cast<Index>(Load(&gaps[i]) == gap);
    lowest = xsimd::min(lowest, xsimd::select(tied, Indices::load_unaligned(&indices[i]), Indices(INT32_MAX)));
  }
  return {gap, xsimd::reduce_min(lowest)};
}

// Squared distances from a sample. None falls as a point moves away, so one to a box bounds those to its points.
template <SamplingScale kScale>
struct Ruler {
  template <class Coordinates>
  [[nodiscard]] Floats To(const Coordinates& at) const {
    const auto along = [&](int axis) {
      if (kScale == SamplingScale::kCoarse) return at(axis) * (1 / Range::kStep) - sample[axis] * (1 / Range::kStep);
      return kScale == SamplingScale::kFine ? (at(axis) - sample[axis]) * Range::kStep : at(axis) - sample[axis];
    };
    return SquaredDistance(along(0), along(1), along(2));
  }

  [[nodiscard]] Floats ToPoints(const PointTree::Leaf& leaf, int64_t first) const {
    return To([&](int axis) { return Load(&leaf.at[axis][first]); });
  }

  [[nodiscard]] Floats ToChildren(const PointTree::Node& node, int64_t first) const {
    return To([&](int axis) {
      return xsimd::max(xsimd::min(sample[axis], Load(&node.high[axis][first])), Load(&node.low[axis][first]));
    });
  }

  PointTree::Center sample;
};

// A cloud's row of the output.
struct Samples {
  int32_t& operator[](int64_t sample) const { return indices[sample * stride]; }
  void Add(int32_t index) { (*this)[done++] = index; }
  [[nodiscard]] bool Full() const { return done == wanted; }

  int32_t* indices;
  int64_t stride;
  int64_t wanted;
  int64_t done = 0;
};

class Sampler {
 public:
  Sampler(Arena& arena, int64_t capacity)
      : tree_(arena, capacity),
        gaps_(arena.Take<LeafGaps>(PointTree::LeavesFor(capacity))),
        farthest_(arena.Take<Children>(PointTree::NodesFor(capacity))) {}

  void Run(const View<2>& cloud, bool mayIndex, bool takesCopies, Samples samples) {
    tree_.Build(cloud, mayIndex && samples.wanted >= kSamplesWorthSorting);
    if (tree_.Points().Count() == 0) {
      samples.Add(-1);
    } else {
      if (SampleAt<SamplingScale::kPlain>(samples) == Range::kFirstGap) {
        SampleAt<SamplingScale::kCoarse>(samples);
        SampleAt<SamplingScale::kPlain>(samples);
      }
      SampleAt<SamplingScale::kFine>(samples);
      if (takesCopies && !samples.Full()) TakeCopies(cloud.shape[0], samples);
    }
    while (!samples.Full()) samples.Add(samples[0]);
  }

 private:
  using LeafGaps = std::array<Real, PointTree::kLeafPoints>;

  struct Children {
    std::array<Real, PointTree::kChildren> gaps;
    std::array<Index, PointTree::kChildren> indices;
  };

  // Works out the gaps that the samples so far leave, and adds more while the largest is in range. Returns that gap.
  template <SamplingScale kScale>
  Real SampleAt(Samples& samples) {
    if (samples.Full()) return 0;
    const Farthest first = Start(tree_.Root());
    if (samples.done == 0) samples.Add(static_cast<int32_t>(first.index));
    const Real least = kScale == SamplingScale::kFine ? std::numeric_limits<Real>::min() : Range::kLeastGap;
    for (int64_t measured = 0; !samples.Full();) {
      StopIfInterruptedEvery<16>(measured);
      const Ruler<kScale> ruler{PointTree::CenterAt(tree_.Points()[samples[measured++]])};
      const Farthest next = Narrow(tree_.Root(), ruler);
      if (measured < samples.done) continue;
      if (next.gap < least || next.gap == Range::kFirstGap) return next.gap;
      samples.Add(static_cast<int32_t>(next.index));
    }
    return 0;
  }

  // The points that are left all lie on samples. The gaps are no longer needed, and serve as a flag for each index.
  void TakeCopies(int64_t points, Samples& samples) {
    const auto left = [&](int64_t i) -> Real& { return gaps_[i / PointTree::kLeafPoints][i % PointTree::kLeafPoints]; };
    std::fill_n(gaps_, PointTree::LeavesFor(points), LeafGaps{});
    for (int64_t place = 0; place < tree_.Points().Count(); ++place) left(tree_.Points().IndexAt(place)) = 1;
    for (int64_t sample = 0; sample < samples.done; ++sample) left(samples[sample]) = 0;
    for (int32_t index = 0; index < points && !samples.Full(); ++index) {
      if (left(index) != 0) samples.Add(index);
    }
  }

  Farthest Start(const PointTree::Item& item) {
    if (!tree_.Has(item)) return {-1, -1};
    if (item.level == 0) {
      const auto& indices = tree_.LeafAt(item).index;
      LeafGaps& gaps = gaps_[item.number];
      for (size_t lane = 0; lane < gaps.size(); ++lane) gaps[lane] = indices[lane] >= 0 ? Range::kFirstGap : -1;
      return FarthestOf(gaps, indices);
    }
    Children& children = farthest_[tree_.PlaceOf(item)];
    for (int64_t child = 0; child < PointTree::kChildren; ++child) Set(children, child, Start(item.Child(child)));
    return FarthestOf(children.gaps, children.indices);
  }

  template <SamplingScale kScale>
  Farthest Narrow(const PointTree::Item item, const Ruler<kScale>& ruler) {
    if (item.level == 0) return NarrowLeaf(item, ruler);
    const PointTree::Node& node = tree_.NodeAt(item);
    Children& children = farthest_[tree_.PlaceOf(item)];
    uint64_t reached =
        MaskOf(PointTree::kChildren, [&](int64_t i) { return ruler.ToChildren(node, i) < Load(&children.gaps[i]); });
    while (reached != 0) {
      const int64_t child = TakeLowestBit(reached);
      Set(children, child, item.level == 1 ? NarrowLeaf(item.Child(child), ruler) : Narrow(item.Child(child), ruler));
    }
    return FarthestOf(children.gaps, children.indices);
  }

  template <SamplingScale kScale>
  Farthest NarrowLeaf(const PointTree::Item item, const Ruler<kScale>& ruler) {
    const PointTree::Leaf& leaf = tree_.LeafAt(item);
    LeafGaps& gaps = gaps_[item.number];
    for (int64_t lane = 0; lane < PointTree::kLeafPoints; lane += kLanes) {
      xsimd::min(Load(&gaps[lane]), ruler.ToPoints(leaf, lane)).store_unaligned(&gaps[lane]);
    }
    return FarthestOf(gaps, leaf.index);
  }

  static void Set(Children& children, int64_t child, const Farthest& farthest) {
    children.gaps[child] = farthest.gap;
    children.indices[child] = farthest.index;
  }

  PointTree tree_;
  LeafGaps* gaps_;
  Children* farthest_;  // for each node
};

double Nanoseconds(int64_t points, int64_t samples) {
  return static_cast<double>(20 * points + 150 * std::min(samples, points));
}

// The workspace. A cloud is one thread's task.
class Schedule {
 public:
  Schedule(Arena& arena, const SamplingProblem& problem, int threads)
      : problem_(problem), threads_(threads), table_(arena, problem.clouds), rooms_(arena, problem.clouds, threads) {}

  void Run(bool mayIndex) {
    const View<2>& out = problem_.indices;
    table_.ReadCounts();
    ParallelFor(UsefulThreads(), out.shape[0], [&](int64_t cloud, int thread) {
      const Samples samples{static_cast<int32_t*>(out.data) + cloud * out.stride[0], out.stride[1], out.shape[1]};
      rooms_.Make(table_, cloud, thread).Run(table_.Points(cloud), mayIndex, problem_.takesCopies, samples);
    });
  }

 private:
  // A second thread saves at most the time of the clouds beside the largest.
  [[nodiscard]] int UsefulThreads() const {
    const auto [clouds, samples] = problem_.indices.shape;
    double all = 0;
    double largest = 0;
    for (int64_t cloud = 0; cloud < clouds; ++cloud) {
      const double own = Nanoseconds(table_.Size(cloud), samples);
      all += own;
      largest = std::max(largest, own);
    }
    return ThreadsFor(std::min(all, 2 * (all - largest)), threads_);
  }

  const SamplingProblem& problem_;
  int threads_;
  CloudTable table_;
  CloudRooms<Sampler> rooms_;
};

}  // namespace

template <>
Plan MakePlan(const SamplingProblem& problem) {
  const auto [clouds, samples] = problem.indices.shape;
  const int threads = ThreadsFor(Nanoseconds(problem.clouds.Points(), clouds * samples), clouds);
  const auto run = [problem, threads, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule(arena, problem, threads).Run(mayIndex);
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, threads)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
