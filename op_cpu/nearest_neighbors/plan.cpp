// Nearest neighbours. Each centre walks a tree of boxes, the nearest child first, and leaves out those that are farther
// than its k-th point so far. The centres go in their order in space, so each walks much the same way as the last.
#include <algorithm>
#include <cmath>

#include "op_cpu/clouds.h"
#include "op_cpu/levels.h"
#include "op_cpu/point_tree.h"
#include "op_cpu/threads.h"
#include "op_host/nearest_neighbors/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kCentersWorthSorting = 32;
constexpr int64_t kCentersPerTask = 256;

double Nanoseconds(int64_t centers, int64_t k) { return static_cast<double>(centers * (60 + 30 * k)); }

// The bits of a squared distance, and below them an index. As integers, these have the order of the result.
using Neighbor = uint64_t;

Neighbor NeighborOf(float squared, int32_t index) {
  return uint64_t{BitCast<uint32_t>(squared)} << 32 | static_cast<uint32_t>(index);
}

float SquaredOf(Neighbor neighbor) { return BitCast<float>(static_cast<uint32_t>(neighbor >> 32)); }

// The search of one centre after another. kFixed is k if that is known when compiling, and else 0.
template <int64_t kFixed>
class Search {
 public:
  Search(const PointTree& tree, int64_t k) : tree_(tree), k_(k) { std::fill_n(nearest_.begin(), k, Missing()); }

  const Neighbor* Run(const Point& center) {
    center_ = PointTree::CenterAt(center);
    limit_ = LimitFromLast(center);
    std::fill_n(nearest_.begin(), K(), Missing());
    if (tree_.Has(tree_.Root())) Visit(tree_.Root());
    return nearest_.data();
  }

 private:
  static Neighbor Missing() { return NeighborOf(kInfinity, -1); }
  [[nodiscard]] int64_t K() const { return kFixed > 0 ? kFixed : k_; }

  // Any k points bound the k-th nearest, and the last centre's are often nearly right.
  [[nodiscard]] float LimitFromLast(const Point& center) const {
    constexpr float kLargest = kBeyondNeighbors * (1 - 0x1p-24F);
    if (nearest_[K() - 1] == Missing()) return kLargest;
    float limit = 0;
    for (int64_t i = 0; i < K(); ++i) {
      const Point& point = tree_.Points()[static_cast<int32_t>(nearest_[i])];
      limit = std::max(limit, SquaredDistance(point[0] - center[0], point[1] - center[1], point[2] - center[2]));
    }
    return std::min(limit, kLargest);
  }

  void Visit(const PointTree::Item item) {
    if (item.level == 0) return VisitLeaf(tree_.LeafAt(item));
    const PointTree::Node& node = tree_.NodeAt(item);
    std::array<float, PointTree::kChildren> distances;
    uint64_t near = MaskOf(PointTree::kChildren, [&](int64_t i) {
      const Floats squared = node.Distances(i, center_);
      squared.store_unaligned(&distances[i]);
      return squared <= limit_;
    });
    while (near != 0) {
      int64_t nearest = __builtin_ctzll(near);
      for (uint64_t others = near & (near - 1); others != 0;) {
        const int64_t other = TakeLowestBit(others);
        nearest = distances[other] < distances[nearest] ? other : nearest;
      }
      if (item.level == 1) {
        VisitLeaf(tree_.LeafAt(item.Child(nearest)));
      } else {
        Visit(item.Child(nearest));
      }
      near ^= uint64_t{1} << nearest;
      near &= MaskOf(PointTree::kChildren, [&](int64_t i) { return Load(&distances[i]) <= limit_; });
    }
  }

  void VisitLeaf(const PointTree::Leaf& leaf) {
    std::array<float, PointTree::kLeafPoints> distances;
    uint64_t near = MaskOf(PointTree::kLeafPoints, [&](int64_t i) {
      const Floats squared = leaf.Distances(i, center_);
      squared.store_unaligned(&distances[i]);
      return squared <= limit_;
    });
    while (near != 0) {
      const int64_t lane = TakeLowestBit(near);
      Insert(NeighborOf(distances[lane], leaf.index[lane]));
    }
    limit_ = std::min(limit_, SquaredOf(nearest_[K() - 1]));
  }

  void Insert(Neighbor neighbor) {
    for (int64_t i = K() - 1; i > 0; --i) nearest_[i] = std::min(nearest_[i], std::max(nearest_[i - 1], neighbor));
    nearest_[0] = std::min(nearest_[0], neighbor);
  }

