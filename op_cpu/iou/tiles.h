// Runs of boxes as planes, in the form that each kind of measure wants.
#pragma once

#include "op_common/penalized_iou.h"
#include "op_cpu/lib/formula/lanes.h"
#include "op_cpu/lib/io/elements.h"

namespace geomops::GEOMOPS_LEVEL {

using Formula = IouFormulaOf<Real>;

// One of the two sets of boxes.
struct Side {
  View<2> boxes;
  Formula formula;
  bool inDenominator;
};

// Every tile has From(i), a vector of boxes from the i-th on, and Overlap. A pairwise one has Repeated(i) too.

template <int64_t kCapacity>
class PlainTile {
  struct Boxes {
    Floats x0, y0, x1, y1, area;
  };

 public:
  PlainTile(const Side& side, int64_t first, int64_t count) {
    corners_.Read(side.boxes, first, count);
    auto& [x0, y0, x1, y1] = corners_.at;
    const Real eps = side.formula.margin;
    const bool inDenominator = side.inDenominator;
    for (int64_t i = 0; i < RoundUp(count, kLanes); ++i) {
      const Real area = ((x1[i] - x0[i]) + eps) * ((y1[i] - y0[i]) + eps);
      // Rounding keeps order, so adding eps to each corner first equals adding it to the smaller of two.
      x1[i] += eps;
      y1[i] += eps;
      // Vector min and max may drop a NaN, so it travels in the area. Adding -0 changes no other value.
      const bool hasNan = std::isunordered(x0[i], y0[i]) | std::isunordered(x1[i], y1[i]);
      const Real nanOrNothing = hasNan ? kNan : -0.0F;
      area_[i] = inDenominator ? area : nanOrNothing;
    }
  }

  [[nodiscard]] Boxes From(int64_t i) const {
    const auto& [x0, y0, x1, y1] = corners_.at;
    return {Load(&x0[i]), Load(&y0[i]), Load(&x1[i]), Load(&y1[i]), Load(&area_[i])};
  }

  [[nodiscard]] Boxes Repeated(int64_t i) const {
    const auto& [x0, y0, x1, y1] = corners_.at;
    return {x0[i], y0[i], x1[i], y1[i], area_[i]};
  }

  template <class Others>
  [[gnu::always_inline]] static Floats Overlap(const Boxes& a, const Others& b, const Formula& formula) {
    // xsimd::max returns a NaN in its first operand, here the result of infinity minus infinity.
    const Floats width = xsimd::max(xsimd::min(b.x1, a.x1) - xsimd::max(b.x0, a.x0), Floats(0));
    const Floats height = xsimd::max(xsimd::min(b.y1, a.y1) - xsimd::max(b.y0, a.y0), Floats(0));
    const Floats intersection = width * height;
    const Floats areas = a.area + b.area;
    return Divide(intersection, formula.mode == IouMode::kIof ? areas : areas - intersection);
  }

 private:
  Planes<4, kCapacity> corners_;
  alignas(64) std::array<Real, kCapacity> area_;
};

// For the penalized measures, in which any NaN reaches the union. This one suits boxes that are used once.
template <int64_t kCapacity>
class CornerTile {
 public:
  using Boxes = lanewise::Box<Lanes>;

  CornerTile(const Side& side, int64_t first, int64_t count) : formula_(side.formula) {
    corners_.Read(side.boxes, first, count);
  }

  [[nodiscard]] Boxes From(int64_t i) const {
    const auto& [x0, y0, x1, y1] = corners_.at;
    return lanewise::BoxOf<Lanes>({Load(&x0[i]), Load(&y0[i])}, {Load(&x1[i]), Load(&y1[i])}, formula_);
  }

  template <class Any>
  [[gnu::always_inline]] static Floats Overlap(const Any& a, const Any& b, const Formula& formula) {
    return PenalizedIou(a, b, formula).floats;
  }

 protected:
  Formula formula_;
  Planes<4, kCapacity> corners_;
};

template <int64_t kCapacity>
class MeasuredTile : public CornerTile<kCapacity> {
  using Boxes = lanewise::Box<Lanes>;

 public:
  MeasuredTile(const Side& side, int64_t first, int64_t count) : CornerTile<kCapacity>(side, first, count) {
    auto& [area, centerX, centerY, angle] = measures_.at;
    for (int64_t i = 0; i < count; i += kLanes) {
      const Boxes boxes = CornerTile<kCapacity>::From(i);
      boxes.area.floats.store_aligned(&area[i]);
      boxes.center.x.floats.store_aligned(&centerX[i]);
      boxes.center.y.floats.store_aligned(&centerY[i]);
      boxes.angle.floats.store_aligned(&angle[i]);
    }
  }

  [[nodiscard]] Boxes From(int64_t i) const {
    return Gathered([i](const auto& plane) { return Load(&plane[i]); });
  }

  [[nodiscard]] Boxes Repeated(int64_t i) const {
    return Gathered([i](const auto& plane) { return plane[i]; });
  }

 private:
  template <class Read>
  [[nodiscard]] Boxes Gathered(const Read& read) const {
    const auto& [x0, y0, x1, y1] = this->corners_.at;
    const auto& [area, centerX, centerY, angle] = measures_.at;
    return {{read(x0), read(y0)}, {read(x1), read(y1)}, read(area), {read(centerX), read(centerY)}, read(angle)};
  }

  Planes<4, kCapacity> measures_;
};

}  // namespace geomops::GEOMOPS_LEVEL
