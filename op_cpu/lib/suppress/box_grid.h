// Gives each box of a list a slot, so that the boxes near any place fill a few runs of slots.
//
// The plane is cut into cells that are sized by a typical box, and a box belongs to the cell of its centre. Cells are
// hashed to a table with about a bucket for each box, so it does not matter how far apart the boxes lie. Neighbours in
// a row of cells get neighbouring buckets, which makes that row one run.
//
// The grid only narrows a search: a run may hold boxes that are not near. So the cells can be guessed from a sample.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/lib/rank/counting_sort.h"
#include "op_cpu/lib/rank/sort.h"
#include "op_cpu/lib/suppress/boxes.h"

namespace geomops::GEOMOPS_LEVEL {

// Two boxes are near each other if their IoU is above `threshold`.
class BoxGrid {
 public:
  BoxGrid(Arena& arena, int32_t count, Real threshold)
      : count_(count),
        threshold_(threshold),
        reachPerSide_((1 / std::max(threshold - kSlack, 0x1p-1000) - 1) / 2),
        slotOf_(arena.Take<int32_t>(count)),
        bucketStart_(arena.Take<int32_t>(2 * int64_t{count} + 1)) {}

  // Boxes keep their order within a bucket. Where cells would not pay, each box's slot is its place in the list.
  template <class Item>
  void Build(const Item* boxes, bool mayHaveCells) {
    hasCells_ = mayHaveCells && count_ >= kBoxesWorthCells && FitCells(SampleOf(boxes));
    if (hasCells_) return SortIntoBuckets(boxes);
    for (int32_t i = 0, count = count_; i < count; ++i) slotOf_[i] = i;
  }

  [[nodiscard]] bool HasCells() const { return hasCells_; }
  [[nodiscard]] uint32_t SlotOf(int64_t box) const { return slotOf_[box]; }

  // Calls visit(begin, end) for runs of slots that hold all boxes from the `first` on that are near `box`, until it
  // returns true.
  template <class Visit>
  [[gnu::always_inline]] bool AnyRunNear(const Box& box, Real area, int64_t first, const Visit& visit) const {
    if (!hasCells_) return visit(first, count_);
    const Cells cells = CellsNear(box);
    if (area < kTinyArea || cells.Tests() >= count_) return visit(0, count_);
    const auto buckets = static_cast<int32_t>(buckets_);
    for (int32_t row = cells.top; row < cells.top + cells.rows; ++row) {
      const int32_t left = BucketOf(cells.left, row);
      const int32_t wrapped = cells.columns - (buckets - left);  // past the end of the table
      if (visit(bucketStart_[left], bucketStart_[wrapped > 0 ? buckets : left + cells.columns])) return true;
      if (wrapped > 0 && visit(0, bucketStart_[wrapped])) return true;
    }
    return visit(bucketStart_[buckets], count_);  // the oversize boxes
  }

 private:
  static constexpr double kSlack = 0x1p-10;  // far more than all the roundings of an IoU
  // Near underflow those roundings have no bound.
  static constexpr Real kTinyArea = std::numeric_limits<Real>::min() * 0x1p26F;
  static constexpr int64_t kBoxesWorthCells = 400;
  static constexpr int64_t kSamples = 32;

  struct Axis {
    // Never falls as the position rises. What lies beyond the ends, or is NaN, shares the last cells.
    [[nodiscard]] int32_t Cell(double position) const {
      const double cell = (position - origin) * scale + 0x1p29;
      return static_cast<int32_t>(std::min(cell > 0 ? cell : 0, 0x1p30));
    }

    double origin;
    double scale;
    Real maxSide;  // longer boxes are oversize: they have a bucket of their own, which every search visits
  };

  // A rectangle of cells.
  struct Cells {
    static constexpr int64_t kTestsPerRow = 32;  // what starting a run costs

    [[nodiscard]] int64_t Tests() const { return rows * (columns + kTestsPerRow); }

    [[nodiscard]] bool Holds(int32_t column, int32_t row) const {
      return ((static_cast<uint32_t>(column - left) < static_cast<uint32_t>(columns)) &
              (static_cast<uint32_t>(row - top) < static_cast<uint32_t>(rows))) != 0;
    }

    int32_t left, columns, top, rows;
  };

  struct Sample {
    std::array<Box, kSamples> boxes;
    int64_t count = 0;
  };

  // How far from the centre of a box with this side the centre of a near one can be. They must touch; and their IoU
  // along one axis is over t too, which is farthest off centre for a box that holds this one and is 1/t as long.
  [[nodiscard]] double Reach(double side, int axis) const {
    return std::min(side * reachPerSide_, (side + axes_[axis].maxSide) * (0.5 + kSlack));
  }

  [[nodiscard]] Cells CellsNear(const Box& box) const {
    const auto edge = [&](int axis, double sign) {
      double reach = Reach(box.Side(axis), axis);
      if constexpr (kIsDouble<Real>) reach += std::abs(box.Center(axis)) * 0x1p-50 + 0x1p-1000;  // centres are rounded
      return axes_[axis].Cell(box.Center(axis) + sign * reach);
    };
    return {edge(0, -1), edge(0, 1) - edge(0, -1) + 1, edge(1, -1), edge(1, 1) - edge(1, -1) + 1};
  }