  const PointTree& tree_;
  int64_t k_;
  PointTree::Center center_;
  float limit_ = 0;  // no neighbour has a larger squared distance
  std::array<Neighbor, kMostNeighbors> nearest_;
};

// The rows of one cloud's centres.
struct Results {
  void Set(int64_t row, const Neighbor* neighbors) const {
    float* distance = static_cast<float*>(distances.data) + row * distances.stride[0];
    int32_t* index = static_cast<int32_t*>(indices.data) + row * indices.stride[0];
    for (int64_t i = 0; i < indices.shape[1]; ++i) {
      const float square = neighbors != nullptr ? SquaredOf(neighbors[i]) : kInfinity;
      distance[i * distances.stride[1]] = squared ? square : std::sqrt(square);
      index[i * indices.stride[1]] = neighbors != nullptr ? static_cast<int32_t>(neighbors[i]) : -1;
    }
  }

  View<2> distances;
  View<2> indices;
  bool squared;
};

template <int64_t kFixed>
void SearchRun(const PointTree& tree, const SpaceOrder& centers, int64_t first, const Results& results) {
  Search<kFixed> search(tree, results.indices.shape[1]);
  for (int64_t place = first; place < std::min(first + kCentersPerTask, centers.Count()); ++place) {
    const int32_t center = centers.IndexAt(place);
    results.Set(center, search.Run(centers[center]));
  }
}

// The workspace. Threads take whole clouds; if there are too few, several share the centres of each.
class Schedule {
 public:
  Schedule(Arena& arena, const NeighborProblem& problem, int threads)
      : problem_(problem),
        teams_(static_cast<int>(std::clamp<int64_t>(problem.points.Count(), 1, threads))),
        team_(threads / teams_),
        points_(arena, problem.points),
        centers_(arena, problem.centers),
        trees_(arena, problem.points, teams_),
        orders_(arena, problem.centers, teams_) {}

  void Run(bool mayIndex) {
    points_.ReadCounts();
    centers_.ReadCounts();
    const int64_t clouds = problem_.points.Count();
    ParallelFor(teams_, clouds, [&](int64_t cloud, int thread) { SearchCloud(cloud, thread, mayIndex); });
    if (problem_.centers.counts) Clear(ResultsOf(clouds));  // centres of no cloud
  }

 private:
  void SearchCloud(int64_t cloud, int thread, bool mayIndex) const {
    const Results results = ResultsOf(cloud);
    const auto [count, k] = results.indices.shape;
    if (count == 0) return;
    const bool sort = mayIndex && count >= kCentersWorthSorting;
    PointTree tree = trees_.Make(points_, cloud, thread);
    SpaceOrder centers = orders_.Make(centers_, cloud, thread);
    tree.Build(points_.Rows(problem_.points.points, cloud), sort);
    centers.Read(centers_.Rows(problem_.centers.points, cloud), sort);
    if (centers.Count() < count) Clear(results);
    const auto searchRun = k == 1 ? SearchRun<1> : k == 3 ? SearchRun<3> : SearchRun<0>;
    const int64_t tasks = CeilDiv(centers.Count(), kCentersPerTask);
    ParallelFor(ThreadsFor(Nanoseconds(count, k), std::min<int64_t>(tasks, team_)), tasks,
                [&](int64_t task, int /*thread*/) { searchRun(tree, centers, task * kCentersPerTask, results); });
  }

  [[nodiscard]] Results ResultsOf(int64_t cloud) const {
    return {centers_.Rows(problem_.distances, cloud), centers_.Rows(problem_.indices, cloud), problem_.squared};
  }

  static void Clear(const Results& results) {
    for (int64_t row = 0; row < results.indices.shape[0]; ++row) results.Set(row, nullptr);
  }

  const NeighborProblem& problem_;
  int teams_;
  int team_;  // threads
  CloudTable points_;
  CloudTable centers_;
  CloudRooms<PointTree> trees_;
  CloudRooms<SpaceOrder> orders_;
};

}  // namespace

template <>
Plan MakePlan(const NeighborProblem& problem) {
  const int64_t centers = problem.centers.Points();
  const int threads = ThreadsFor(
      Nanoseconds(centers, problem.indices.shape[2]) + static_cast<double>(15 * problem.points.Points()), centers);
  const auto run = [problem, threads, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule(arena, problem, threads).Run(mayIndex);
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, threads)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
