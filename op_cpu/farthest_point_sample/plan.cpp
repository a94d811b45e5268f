// Farthest point sampling. Each point has a gap: its squared distance to the nearest sample so far. Each node of the
// tree knows the point with the largest gap in each child, so a new sample visits only the children that it could
// change, and the root names the next.
#include <algorithm>

#include "op_cpu/levels.h"
#include "op_cpu/lib/clouds/clouds.h"
#include "op_cpu/lib/clouds/point_tree.h"
#include "op_cpu/threads.h"
#include "op_host/farthest_point_sample/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr float kFirstGap = 1e10F;
constexpr int64_t kSamplesWorthSorting = 32;

struct Farthest {
  float gap;
  int32_t index;
};

// The lower index wins a tie.
template <size_t kCount>
Farthest FarthestOf(const std::array<float, kCount>& gaps, const std::array<int32_t, kCount>& indices) {
  Floats largest = Load(gaps.data());
  for (size_t i = kLanes; i < kCount; i += kLanes) largest = xsimd::max(largest, Load(&gaps[i]));
  const float gap = xsimd::reduce_max(largest);
  Ints lowest(INT32_MAX);
  for (size_t i = 0; i < kCount; i += kLanes) {
    const auto tied = xsimd::batch_bool_cast<int32_t>(Load(&gaps[i]) == gap);
    lowest = xsimd::min(lowest, xsimd::select(tied, Ints::load_unaligned(&indices[i]), Ints(INT32_MAX)));
  }
  return {gap, xsimd::reduce_min(lowest)};
}

class Sampler {
 public:
  Sampler(Arena& arena, int64_t capacity)
      : tree_(arena, capacity),
        gaps_(arena.Take<LeafGaps>(PointTree::LeavesFor(capacity))),
        farthest_(arena.Take<Children>(PointTree::NodesFor(capacity))) {}

  void Run(const View<2>& cloud, bool mayIndex, int32_t* row, int64_t samples, int64_t step) {
    tree_.Build(cloud, mayIndex && samples >= kSamplesWorthSorting);
    Farthest next = tree_.Points().Count() > 0 ? Start(tree_.Root()) : Farthest{0, -1};
    for (int64_t sample = 0; sample < samples; ++sample) {
      row[sample * step] = next.index;
      if (next.gap == 0 || sample + 1 == samples) continue;
      next = Narrow(tree_.Root(), PointTree::CenterAt(tree_.Points()[next.index]));
    }
  }

 private:
  using LeafGaps = std::array<float, PointTree::kLeafPoints>;

  struct Children {
    std::array<float, PointTree::kChildren> gaps;
    std::array<int32_t, PointTree::kChildren> indices;
  };

  Farthest Start(const PointTree::Item& item) {
    if (!tree_.Has(item)) return {-1, -1};
    if (item.level == 0) {
      const auto& indices = tree_.LeafAt(item).index;
      LeafGaps& gaps = gaps_[item.number];
      for (size_t lane = 0; lane < gaps.size(); ++lane) gaps[lane] = indices[lane] >= 0 ? kFirstGap : -1;
      return FarthestOf(gaps, indices);
    }
    Children& children = farthest_[tree_.PlaceOf(item)];
    for (int64_t child = 0; child < PointTree::kChildren; ++child) Set(children, child, Start(item.Child(child)));
    return FarthestOf(children.gaps, children.indices);
  }

  Farthest Narrow(const PointTree::Item item, const PointTree::Center& sample) {
    if (item.level == 0) return NarrowLeaf(item, sample);
    const PointTree::Node& node = tree_.NodeAt(item);
    Children& children = farthest_[tree_.PlaceOf(item)];
    uint64_t reached =
        MaskOf(PointTree::kChildren, [&](int64_t i) { return node.Distances(i, sample) < Load(&children.gaps[i]); });
    while (reached != 0) {
      const int64_t child = TakeLowestBit(reached);
      Set(children, child, item.level == 1 ? NarrowLeaf(item.Child(child), sample) : Narrow(item.Child(child), sample));
    }
    return FarthestOf(children.gaps, children.indices);
  }

  Farthest NarrowLeaf(const PointTree::Item item, const PointTree::Center& sample) {
    const PointTree::Leaf& leaf = tree_.LeafAt(item);
    LeafGaps& gaps = gaps_[item.number];
    for (int64_t lane = 0; lane < PointTree::kLeafPoints; lane += kLanes) {
      xsimd::min(Load(&gaps[lane]), leaf.Distances(lane, sample)).store_unaligned(&gaps[lane]);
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

// The workspace. A cloud is one thread's task.
class Schedule {
 public:
  Schedule(Arena& arena, const SamplingProblem& problem, int threads)
      : problem_(problem), threads_(threads), table_(arena, problem.clouds), rooms_(arena, problem.clouds, threads) {}

  void Run(bool mayIndex) {
    const View<2>& out = problem_.indices;
    table_.ReadCounts();
    ParallelFor(threads_, out.shape[0], [&](int64_t cloud, int thread) {
      int32_t* row = static_cast<int32_t*>(out.data) + cloud * out.stride[0];
      rooms_.Make(table_, cloud, thread)
          .Run(table_.Rows(problem_.clouds.points, cloud), mayIndex, row, out.shape[1], out.stride[1]);
    });
  }

 private:
  const SamplingProblem& problem_;
  int threads_;
  CloudTable table_;
  CloudRooms<Sampler> rooms_;
};

}  // namespace

template <>
Plan MakePlan(const SamplingProblem& problem) {
  const auto [clouds, samples] = problem.indices.shape;
  const int64_t points = problem.clouds.Points();
  const int threads = ThreadsFor(static_cast<double>(20 * points + 150 * std::min(clouds * samples, points)), clouds);
  const auto run = [problem, threads, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule(arena, problem, threads).Run(mayIndex);
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, threads)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
