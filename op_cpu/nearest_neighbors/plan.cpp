// Nearest neighbours. Each centre walks a tree of boxes, the nearest child first, and leaves out those that are farther
// than its k-th point so far. The centres go in their order in space, so each walks much the same way as the last.
#include <algorithm>
#include <cmath>

#include "op_cpu/levels.h"
#include "op_cpu/lib/clouds/clouds.h"
#include "op_cpu/nearest_neighbors/packet_search.h"
#include "op_cpu/nearest_neighbors/single_search.h"
#include "op_cpu/threads.h"
#include "op_host/nearest_neighbors/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kCentersWorthSorting = 32;
constexpr int64_t kCentersPerTask = 256;

double Nanoseconds(int64_t centers, int64_t k) { return static_cast<double>(centers * (60 + 20 * k)); }

// The rows of one cloud's centres.
struct Results {
  template <class At>
  void Set(int64_t row, const At& neighborAt) const {
    float* distance = static_cast<float*>(distances.data) + row * distances.stride[0];
    int32_t* index = static_cast<int32_t*>(indices.data) + row * indices.stride[0];
    for (int64_t i = 0; i < indices.shape[1]; ++i) {
      const Neighbor neighbor = neighborAt(i);
      distance[i * distances.stride[1]] = static_cast<float>(squared ? neighbor.squared : std::sqrt(neighbor.squared));
      index[i * indices.stride[1]] = neighbor.index;
    }
  }

  View<2> distances;
  View<2> indices;
  bool squared;
};

// Equal centres, such as padding, follow each other and share a search.
template <class Search>
void SearchRun(const PointTree& tree, const SpaceOrder& centers, int64_t first, const Results& results) {
  Search search(tree, results.indices.shape[1]);
  const int64_t end = std::min(first + kCentersPerTask, centers.Count());
  const auto centerAt = [&](int64_t place) -> const Point& { return centers[centers.IndexAt(place)]; };
  for (int64_t place = first, done = 0; place < end; done += Search::kCenters) {
    std::array<Point, Search::kCenters> next;
    std::array<int64_t, Search::kCenters + 1> starts{place};
    for (int64_t i = 0; i < Search::kCenters; ++i) {
      next[i] = centerAt(std::min(place, end - 1));
      do place = std::min(place + 1, end);
      while (place < end && centerAt(place) == next[i]);
      starts[i + 1] = place;
    }
    if (done % 16 == 0) StopIfInterrupted();
    search.Run(next);
    for (int64_t i = 0; i < Search::kCenters; ++i) {
      for (int64_t copy = starts[i]; copy < starts[i + 1]; ++copy) {
        results.Set(centers.IndexAt(copy), [&](int64_t rank) { return search.At(i, rank); });
      }
    }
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
    // The lower index wins a tie, so only the first k copies of a point matter.
    tree.Build(points_.Points(cloud), sort, /*copies=*/k);
    tree.FindLeastIndices(tree.Root());
    centers.Read(centers_.Points(cloud), sort);
    const int64_t points = tree.Points().Count();
    if (points == 0) return Clear(results);
    if (centers.Count() < count) Clear(results);
    const auto searchRun = PacketSearch::Pays(points, count, k) ? SearchRun<PacketSearch> : SearchRun<SingleSearch>;
    const int64_t tasks = CeilDiv(centers.Count(), kCentersPerTask);
    ParallelFor(ThreadsFor(Nanoseconds(count, k), std::min<int64_t>(tasks, team_)), tasks,
                [&](int64_t task, int /*thread*/) { searchRun(tree, centers, task * kCentersPerTask, results); });
  }

  [[nodiscard]] Results ResultsOf(int64_t cloud) const {
    return {centers_.Rows(problem_.distances, cloud), centers_.Rows(problem_.indices, cloud), problem_.squared};
  }

  static void Clear(const Results& results) {
    for (int64_t row = 0; row < results.indices.shape[0]; ++row)
      results.Set(row, [](int64_t /*rank*/) { return Neighbor{}; });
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
