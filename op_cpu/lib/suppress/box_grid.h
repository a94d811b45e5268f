// The candidates of NMS, laid out by the grid cell of their centres so that a kept box tests only those near it.
//
// Cells are sized by a typical box and have no bounds: the endless grid is wound round a table with about a bucket for
// each box, so it does not matter how far apart the boxes lie. A row of cells is one run of vectors. The grid just
// narrows the search: every suppression is an exact test, and testing a box too many does no harm. So the grid may be
// guessed from a sample, and runs are rounded to whole vectors.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/lib/rank/sort.h"
#include "op_cpu/lib/suppress/boxes.h"

namespace geomops::GEOMOPS_LEVEL {

// `Item` is Box or RotatedBox. The grid knows the second by its bounds, of which it can only ask that they overlap.
template <class Item>
class BoxGrid {
 public:
  BoxGrid(Arena& arena, int64_t capacity, float threshold)
      : itemThreshold_(threshold),
        threshold_(kRotated && threshold < 1 ? 0 : threshold),
        reachPerSide_(1 / std::max(threshold_ - kSlack, 0x1p-1000) - 1),
        slotOf_(arena.Take<int32_t>(capacity)),
        bucketStart_(arena.Take<int32_t>(2 * capacity + 1)),
        loners_(arena.Take<uint64_t>(capacity / kMaskBits + 1)),
        blocks_(arena.Take<Block>(CeilDiv(capacity, kLanes))) {}

  // Greedy NMS of `count` candidates, best first, which the `settled` boxes before them suppress too.
  // Calls keep(rank) for each that is kept, and stops after `room` of them.
  template <class Keep>
  void Select(const Item* boxes, int64_t settled, int64_t count, int64_t room, bool mayIndex, const Keep& keep) {
    const Item* candidates = boxes + settled;
    Build(candidates, static_cast<int32_t>(count), mayIndex && settled + room >= kKeptWorthGrid);
    for (int64_t i = 0; i < settled; ++i) SuppressAround(boxes[i], 0);
    const bool beyondCache = indexed_ && count > kCandidatesInCache;
    if (beyondCache) FindLoners();
    for (int64_t rank = 0; rank < count && room > 0; ++rank) {
      const uint32_t slot = slotOf_[rank];
      if (!beyondCache || (loners_[slot / kMaskBits] >> slot % kMaskBits & 1) == 0) {
        if (blocks_[slot / kLanes].area[slot % kLanes] == kSuppressed) continue;
        SuppressAround(candidates[rank], rank + 1);
      }
      keep(rank);
      --room;
    }
  }

 private:
  static constexpr bool kRotated = std::is_same_v<Item, RotatedBox>;
  static constexpr float kSuppressed = kInfinity;  // in place of the area
  static constexpr double kSlack = 0x1p-10;        // far more than all the roundings of an IoU
  static constexpr float kTinyArea = 0x1p-100F;    // near underflow, where those roundings have no bound
  static constexpr float kLowThreshold = 0.2F;     // below it, a box's own size says little of how far it reaches
  static constexpr int64_t kCandidatesWorthGrid = 400;
  static constexpr int64_t kKeptWorthGrid = 64;
  static constexpr int64_t kCandidatesInCache = 1 << 15;
  static constexpr uint32_t kCrowd = 16;  // boxes in a row that are no loners
  static constexpr uint32_t kLeap = 64;
  static constexpr int64_t kAhead = 16;
  static constexpr int64_t kSamples = 32;
  static constexpr int64_t kTestsPerRow = 32;  // what starting a run costs

  struct Block : Item::MoreLanes {
    alignas(sizeof(Floats)) std::array<float, kLanes> x0, y0, x1, y1, area;
  };

  struct Axis {
    double origin;
    double scale;
    float maxSide;  // longer boxes go to a bucket of their own, which every kept box tests

    // Never falls as the position rises. What lies beyond the ends, or is NaN, shares the last cells.
    [[nodiscard]] int32_t Cell(double position) const {
      const double cell = (position - origin) * scale + 0x1p29;
      return static_cast<int32_t>(std::min(cell > 0 ? cell : 0, 0x1p30));
    }
  };

  // The cells that can hold what a box suppresses.
  struct Window {
    int32_t left, columns, top, rows;

    [[nodiscard]] int64_t Tests() const { return rows * (columns + kTestsPerRow); }
  };

  // How far apart the positions of a box with this side and a box that it suppresses can be. They must touch; and
  // their IoU along one axis is over t too, which is farthest off centre for a box that holds this one and is 1/t as
  // long.
  [[nodiscard]] double Reach(double side, int axis) const {
    return std::min(side * reachPerSide_, (side + axes_[axis].maxSide) * (1 + kSlack));
  }

  [[nodiscard]] Window WindowOf(const Box& box) const {
    const auto edge = [&](int axis, double sign) {
      return axes_[axis].Cell(box.Position(axis) + sign * Reach(box.Side(axis), axis));
    };
    return {edge(0, -1), edge(0, 1) - edge(0, -1) + 1, edge(1, -1), edge(1, 1) - edge(1, -1) + 1};
  }

