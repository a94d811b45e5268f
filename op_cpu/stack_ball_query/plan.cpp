// Stacked ball query. The points go by once, in order, and each joins the balls that hold it and still have room.
// So rows come out sorted, and the order of the points in space does not matter.
#include <algorithm>

#include "op_cpu/elements.h"
#include "op_cpu/levels.h"
#include "op_cpu/sort.h"
#include "op_cpu/stack_ball_query/ball_table.h"
#include "op_cpu/threads.h"
#include "op_host/stack_ball_query/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kBlock = 256;           // points read at a time
constexpr int64_t kFirstBlock = 32;       // enough to choose between brute force and the table
constexpr int64_t kBallsWorthTable = 64;  // with fewer, testing all costs about as much as one look-up
constexpr int64_t kTestsPerInsert = 256;  // listing a ball in the table costs about this many distance tests
constexpr int64_t kTestsPerHit = 48;      // and finding a point through the table, this many
constexpr double kNanosecondsPerPoint = 3;
constexpr double kNanosecondsPerCenter = 150;

// Some centres of one batch, and all of its points.
struct Task {
  int64_t firstPoint;
  int64_t points;
  const Ranked* centers;
  int64_t centerCount;
};

// One thread's search, with room for `capacity` centres.
class Search {
 public:
  Search(Arena& arena, const BallQueryProblem& problem, int64_t capacity)
      : problem_(problem),
        samples_(static_cast<int32_t>(problem.indices.shape[1])),
        balls_(arena.Take<Ball>(capacity)),
        table_(arena, capacity, {problem.hollowSquared, problem.radiusSquared}) {}

  void Run(const Task& task, bool mayIndex) {
    task_ = task;
    next_ = 0;
    ReadCenters();
    // Brute force comes first, and goes on for as long as it finds points about as fast as the table would.
    bool sparse = false;
    while (open_ > 0 && next_ < task.points) {
      if (mayIndex && sparse && open_ >= kBallsWorthTable && task.points - next_ > kTestsPerInsert) {
        LookUpBlocks();
      } else {
        const int64_t count = ReadBlock(next_ == 0 ? kFirstBlock : kBlock);
        sparse = ScanBlock(count) * kTestsPerHit < open_ * count;
      }
      DropFullBalls();
    }
    for (int32_t i = 0; i < open_; ++i) Pad(balls_[i]);
  }

 private:
  void ReadCenters() {
    const std::array<int64_t, 2> stride = problem_.centers.stride;
    open_ = static_cast<int32_t>(task_.centerCount);
    WithFloats(problem_.centers, [&](const auto* data) {
      for (int32_t i = 0; i < open_; ++i) {
        const int64_t center = task_.centers[i].index;
        const auto* xyz = data + center * stride[0];
        int32_t* row = static_cast<int32_t*>(problem_.indices.data) + center * problem_.indices.stride[0];
        balls_[i] = {Widen(xyz[0]), Widen(xyz[stride[1]]), Widen(xyz[2 * stride[1]]), 0, row};
      }
    });
  }

  int64_t ReadBlock(int64_t most) {
    const int64_t count = std::min(most, task_.points - next_);
    block_.Read(Transposed(problem_.points), task_.firstPoint + next_, count);
    return count;
  }

  // Tests every open ball against the block's points. Returns how many joined one.
  int64_t ScanBlock(int64_t count) {
    int64_t hits = 0;
    const int64_t step = problem_.indices.stride[1];
    const Shell shell{problem_.hollowSquared, problem_.radiusSquared};
    for (int32_t b = 0; b < open_; ++b) {
      Ball ball = balls_[b];
      for (int64_t first = 0; first < count && ball.found < samples_; first += kMaskBits) {
        uint64_t inside = shell.Hits(std::min(kMaskBits, count - first), [&](int64_t i) {
          const auto& [x, y, z] = block_.at;
          const int64_t p = first + i;
          return SquaredDistance(ball.x - Load(&x[p]), ball.y - Load(&y[p]), ball.z - Load(&z[p]));
        });
        while (inside != 0 && ball.found < samples_) {
          ball.row[ball.found++ * step] = static_cast<int32_t>(next_ + first + TakeLowestBit(inside));
        }
      }
      hits += ball.found - balls_[b].found;
      balls_[b].found = ball.found;
    }
    next_ += count;
    return hits;
  }

