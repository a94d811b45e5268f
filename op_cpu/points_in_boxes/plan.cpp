// Points in boxes on the CPU. A task takes a block of one cloud's points through its boxes, a group at a time.
//
// Whether a point is near a box, or in it, cannot be predicted. So no loop here branches on that: each works through a
// list, and writes what needs more work back to the start of that list.
#include <cmath>

#include "op_cpu/levels.h"
#include "op_cpu/points_in_boxes/box_group.h"
#include "op_cpu/threads.h"
#include "op_host/points_in_boxes/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

constexpr int64_t kBlockPoints = 4096;
constexpr int64_t kRunPoints = 512;  // so that the lists of a run stay in the nearest cache

// They cover most of the points. The ends are the second most extreme of a sample, so that no outlier makes them thick.
Slabs SlabsFor(const Real* coordinates, int64_t count) {
  constexpr int64_t kSamples = 32;
  std::array<Real, 2> lows{kInfinity, kInfinity};
  std::array<Real, 2> highs{-kInfinity, -kInfinity};
  for (int64_t i = 0; i < kSamples; ++i) {
    const Real value = coordinates[SamplePlace(i, count)];
    lows = {std::min(lows[0], value), std::min(lows[1], std::max(value, lows[0]))};
    highs = {std::max(highs[0], value), std::max(highs[1], std::min(value, highs[0]))};
  }
  const Real range = highs[1] - lows[1];
  const Slabs slabs{lows[1] - range / 2, Slabs::kCount / (2 * range)};
  return range > 0 && std::isfinite(slabs.start) && std::isfinite(slabs.perUnit) ? slabs : Slabs{};
}

template <class T>
void Fill(const View<2>& out, T value) {
  T* const data = static_cast<T*>(out.data);
  const auto [rows, columns] = out.shape;
  if (out.stride[0] == columns && out.stride[1] == 1) return void(std::fill_n(data, rows * columns, value));
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) data[row * out.stride[0] + column * out.stride[1]] = value;
  }
}

class Block {
 public:
  // T is that of the output: bool for all boxes, or int32_t for the first.
  template <class T>
  void Search(const View<2>& points, const View<2>& boxes, Real margin, bool mayIndex, const View<2>& out) {
    constexpr bool kAll = std::is_same_v<T, bool>;
    const std::array<Slabs, kAxes> slabs = Read(points, mayIndex);
    Fill(out, static_cast<T>(kAll ? 0 : -1));
    int64_t open = points.shape[0];
    for (int64_t first = 0; first < boxes.shape[0] && open > 0; first += kMaskBits) {
      StopIfInterrupted();
      const BoxGroup group(boxes, first, margin, slabs);
      bool tested = false;
      for (int64_t run = 0; run < open; run += kRunPoints) {
        for (int64_t count = FindNear(group, run, std::min(run + kRunPoints, open)); count > 0; tested = true) {
          Test(group, count);
          count = kAll ? NoteAll(count, out, first) : NoteFirst(count, out, first);
        }
      }
      if (!kAll && tested && first + kMaskBits < boxes.shape[0]) open = DropFound(open, out);
    }
  }

 private:
  std::array<Slabs, kAxes> Read(const View<2>& points, bool mayIndex) {
    const int64_t count = points.shape[0];
    planes_.Read(points, 0, count);
    std::array<Slabs, kAxes> slabs;
    for (int axis = 0; axis < kAxes && mayIndex; ++axis) slabs[axis] = SlabsFor(planes_.at[axis].data(), count);
    for (int64_t i = 0; i < count; ++i) {
      const auto slab = [&](int axis) { return slabs[axis].Of(planes_.at[axis][i]) << 8 * axis; };
      openSlabs_[i] = slab(0) | slab(1) | slab(2);
    }
    for (int64_t i = 0; i < count; ++i) openPoints_[i] = static_cast<uint16_t>(i);
    return slabs;
  }

  int64_t FindNear(const BoxGroup& group, int64_t first, int64_t end) {
    int64_t count = 0;
#pragma GCC unroll 4
    for (int64_t i = first; i < end; ++i) count = KeepNear(count, openPoints_[i], group.Near(openSlabs_[i]));
    return count;
  }