  [[nodiscard]] int32_t BucketOf(uint32_t column, uint32_t row) const {
    return static_cast<int32_t>((row * rowStep_ + column) & (buckets_ - 1));
  }

  [[nodiscard]] bool IsOversize(const Box& box) const {
    return ((box.Side(0) > axes_[0].maxSide) | (box.Side(1) > axes_[1].maxSide)) != 0;
  }

  // Boxes keep their order within a bucket. Without an index there is one bucket.
  void Build(const Item* boxes, int32_t count, bool mayIndex) {
    count_ = count;
    indexed_ = mayIndex && count >= kCandidatesWorthGrid && threshold_ < 1 && Fit(boxes);
    if (indexed_) {
      SortIntoBuckets(boxes);
    } else {
      for (int32_t i = 0; i < count; ++i) slotOf_[i] = i;
    }
    for (int32_t i = 0; i < count; ++i) {
      if (count > kCandidatesInCache && i + kAhead < count) {
        const Block& block = blocks_[slotOf_[i + kAhead] / kLanes];
        for (const auto* plane : {&block.x0, &block.x1, &block.area}) __builtin_prefetch(plane);
      }
      Set(slotOf_[i], boxes[i]);
    }
    for (int64_t slot = count; slot % kLanes != 0; ++slot) Set(slot, Item{});
  }

  // Chooses the cells from a sample. False if, for the sample, they would save less than half of the tests.
  bool Fit(const Item* boxes) {
    std::array<Box, kSamples> sample;
    int64_t count = 0;
    for (int64_t i = 0; i < kSamples; ++i) {
      sample[count] = boxes[SamplePlace(i, count_)];
      count += sample[count].Area() >= kTinyArea ? 1 : 0;
    }
    if (count < kSamples / 4) return false;
    for (int axis = 0; axis < 2; ++axis) {
      std::array<float, kSamples> lows;
      std::array<float, kSamples> sides;
      for (int64_t i = 0; i < count; ++i) {
        lows[i] = sample[i].low[axis];
        sides[i] = sample[i].Side(axis);
      }
      axes_[axis].origin = 2.0 * NthSmallest(lows.data(), count, count / 2);
      axes_[axis].maxSide = threshold_ < kLowThreshold ? 2 * NthSmallest(sides.data(), count, count - 2) : kInfinity;
      // Each row costs a kept box a separate run, while columns are nearly free.
      axes_[axis].scale = (axis == 0 ? 2 : 0.4) / Reach(NthSmallest(sides.data(), count, count / 2), axis);
    }
    for (buckets_ = 1; buckets_ < static_cast<uint32_t>(count_);) buckets_ *= 2;
    rowStep_ = static_cast<uint32_t>(buckets_ * 0.618034) | 1;  // the golden ratio spreads the rows evenly
    return SampledTests(sample.data(), count) < count * count_ / 4;
  }

  // Brute force takes half of count_ for each box.
  [[nodiscard]] int64_t SampledTests(const Box* sample, int64_t count) const {
    std::array<int32_t, kSamples> columns;
    std::array<int32_t, kSamples> rows;
    for (int64_t i = 0; i < count; ++i) {
      columns[i] = axes_[0].Cell(sample[i].Position(0));
      rows[i] = axes_[1].Cell(sample[i].Position(1));
    }
    int64_t tests = 0;
    for (int64_t i = 0; i < count; ++i) {
      const Window window = WindowOf(sample[i]);
      int32_t near = -1;  // without itself
      for (int64_t j = 0; j < count; ++j) {
        near += (static_cast<uint32_t>(columns[j] - window.left) < static_cast<uint32_t>(window.columns)) &
                (static_cast<uint32_t>(rows[j] - window.top) < static_cast<uint32_t>(window.rows));
      }
      tests += std::min<int64_t>(window.Tests() + int64_t{near} * count_ / count, count_);
    }
    return tests;
  }

  // A counting sort. slotOf_ holds each box's bucket until its slot is known.
  void SortIntoBuckets(const Item* boxes) {
    const BoxGrid grid = *this;  // in registers: a store might change anything else
    const auto oversize = static_cast<int32_t>(buckets_);
    for (int32_t i = 0; i < grid.count_; ++i) {
      const Box& box = boxes[i];
      const int32_t bucket = grid.BucketOf(grid.axes_[0].Cell(box.Position(0)), grid.axes_[1].Cell(box.Position(1)));
      grid.slotOf_[i] = grid.IsOversize(box) ? oversize : bucket;
    }
    for (int32_t bucket = 0; bucket <= oversize; ++bucket) grid.bucketStart_[bucket] = 0;
    for (int32_t i = 0; i < grid.count_; ++i) ++grid.bucketStart_[grid.slotOf_[i]];
    for (int32_t bucket = 0; bucket < oversize; ++bucket) grid.bucketStart_[bucket + 1] += grid.bucketStart_[bucket];
    for (int32_t i = grid.count_ - 1; i >= 0; --i) grid.slotOf_[i] = --grid.bucketStart_[grid.slotOf_[i]];
  }