  // Lists the open balls in the table and looks points up in it, until so many are full that a new table pays.
  void LookUpBlocks() {
    table_.Build(balls_, open_);
    const auto& [x, y, z] = block_.at;
    const int64_t step = problem_.indices.stride[1];
    const int32_t samples = samples_;
    int64_t filled = 0;
    int64_t tests = 0;
    while (next_ < task_.points && filled < open_ && (2 * filled < open_ || tests < kTestsPerInsert * open_)) {
      const int64_t count = ReadBlock(kBlock);
      std::array<uint32_t, kBlock> buckets;
      for (int64_t i = 0; i < count; ++i) buckets[i] = table_.BucketOf(x[i], y[i], z[i]);

      // Points far from every ball are weeded out without a branch.
      std::array<int32_t, kBlock> near;
      int64_t nearCount = 0;
      for (int32_t i = 0; i < count; ++i) {
        const uint32_t size = table_.Size(buckets[i]);
        near[nearCount] = i;
        nearCount += size != 0 ? 1 : 0;
        tests += size + kLanes;
      }

      for (int64_t n = 0; n < nearCount; ++n) {
        table_.Prefetch(buckets[near[std::min(n + 4, nearCount - 1)]]);
        const int32_t i = near[n];
        const auto point = static_cast<int32_t>(next_ + i);
        table_.ForEachBallAround(buckets[i], x[i], y[i], z[i], [&](int32_t b) {
          Ball& ball = balls_[b];
          const int32_t found = ball.found;
          if (found == samples) return false;
          ball.row[found * step] = point;
          ball.found = found + 1;
          filled += found + 1 == samples ? 1 : 0;
          return true;
        });
      }
      next_ += count;
    }
  }

  void DropFullBalls() {
    const Ball* end = std::remove_if(balls_, balls_ + open_, [&](const Ball& ball) { return ball.found == samples_; });
    open_ = static_cast<int32_t>(end - balls_);
  }

  void Pad(const Ball& ball) const {
    const int32_t padding = ball.found > 0 ? ball.row[0] : 0;
    for (int64_t k = ball.found; k < samples_; ++k) ball.row[k * problem_.indices.stride[1]] = padding;
    if (ball.found == 0) ball.row[0] = -1;
  }

  const BallQueryProblem& problem_;
  int32_t samples_;
  Ball* balls_;
  int32_t open_ = 0;  // the balls that are not full come first
  BallTable table_;
  Task task_{};
  int64_t next_ = 0;  // the first point not yet seen
  Planes<3, kBlock> block_;
};

// The workspace, and the division of the centres among threads.
class Schedule {
 public:
  Schedule(Arena& arena, const BallQueryProblem& problem, int threads)
      : problem_(problem),
        threads_(threads),
        centerCount_(problem.centers.shape[0]),
        capacity_(std::min(CeilDiv(centerCount_, threads), BallTable::kMaxBalls)),
        tasks_(arena.Take<Task>(std::min(problem.centerCounts.shape[0], centerCount_) + 1 + centerCount_ / capacity_)),
        centers_(arena.Take<Ranked>(centerCount_)),
        spare_(arena.Take<Ranked>(centerCount_)),
        searchBytes_(BytesOf<Search>(problem, capacity_)),
        searches_(arena.Take<std::byte>(threads * searchBytes_)) {}

  void Run(bool mayIndex) {
    int64_t point = 0;
    int64_t center = 0;
    for (int64_t batch = 0; batch < problem_.centerCounts.shape[0]; ++batch) {
      const int64_t points = Count(problem_.pointCounts, batch, problem_.points.shape[1] - point);
      const int64_t centers = Count(problem_.centerCounts, batch, centerCount_ - center);
      AddBatch(point, points, center, centers);
      point += points;
      center += centers;
    }
    AddBatch(point, 0, center, centerCount_ - center);  // centres of no batch are empty balls
    ParallelFor(threads_, taskCount_, [&](int64_t task, int thread) {
      Arena arena(searches_ + thread * searchBytes_);
      Search(arena, problem_, capacity_).Run(tasks_[task], mayIndex);
    });
  }

 private:
  static int64_t Count(const View<1>& counts, int64_t batch, int64_t left) {
    return std::clamp<int64_t>(IntegerAt(counts, batch), 0, left);
  }

  // A batch with more than one thread's share is cut into slabs along x, so that most points are near one slab only.
  void AddBatch(int64_t firstPoint, int64_t points, int64_t firstCenter, int64_t count) {
    Ranked* centers = centers_ + firstCenter;
    WithFloats(problem_.centers, [&](const auto* data) {
      for (int64_t i = firstCenter; i < firstCenter + count; ++i) {
        centers_[i] = {Widen(data[i * problem_.centers.stride[0]]), static_cast<int32_t>(i)};
      }
    });
    const int64_t slabs = CeilDiv(count, capacity_);
    if (slabs > 1) centers = SortFalling(centers, spare_ + firstCenter, count);
    for (int64_t slab = 0; slab < slabs; ++slab) {
      const int64_t first = count * slab / slabs;
      tasks_[taskCount_++] = {firstPoint, points, centers + first, count * (slab + 1) / slabs - first};
    }
  }

  const BallQueryProblem& problem_;
  int threads_;
  int64_t centerCount_;
  int64_t capacity_;
  Task* tasks_;
  int64_t taskCount_ = 0;
  Ranked* centers_;
  Ranked* spare_;
  int64_t searchBytes_;
  std::byte* searches_;
};

}  // namespace

template <>
Plan MakePlan(const BallQueryProblem& problem) {
  const int64_t centers = problem.centers.shape[0];
  const double nanoseconds = static_cast<double>(problem.points.shape[1]) * kNanosecondsPerPoint +
                             static_cast<double>(centers) * kNanosecondsPerCenter;
  const int threads = ThreadsFor(nanoseconds, centers / kBallsWorthTable);
  const auto run = [problem, threads, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule(arena, problem, threads).Run(mayIndex);
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, threads)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