  [[nodiscard]] int32_t BucketOf(uint32_t column, uint32_t row) const {
    return static_cast<int32_t>((row * rowStep_ + column) & (buckets_ - 1));
  }

  [[nodiscard]] int32_t BucketOf(const Box& box) const {
    const int32_t ofCell = BucketOf(axes_[0].Cell(box.Center(0)), axes_[1].Cell(box.Center(1)));
    const bool oversize = ((box.Side(0) > axes_[0].maxSide) | (box.Side(1) > axes_[1].maxSide)) != 0;
    return oversize ? static_cast<int32_t>(buckets_) : ofCell;
  }

  template <class Item>
  Sample SampleOf(const Item* boxes) const {
    Sample sample;
    for (int64_t i = 0; i < kSamples; ++i) {
      const Box& box = sample.boxes[sample.count] = boxes[SamplePlace(i, count_)];
      int32_t copies = 0;  // padding must not size the cells
      for (int64_t j = 0; j < sample.count; ++j) copies += static_cast<int32_t>(sample.boxes[j].Equals(box));
      sample.count += box.Area() >= kTinyArea && copies == 0 ? 1 : 0;
    }
    return sample;
  }

  // False if, for the sample, cells would save less than half of the tests. Without them a box tests half of the
  // others.
  bool FitCells(const Sample& sample) {
    // Each row costs a search a separate run, while columns are nearly free.
    if (sample.count < kSamples / 4 || !FitAxis(sample, 0, /*cellsPerReach=*/2) || !FitAxis(sample, 1, 0.4))
      return false;
    for (buckets_ = 1; buckets_ < static_cast<uint32_t>(count_);) buckets_ *= 2;
    rowStep_ = static_cast<uint32_t>(buckets_ * 0.618034) | 1;  // the golden ratio spreads the rows evenly
    return TestsWithCells(sample) < sample.count * count_ / 4;
  }

  bool FitAxis(const Sample& sample, int axis, double cellsPerReach) {
    constexpr float kLowThreshold = 0.2F;  // below it, a box's own size says little of how far it reaches
    const int64_t count = sample.count;
    std::array<Real, kSamples> lows;
    std::array<Real, kSamples> sides;
    for (int64_t i = 0; i < count; ++i) {
      lows[i] = sample.boxes[i].low[axis];
      sides[i] = sample.boxes[i].Side(axis);
    }
    Axis& fitted = axes_[axis];
    fitted.origin = NthSmallest(lows.data(), count, count / 2);
    fitted.maxSide = threshold_ < kLowThreshold ? 2 * NthSmallest(sides.data(), count, count - 2) : kInfinity;
    fitted.scale = cellsPerReach / Reach(NthSmallest(sides.data(), count, count / 2), axis);
    return fitted.scale > 0 && fitted.scale < kInfinity;
  }

  [[nodiscard]] int64_t TestsWithCells(const Sample& sample) const {
    std::array<int32_t, kSamples> columns;
    std::array<int32_t, kSamples> rows;
    for (int64_t i = 0; i < sample.count; ++i) {
      columns[i] = axes_[0].Cell(sample.boxes[i].Center(0));
      rows[i] = axes_[1].Cell(sample.boxes[i].Center(1));
    }
    int64_t tests = 0;
    for (int64_t i = 0; i < sample.count; ++i) {
      const Cells cells = CellsNear(sample.boxes[i]);
      int32_t near = -1;  // without itself
      for (int64_t j = 0; j < sample.count; ++j) near += static_cast<int32_t>(cells.Holds(columns[j], rows[j]));
      tests += std::min<int64_t>(cells.Tests() + int64_t{near} * count_ / sample.count, count_);
    }
    return tests;
  }

  // slotOf_ holds each box's bucket until its slot is known.
  template <class Item>
  void SortIntoBuckets(const Item* boxes) {
    const BoxGrid grid = *this;  // in registers: a store might change anything else
    int32_t* const slots = slotOf_;
    for (int32_t i = 0; i < grid.count_; ++i) slots[i] = grid.BucketOf(boxes[i]);
    CountingSort(
        count_, int64_t{buckets_} + 1, [starts = bucketStart_](int64_t bucket) -> auto& { return starts[bucket]; },
        [slots](int32_t box, const auto& use) { use(slots[box]); },
        [slots](int32_t box, int32_t slot) { slots[box] = slot; });
  }

  int32_t count_;
  Real threshold_;
  double reachPerSide_;
  bool hasCells_ = false;
  std::array<Axis, 2> axes_{};
  uint32_t buckets_ = 0;  // a power of two
  uint32_t rowStep_ = 0;
  int32_t* slotOf_;
  int32_t* bucketStart_;
};

}  // namespace geomops::GEOMOPS_LEVEL
