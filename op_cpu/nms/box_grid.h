// The candidates of NMS, laid out by the grid cell of their centres so that a kept box tests only those near it.
//
// A row of cells is one run of vectors. The grid just narrows the search: every suppression is an exact test, and
// testing a box too many does no harm. So the grid may be guessed from a sample, and runs are rounded to whole vectors.
#pragma once

#include <algorithm>
#include <cmath>

#include "op_cpu/simd.h"
#include "op_cpu/sort.h"

namespace geomops::GEOMOPS_LEVEL {

struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;
  int64_t label;

  [[nodiscard]] float Side(int axis) const { return high[axis] - low[axis]; }
  // Twice the centre: that is one rounding, so the order of centres is kept.
  [[nodiscard]] float Position(int axis) const { return low[axis] + high[axis]; }
  // NaN for a box that can neither suppress nor be suppressed.
  [[nodiscard]] float Area() const {
    const float area = Side(0) * Side(1);
    return ((Side(0) > 0) & (area > 0) & (area < kInfinity)) != 0 ? area : kNan;
  }
};

class BoxGrid {
 public:
  BoxGrid(Arena& arena, int64_t capacity, float threshold, bool labelled)
      : threshold_(threshold),
        labelled_(labelled),
        reachPerSide_(1 / std::max(threshold - kSlack, 0x1p-1000) - 1),
        slotOf_(arena.Take<int32_t>(capacity)),
        cellStart_(arena.Take<int32_t>(capacity + 3)) {
    for (float** plane : {&x0_, &y0_, &x1_, &y1_, &area_}) *plane = arena.Take<float>(capacity + kLanes);
    for (int32_t** plane : {&labelLow_, &labelHigh_}) *plane = arena.Take<int32_t>(labelled ? capacity + kLanes : 0);
  }

  // Boxes come in the order of their scores, and keep it within a cell. Unless `indexed`, there is one cell.
  void Build(const Box* boxes, int32_t count, bool indexed) {
    count_ = count;
    indexed_ = indexed && threshold_ < 1 && Fit(boxes);
    if (indexed_) {
      SortIntoCells(boxes);
    } else {
      for (int32_t i = 0; i < count; ++i) slotOf_[i] = i;
    }
    for (int32_t i = 0; i < count; ++i) Set(slotOf_[i], boxes[i]);
    for (int64_t slot = count; slot < RoundUp<int64_t>(count, kLanes); ++slot) Set(slot, Box{});
  }

  [[nodiscard]] bool IsSuppressed(int64_t rank) const { return area_[slotOf_[rank]] == kSuppressed; }

  // Suppresses what overlaps `box` too much, among the candidates from `firstRank` on.
  void SuppressAround(const Box& box, int64_t firstRank) {
    const float area = box.Area();
    if (!(area > 0) || threshold_ >= 1) return;
    if (!indexed_) return Sweep(box, area, firstRank, count_);
    if (area < kTinyArea) return Sweep(box, area, 0, count_);
    const auto [left, right] = CellsNear(box, 0);
    const auto [top, bottom] = CellsNear(box, 1);
    const int64_t columns = axes_[0].cells;
    for (int64_t row = top; row <= bottom; ++row) {
      Sweep(box, area, cellStart_[row * columns + left], cellStart_[row * columns + right + 1]);
    }
    Sweep(box, area, cellStart_[OversizeCell()], count_);
  }

 private:
  static constexpr float kSuppressed = kInfinity;  // in place of the area
  static constexpr double kSlack = 0x1p-10;        // far more than all the roundings of an IoU
  static constexpr float kTinyArea = 0x1p-100F;    // near underflow, where those roundings have no bound
  static constexpr float kLowThreshold = 0.2F;     // below it, a box's own size says little of how far it reaches
  static constexpr int64_t kSamples = 32;

  struct Axis {
    float origin;
    float scale;
    int32_t cells;
    float maxSide;  // longer boxes go to a cell of their own, which every kept box tests

    // Never falls as the position rises. The outer cells extend to infinity.
    [[nodiscard]] int32_t Cell(float position) const {
      const float cell = (position - origin) * scale;
      return std::min(static_cast<int32_t>(std::min(cell > 0 ? cell : 0, 0x1p30F)), cells - 1);
    }
  };

  // How far apart the positions of a box with this side and a box that it suppresses can be. They must touch; and
  // their IoU along one axis is over t too, which is farthest off centre for a box that holds this one and is 1/t as
  // long.
  [[nodiscard]] double Reach(double side, int axis) const {
    return std::min(side * reachPerSide_, (side + axes_[axis].maxSide) * (1 + kSlack));
  }

  [[nodiscard]] std::array<int32_t, 2> CellsNear(const Box& box, int axis) const {
    const double position = static_cast<double>(box.low[axis]) + box.high[axis];
    const double reach = Reach(box.Side(axis), axis);
    return {axes_[axis].Cell(static_cast<float>(position - reach)),
            axes_[axis].Cell(static_cast<float>(position + reach))};
  }

  [[nodiscard]] int32_t OversizeCell() const { return axes_[0].cells * axes_[1].cells; }

