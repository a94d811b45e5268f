// Stacked ball query. The points go by once, in order, and each joins the balls that hold it and still have room.
// So rows come out sorted, and the order of the points in space does not matter.
#include <algorithm>

#include "op_cpu/levels.h"
#include "op_cpu/lib/clouds/clouds.h"
#include "op_cpu/lib/rank/sort.h"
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
constexpr int64_t kBallsInCache = 4096;   // a larger table is slower than another pass over the points,
constexpr int64_t kPointsPerBall = 128;   // unless there are more points than this for each of its balls
constexpr int64_t kSampledPoints = 128;

double Nanoseconds(int64_t points, int64_t centers) { return static_cast<double>(8 * points + 100 * centers); }

// Some centres of one batch, and all of its points.
struct Task {
  [[nodiscard]] int64_t PointCount() const { return points.shape[0]; }

  View<2> points;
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
        shell_{static_cast<Real>(problem.hollowSquared), static_cast<Real>(problem.radiusSquared)},
        table_(arena, capacity, shell_) {}

  void Run(const Task& task, bool mayIndex) {
    task_ = task;
    next_ = 0;
    ReadCenters();
    // Brute force comes first, and goes on for as long as it finds points about as fast as the table would.
    bool sparse = false;
    while (open_ > 0 && next_ < task.PointCount()) {
      if (mayIndex && sparse && open_ >= kBallsWorthTable && task.PointCount() - next_ > kTestsPerInsert) {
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
    const int64_t count = std::min(most, task_.PointCount() - next_);
    StopIfInterruptedEvery<16>(blocks_++);
    block_.Read(task_.points, next_, count);
    return count;
  }

  // Tests every open ball against the block's points. Returns how many joined one.
  int64_t ScanBlock(int64_t count) {
    int64_t hits = 0;
    const int64_t step = problem_.indices.stride[1];
    const Shell shell = shell_;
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
    const auto reach = static_cast<Real>(problem_.reach);
    Real low = kInfinity;
    Real high = -kInfinity;
    for (int32_t b = 0; b < open_; ++b) {  // a NaN changes neither
      low = std::min(low, balls_[b].x - reach);
      high = std::max(high, balls_[b].x + reach);
    }
    int64_t filled = 0;
    int64_t tests = 0;
    while (next_ < task_.PointCount() && filled < open_ && (2 * filled < open_ || tests < kTestsPerInsert * open_)) {
      const int64_t count = ReadBlock(kBlock);
      std::array<uint32_t, kBlock> buckets;
      std::array<int32_t, kBlock> near;
      int64_t nearCount = 0;
      for (int64_t first = 0; first < count; first += kMaskBits) {
        const int64_t end = std::min(first + kMaskBits, count);
        uint64_t inSlab = MaskOf(end - first, [&](int64_t i) {
          const Floats along = Load(&block_.at[0][first + i]);
          return (along >= low) & (along <= high);
        });
        if (inSlab == 0) continue;
        for (int64_t i = first; i < end; ++i) buckets[i] = table_.BucketOf(x[i], y[i], z[i]);
        while (inSlab != 0) {  // points far from every ball are weeded out without a branch
          const int64_t i = first + TakeLowestBit(inSlab);
          const uint32_t size = table_.Size(buckets[i]);
          near[nearCount] = static_cast<int32_t>(i);
          nearCount += size != 0 ? 1 : 0;
          tests += size + kLanes;
        }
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
  Shell shell_;
  BallTable table_;
  Task task_{};
  int64_t next_ = 0;  // the first point not yet seen
  int64_t blocks_ = 0;
  Planes<3, kBlock> block_;
};

// The workspace, and the division of the centres among threads.
class Schedule {
 public:
  Schedule(Arena& arena, const BallQueryProblem& problem, int threads)
      : problem_(problem),
        threads_(threads),
        centerCount_(problem.centers.shape[0]),
        capacity_(std::min(centerCount_, std::max(kBallsInCache, problem.points.shape[1] / kPointsPerBall))),
        tasks_(arena.Take<Task>(std::min(problem.centerCounts.shape[0], centerCount_) + 1 + threads +
                                centerCount_ / capacity_)),
        pointClouds_(arena, {Batched(Transposed(problem.points)), problem.pointCounts}),
        centerClouds_(arena, {Batched(problem.centers), problem.centerCounts}),
        centers_(arena.Take<Ranked>(centerCount_)),
        spare_(arena.Take<Ranked>(centerCount_)),
        searchBytes_(BytesOf<Search>(problem, capacity_)),
        searches_(arena.Take<std::byte>(threads * searchBytes_)) {}

  void Run(bool mayIndex) {
    for (int64_t i = 0; i < centerCount_; ++i) centers_[i] = AlongX(problem_.centers, i);
    pointClouds_.ReadCounts();
    centerClouds_.ReadCounts();
    const int64_t batches = problem_.centerCounts.shape[0];
    threads_ = ThreadsFor(ByBruteForce(batches), threads_);
    for (int64_t batch = 0; batch <= batches; ++batch) {
      const View<2> points = batch < batches ? pointClouds_.Points(batch) : View<2>{};  // centres of no batch find none
      AddBatch({points, nullptr, centerClouds_.Size(batch)}, centerClouds_.First(batch));
    }
    ParallelFor(threads_, taskCount_, [&](int64_t task, int thread) {
      Arena arena(searches_ + thread * searchBytes_);
      Search(arena, problem_, capacity_).Run(tasks_[task], mayIndex);
    });
  }

 private:
  // In nanoseconds. Small clouds take far less than their totals suggest.
  [[nodiscard]] double ByBruteForce(int64_t batches) const {
    double nanoseconds = 0;
    for (int64_t batch = 0; batch < batches; ++batch) {
      const auto centers = static_cast<double>(centerClouds_.Size(batch));
      nanoseconds += static_cast<double>(pointClouds_.Size(batch)) * (1 + centers / 4);
    }
    return nanoseconds;
  }

  // A batch that is more than one thread's share, or than one table holds, is cut into slabs along x. Each slab passes
  // quickly over the points that are not near it.
  void AddBatch(const Task& batch, int64_t firstCenter) {
    const int64_t count = batch.centerCount;
    const int64_t shares = CeilDiv(count * threads_, centerCount_);
    const Ranked* centers = centers_ + firstCenter;
    if (shares > 1 || count > capacity_) centers = SortFalling(centers_ + firstCenter, spare_ + firstCenter, count);
    if (shares <= 1 || batch.PointCount() == 0) return AddSlabs(batch, centers, count);

    // A share has as much work as the others. Scans are dense around the scanner, so a sample of the points counts too.
    std::array<Ranked, 2 * kSampledPoints> room;
    for (int64_t i = 0; i < kSampledPoints; ++i) {
      room[i] = AlongX(batch.points, SamplePlace(i, batch.PointCount()));
    }
    const Ranked* sample = SortFalling(room.data(), room.data() + kSampledPoints, kSampledPoints);
    const double shareWork = Nanoseconds(batch.PointCount(), count) / static_cast<double>(shares);
    int64_t first = 0;
    for (int64_t end = 0, sampled = 0, share = 1; end < count && share < shares; ++end) {
      while (sampled < kSampledPoints && !(sample[sampled].value <= centers[end].value)) ++sampled;
      if (Nanoseconds(batch.PointCount() * sampled / kSampledPoints, end) < shareWork * static_cast<double>(share))
        continue;
      AddSlabs(batch, centers + first, end - first);
      first = end;
      ++share;
    }
    AddSlabs(batch, centers + first, count - first);
  }

  void AddSlabs(const Task& batch, const Ranked* centers, int64_t count) {
    const int64_t slabs = CeilDiv(count, capacity_);
    for (int64_t slab = 0; slab < slabs; ++slab) {
      const int64_t first = count * slab / slabs;
      tasks_[taskCount_++] = {batch.points, centers + first, count * (slab + 1) / slabs - first};
    }
  }

  static Ranked AlongX(const View<2>& rows, int64_t row) {
    Ranked ranked{0, static_cast<int32_t>(row)};
    WithFloats(rows, [&](const auto* data) { ranked.value = static_cast<float>(Widen(data[row * rows.stride[0]])); });
    return ranked;
  }

  const BallQueryProblem& problem_;
  int threads_;
  int64_t centerCount_;
  int64_t capacity_;
  Task* tasks_;
  int64_t taskCount_ = 0;
  CloudTable pointClouds_;
  CloudTable centerClouds_;
  Ranked* centers_;
  Ranked* spare_;
  int64_t searchBytes_;
  std::byte* searches_;
};

}  // namespace

template <>
Plan MakePlan(const BallQueryProblem& problem) {
  const int64_t centers = problem.centers.shape[0];
  const int threads =
      ThreadsFor(Nanoseconds(problem.points.shape[1], centers), centers / (2 * kBallsWorthTable));  // shares are uneven
  const auto run = [problem, threads, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Arena arena(workspace);
    Schedule(arena, problem, threads).Run(mayIndex);
  };
  return {static_cast<uint64_t>(BytesOf<Schedule>(problem, threads)), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