  void Set(uint32_t slot, const Item& box) {
    Block& block = blocks_[slot / kLanes];
    block.x0[slot % kLanes] = box.low[0];
    block.y0[slot % kLanes] = box.low[1];
    block.x1[slot % kLanes] = box.high[0];
    block.y1[slot % kLanes] = box.high[1];
    block.area[slot % kLanes] = box.Area();
    if constexpr (kRotated) box.Put(block, slot % kLanes);
  }

  // Calls visit(block) for the blocks that can hold what `box` suppresses from `firstRank` on, until it returns true.
  template <class Visit>
  [[gnu::always_inline]] bool AnyBlockNear(const Box& box, float area, int64_t firstRank, const Visit visit) const {
    const auto run = [&](uint32_t begin, uint32_t end) {
      if (begin == end) return false;
      for (Block *block = blocks_ + begin / kLanes, *last = blocks_ + (end - 1) / kLanes; block <= last; ++block) {
        if (visit(*block)) return true;
      }
      return false;
    };
    if (!indexed_) return run(firstRank, count_);
    const Window window = WindowOf(box);
    if (area < kTinyArea || window.Tests() >= count_) return run(0, count_);
    const auto buckets = static_cast<int32_t>(buckets_);
    for (int32_t row = window.top; row < window.top + window.rows; ++row) {
      const int32_t first = BucketOf(window.left, row);
      const int32_t wrapped = window.columns - (buckets - first);
      if (run(bucketStart_[first], bucketStart_[wrapped > 0 ? buckets : first + window.columns])) return true;
      if (wrapped > 0 && run(0, bucketStart_[wrapped])) return true;
    }
    return run(bucketStart_[buckets], count_);
  }

  static auto Suppresses(const Box& box, float area, const Block& block, float threshold) {
    const auto overlap = [&](const auto& low, const auto& high, int axis) {
      return xsimd::min(Load(high.data()), Floats(box.high[axis])) -
             xsimd::max(Load(low.data()), Floats(box.low[axis]));
    };
    // Areas are positive, so with one side clamped, boxes that are apart have no positive quotient.
    const Floats shared = xsimd::max(overlap(block.x0, block.x1, 0), Floats(0)) * overlap(block.y0, block.y1, 1);
    return Divide(shared, (Load(block.area.data()) + area) - shared) > threshold;
  }

  void SuppressAround(const Item box, int64_t firstRank) const {
    const float area = box.Area();
    if (!(area > 0) || threshold_ >= 1) return;
    AnyBlockNear(box, area, firstRank, [=, threshold = threshold_, itemThreshold = itemThreshold_](Block& block) {
      auto suppressed = Suppresses(box, area, block, threshold);
      if constexpr (kRotated) {
        if (xsimd::none(suppressed)) return false;
        suppressed = suppressed & box.Suppresses(block, itemThreshold);
      }
      xsimd::select(suppressed, Floats(kSuppressed), Load(block.area.data())).store_aligned(block.area.data());
      return false;
    });
  }

  // Taken by score, each box would miss the cache. Most boxes of a large scene overlap no other too much, and those
  // are found here in the table's own order. A crowd has none, so the search leaps once it is in one.
  void FindLoners() {
    for (int32_t word = 0; word <= count_ / kMaskBits; ++word) loners_[word] = 0;
    for (uint32_t slot = 0, crowd = 0; slot < static_cast<uint32_t>(count_); slot += crowd < kCrowd ? 1 : kLeap) {
      const Block& home = blocks_[slot / kLanes];
      const uint32_t lane = slot % kLanes;
      const Box box{{home.x0[lane], home.y0[lane]}, {home.x1[lane], home.y1[lane]}};
      const float area = home.area[lane];
      const auto meetsAnother = [&](const Block& block) {
        return (Suppresses(box, area, block, threshold_).mask() & ~(uint64_t{&block == &home} << lane)) != 0;
      };
      const bool alone = area < kSuppressed && !AnyBlockNear(box, area, 0, meetsAnother);
      loners_[slot / kMaskBits] |= uint64_t{alone} << slot % kMaskBits;
      crowd = alone ? 0 : crowd + 1;
    }
  }

  float itemThreshold_;
  float threshold_;  // for upright boxes
  double reachPerSide_;
  int32_t count_ = 0;
  bool indexed_ = false;
  std::array<Axis, 2> axes_{};
  uint32_t buckets_ = 0;  // a power of two
  uint32_t rowStep_ = 0;
  int32_t* slotOf_;  // by rank
  int32_t* bucketStart_;
  uint64_t* loners_;  // a bit for each slot
  Block* blocks_;
};

}  // namespace geomops::GEOMOPS_LEVEL