  // Chooses cells from a sample, ignoring outliers. False if a typical box would reach most of them anyway.
  bool Fit(const Box* boxes) {
    std::array<double, 2> extent{};
    std::array<double, 2> reaches{};  // in the extent
    for (int axis = 0; axis < 2; ++axis) {
      std::array<float, kSamples> positions;
      std::array<float, kSamples> sides;
      int64_t count = 0;
      for (int64_t sample = 0; sample < kSamples; ++sample) {
        const Box& box = boxes[SamplePlace(sample, count_)];
        positions[count] = box.Position(axis);
        sides[count] = box.Side(axis);
        count += box.Area() >= kTinyArea && std::abs(positions[count]) < 0x1p100F ? 1 : 0;
      }
      if (count < kSamples / 4) return false;
      const float low = NthSmallest(positions.data(), count, 1);
      const float high = NthSmallest(positions.data(), count, count - 2);
      axes_[axis].origin = low - (high - low) / 8;
      axes_[axis].maxSide = threshold_ < kLowThreshold ? 2 * NthSmallest(sides.data(), count, count - 2) : kInfinity;
      extent[axis] = std::max((high - low) * 1.25, 0x1p-90);
      reaches[axis] = std::max(extent[axis] / Reach(NthSmallest(sides.data(), count, count / 2), axis), 1.0);
    }
    if (reaches[0] * reaches[1] < 8) return false;

    // Each row costs a kept box a separate run, while columns are free. There are no more cells than boxes.
    const double boxCount = count_;
    const double rows =
        std::clamp(std::min(reaches[1] / 2, std::sqrt(boxCount * reaches[1] / reaches[0] / 8)), 1.0, boxCount);
    const double columns = std::clamp(reaches[0] * 4, 1.0, boxCount / rows);
    axes_[0].cells = static_cast<int32_t>(columns);
    axes_[1].cells = static_cast<int32_t>(rows);
    for (int axis = 0; axis < 2; ++axis) axes_[axis].scale = static_cast<float>(axes_[axis].cells / extent[axis]);
    return true;
  }

  // A counting sort. slotOf_ holds each box's cell until its slot is known.
  void SortIntoCells(const Box* boxes) {
    const auto [x, y] = axes_;
    const int32_t oversizeCell = OversizeCell();
    const int32_t count = count_;
    for (int32_t i = 0; i < count; ++i) {
      const bool oversize = (boxes[i].Side(0) > x.maxSide) | (boxes[i].Side(1) > y.maxSide);
      const int32_t cell = y.Cell(boxes[i].Position(1)) * x.cells + x.Cell(boxes[i].Position(0));
      slotOf_[i] = oversize ? oversizeCell : cell;
    }
    for (int32_t cell = 0; cell <= oversizeCell; ++cell) cellStart_[cell] = 0;
    for (int32_t i = 0; i < count; ++i) ++cellStart_[slotOf_[i]];
    for (int32_t cell = 0; cell < oversizeCell; ++cell) cellStart_[cell + 1] += cellStart_[cell];
    for (int32_t i = count - 1; i >= 0; --i) slotOf_[i] = --cellStart_[slotOf_[i]];
  }

  void Set(int64_t slot, const Box& box) {
    x0_[slot] = box.low[0];
    y0_[slot] = box.low[1];
    x1_[slot] = box.high[0];
    y1_[slot] = box.high[1];
    area_[slot] = box.Area();
    if (labelled_) {
      labelLow_[slot] = static_cast<int32_t>(box.label);
      labelHigh_[slot] = static_cast<int32_t>(box.label >> 32);
    }
  }

  void Sweep(const Box box, float area, int64_t begin, int64_t end) const {
    if (begin == end) return;
    const BoxGrid grid = *this;  // in registers: a vector store might change anything else
    for (int64_t i = begin & -kLanes; i < end; i += kLanes) {
      const Floats width =
          xsimd::min(Load(grid.x1_ + i), Floats(box.high[0])) - xsimd::max(Load(grid.x0_ + i), Floats(box.low[0]));
      const Floats height =
          xsimd::min(Load(grid.y1_ + i), Floats(box.high[1])) - xsimd::max(Load(grid.y0_ + i), Floats(box.low[1]));
      // Areas are positive, so with one side clamped, boxes that are apart have no positive quotient.
      const Floats intersection = xsimd::max(width, Floats(0)) * height;
      const Floats areas = Load(grid.area_ + i);
      auto suppressed = Divide(intersection, (areas + area) - intersection) > grid.threshold_;
      if (grid.labelled_) {
        const auto sameLow = Ints::load_aligned(grid.labelLow_ + i) == static_cast<int32_t>(box.label);
        const auto sameHigh = Ints::load_aligned(grid.labelHigh_ + i) == static_cast<int32_t>(box.label >> 32);
        suppressed = suppressed && xsimd::batch_bool_cast<float>(sameLow && sameHigh);
      }
      xsimd::select(suppressed, Floats(kSuppressed), areas).store_aligned(grid.area_ + i);
    }
  }

  float threshold_;
  bool labelled_;
  double reachPerSide_;
  int32_t count_ = 0;
  bool indexed_ = false;
  std::array<Axis, 2> axes_{};
  int32_t* slotOf_;  // by rank
  int32_t* cellStart_;
  float *x0_, *y0_, *x1_, *y1_, *area_;
  int32_t *labelLow_, *labelHigh_;
};

}  // namespace geomops::GEOMOPS_LEVEL
