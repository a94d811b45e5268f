// GIoU, DIoU, CIoU and their losses as docs/iou.md defines them, in double, and their gradients by central differences.
// This shares nothing with the library, whose formulas are held to it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "tests/c/call.h"
#include "tests/c/harness.h"

// Its checks pass any pair that is too odd for float32 to be near the truth.
class Definition {
 public:
  using Corners = std::array<double, 4>;
  using Pair = std::array<Corners, 2>;

  Definition(const Call& call, bool loss)
      : mode_(call.Text("mode")[call.Text("mode").find('_') + 1]),
        dialect_(call.Text("mode").size() > 4),
        mmdet_(call.Text("mode")[0] == 'm'),
        loss_(loss),
        eps_(call.Real("eps")),
        sets_{Read(call["bBoxes"]), Read(call["gtBoxes"])} {}

  void CheckValue(int64_t row, int64_t column, float value) const {
    const Pair pair{sets_[0][row], sets_[1][column]};
    if (IsOrdinary(pair)) CheckNear(value, Value(pair, Weight(pair)), Rounding(pair));
  }

  // Of one coordinate of the first box or the second.
  void CheckGradient(int64_t row, int set, int coordinate, double incoming, float gradient) const {
    const Pair pair{sets_[0][row], sets_[1][row]};
    const double step = 1e-6 * ShortestSide(pair);
    if (!IsOrdinary(pair) || !(std::abs(incoming) < 1e6) || IsNearAKink(pair, coordinate % 2, 2 * step)) return;
    const auto moved = [&](double by) {
      Pair other = pair;
      other[set][coordinate] += by;
      return Value(other, Weight(pair));  // the weight counts as a constant
    };
    const double allowed = 4 * Rounding(pair) * std::abs(incoming) / ShortestSide(pair) + 1e-30;
    CheckNear(gradient, incoming * (moved(step) - moved(-step)) / (2 * step), allowed);
  }

 private:
  enum Mode : char { kPlain = 'i', kGeneralized = 'g', kDistance = 'd', kComplete = 'c' };

  static std::vector<Corners> Read(const Tensor& boxes) {
    std::vector<Corners> all(boxes.shape[0]);
    for (int64_t element = 0; element < boxes.Count(); ++element) all[element / 4][element % 4] = boxes.Float(element);
    return all;
  }

  static double Side(const Corners& box, int axis) { return box[axis + 2] - box[axis]; }
  static double ShortestSide(const Pair& pair) {
    return std::min({Side(pair[0], 0), Side(pair[0], 1), Side(pair[1], 0), Side(pair[1], 1)});
  }
  static double Reach(const Pair& pair) {
    double sum = 0;
    for (const Corners& box : pair) {
      for (const double coordinate : box) sum += std::abs(coordinate);
    }
    return sum / 8;
  }
  // Centres are rounded to float32, which costs more the farther out a box lies.
  static double Rounding(const Pair& pair) { return 1e-6 + 2e-7 * Reach(pair) / ShortestSide(pair); }

  bool IsOrdinary(const Pair& pair) const {
    return eps_ <= 1 && Reach(pair) < 1e6 && ShortestSide(pair) > 1e-3 && !std::isnan(Weight(pair)) &&
           !IsNearAStep(pair);
  }

  // Where mmdetection's GIoU starts to raise an area, or its CIoU to count the shapes.
  bool IsNearAStep(const Pair& pair) const {
    const auto [iou, either] = AreasOf(pair);
    if (mode_ == kGeneralized) return mmdet_ && either < 1.01 * eps_;
    return mmdet_ && std::abs(iou - 0.5) < Rounding(pair);
  }

  // Edges that coincide share their gradient, as central differences do. Boxes that only touch do not.
  bool IsNearAKink(const Pair& pair, int axis, double within) const {
    const auto& [a, b] = pair;
    const auto almost = [&](int edge) { return a[edge] != b[edge] && std::abs(a[edge] - b[edge]) < within; };
    const double overlap = std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]) + Margin();
    return almost(axis) || almost(axis + 2) || std::abs(overlap) < within + 2e-7 * Reach(pair);
  }

  double Margin() const { return mode_ == kPlain ? eps_ : 0; }
  double AreaEps() const {
    if (!loss_ || (mmdet_ && mode_ == kGeneralized)) return 0;
    return mode_ == kComplete && !dialect_ ? 1e-7 : eps_;
  }

  struct Areas {
    double iou, either;
  };
  Areas AreasOf(const Pair& pair) const {
    const auto& [a, b] = pair;
    const auto area = [&](const Corners& box) {
      return std::max(Side(box, 0) + Margin(), 0.0) * std::max(Side(box, 1) + Margin(), 0.0);
    };
    const double shared =
        area({std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
    const double either = area(a) + area(b) - shared;
    return {shared / (either + AreaEps()), either};
  }

  double Mismatch(const Pair& pair) const {
    const auto& [a, b] = pair;
    const double taller = dialect_ ? eps_ : 0;
    const double turn = std::atan(Side(a, 0) / (Side(a, 1) + taller)) - std::atan(Side(b, 0) / (Side(b, 1) + taller));
    return 4 / (M_PI * M_PI) * turn * turn;
  }

  // NaN for boxes that are all but equal, where float32 may find 0 / 0.
  double Weight(const Pair& pair) const {
    if (mode_ != kComplete || (mmdet_ && AreasOf(pair).iou <= 0.5)) return 0;
    const double mismatch = Mismatch(pair);
    const double divisor = 1 - AreasOf(pair).iou + mismatch + eps_;
    return divisor > 1e-6 ? mismatch / divisor : NAN;
  }

  double Value(const Pair& pair, double weight) const {
    const auto& [a, b] = pair;
    auto [value, either] = AreasOf(pair);
    const double width = std::max(a[2], b[2]) - std::min(a[0], b[0]);
    const double height = std::max(a[3], b[3]) - std::min(a[1], b[1]);
    const double dx = (a[0] + a[2] - b[0] - b[2]) / 2;
    const double dy = (a[1] + a[3] - b[1] - b[3]) / 2;
    if (mode_ == kGeneralized) value -= (width * height - either) / (width * height + AreaEps());
    if (mode_ == kDistance || mode_ == kComplete) {
      value -= (dx * dx + dy * dy) / (width * width + height * height + (loss_ ? AreaEps() : eps_));
    }
    if (mode_ == kComplete) value -= weight * Mismatch(pair);
    return loss_ ? 1 - value : value;
  }

  static void CheckNear(double found, double truth, double allowed) {
    if (!(std::abs(found - truth) <= allowed))
      harness::Fail("the formula gives ", found, ", and the definition ", truth);
  }

  char mode_;  // the first letter of its name, after any package's
  bool dialect_;
  bool mmdet_;
  bool loss_;
  double eps_;
  std::array<std::vector<Corners>, 2> sets_;
};