  // Tests each point against the vector of boxes that has the lowest one near it.
  void Test(const BoxGroup& group, int64_t count) {
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i) {
      const uint16_t point = nearPoints_[i];
      const uint64_t first = __builtin_ctzll(nearBoxes_[i]) & (kMaskBits - kLanes);
      nearBoxes_[i] &= ~uint64_t{0} << kLanes << first;
      hits_[i] = group.Holding(planes_.at[0][point], planes_.at[1][point], planes_.at[2][point], first);
    }
  }

  // These two return how many points need another test.
  int64_t NoteFirst(int64_t count, const View<2> out, int64_t firstBox) {
    int64_t left = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t missed = hits_[i] == 0 ? -1 : 0;
      const int64_t box = firstBox + __builtin_ctzll(hits_[i] | missed);
      static_cast<int32_t*>(out.data)[nearPoints_[i] * out.stride[0]] = static_cast<int32_t>(box | missed);
      left = KeepNear(left, nearPoints_[i], nearBoxes_[i] & missed);
    }
    return left;
  }

  int64_t NoteAll(int64_t count, const View<2> out, int64_t firstBox) {
    bool* const flags = static_cast<bool*>(out.data) + firstBox * out.stride[1];
    int64_t left = 0;
    for (int64_t i = 0; i < count; ++i) {
      bool* const row = flags + nearPoints_[i] * out.stride[0];
      uint64_t hits = hits_[i];
      const bool any = hits != 0;
      hits |= any ? 0 : 1;  // a miss leaves the first flag as it is
      do {
        row[TakeLowestBit(hits) * out.stride[1]] |= any;
      } while (hits != 0);
      left = KeepNear(left, nearPoints_[i], nearBoxes_[i]);
    }
    return left;
  }

  int64_t KeepNear(int64_t count, uint16_t point, uint64_t boxes) {
    nearPoints_[count] = point;
    nearBoxes_[count] = boxes;
    return count + (boxes != 0 ? 1 : 0);
  }

  int64_t DropFound(int64_t open, const View<2> out) {
    int64_t left = 0;
    for (int64_t i = 0; i < open; ++i) {
      const uint16_t point = openPoints_[i];
      openPoints_[left] = point;
      openSlabs_[left] = openSlabs_[i];
      left += static_cast<const int32_t*>(out.data)[point * out.stride[0]] < 0 ? 1 : 0;
    }
    return left;
  }

  Planes<kAxes, kBlockPoints> planes_;
  // The points whose search goes on, and those of them that some boxes of the group may hold.
  alignas(64) std::array<int32_t, kBlockPoints> openSlabs_;
  std::array<uint16_t, kBlockPoints> openPoints_;
  std::array<uint16_t, kRunPoints> nearPoints_;
  std::array<uint64_t, kRunPoints> nearBoxes_;
  std::array<uint64_t, kRunPoints> hits_;
};

}  // namespace

template <>
Plan MakePlan(const PointsInBoxesProblem& problem) {
  const int64_t clouds = problem.points.shape[0];
  const int64_t points = problem.points.shape[1];
  const int64_t boxes = problem.boxes.shape[1];
  const int64_t blocks = CeilDiv(points, kBlockPoints);  // of a cloud
  const double nanosecondsPerPoint = 3 + static_cast<double>(boxes) * (problem.WantsAll() ? 0.1 : 0.01);
  const int threads = ThreadsFor(static_cast<double>(clouds * points) * nanosecondsPerPoint, clouds * blocks);
  const auto run = [=, mayIndex = UseSpatialIndexes()](std::byte* workspace, aclrtStream /*stream*/) {
    Block* const scratch = Arena(workspace).Take<Block>(threads);
    const auto search = problem.WantsAll() ? &Block::Search<bool> : &Block::Search<int32_t>;
    ParallelFor(threads, clouds * blocks, [&](int64_t task, int thread) {
      const int64_t cloud = task / blocks;
      const int64_t first = task % blocks * kBlockPoints;
      const int64_t count = std::min(kBlockPoints, points - first);
      (scratch[thread].*search)(RowsOf(problem.points, cloud, first, count), RowsOf(problem.boxes, cloud, 0, boxes),
                                static_cast<Real>(problem.margin), mayIndex, RowsOf(problem.out, cloud, first, count));
    });
  };
  Arena measure;
  measure.Take<Block>(threads);
  return {static_cast<uint64_t>(measure.Bytes()), run};
}

}  // namespace geomops::GEOMOPS_LEVEL
