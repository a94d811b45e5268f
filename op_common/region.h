// Where RoIAlign's samples lie, and which pixels they read. The chip's scalar unit and the CPU both run this, and
// python/geomops/_core/roi_align.py takes the same steps.
#pragma once

#include <cstdint>

#include "op_common/elementary.h"

namespace geomops::roi {

constexpr uint32_t kMostMaps = 8;
constexpr uint32_t kUprightColumns = 5;
constexpr uint32_t kTurnedColumns = 6;

// What all regions of a call share.
struct Pooling {
  int32_t rows;  // of bins
  int32_t columns;
  int32_t ratio;  // samples along each side of a bin; 0 for about one to a pixel
  bool aligned;
  bool turned;
};

// clang-format off
template <typename T> GEOMOPS_SHARED T Lesser(T a, T b) { return b < a ? b : a; }
template <typename T> GEOMOPS_SHARED T Greater(T a, T b) { return a < b ? b : a; }
template <typename T> GEOMOPS_SHARED T Magnitude(T a) { return a < 0 ? -a : a; }

// One number, for the formulas of lanewise.h.
template <typename Real>
struct Single {
  GEOMOPS_SHARED Single(Real given) : value(given) {}
  GEOMOPS_SHARED friend Single operator+(Single a, Single b) { return a.value + b.value; }
  GEOMOPS_SHARED friend Single operator-(Single a, Single b) { return a.value - b.value; }
  GEOMOPS_SHARED friend Single operator*(Single a, Single b) { return a.value * b.value; }
  GEOMOPS_SHARED friend Single Minimum(Single a, Single b) { return Lesser(a.value, b.value); }
  GEOMOPS_SHARED friend Single Maximum(Single a, Single b) { return Greater(a.value, b.value); }
  GEOMOPS_SHARED friend Single Abs(Single a) { return Magnitude(a.value); }

  Real value;
};
// clang-format on

// Of pixels, bins or samples along one axis.
struct Range {
  [[nodiscard]] GEOMOPS_SHARED int32_t Count() const { return end - first; }
  [[nodiscard]] GEOMOPS_SHARED bool Empty() const { return end <= first; }
  [[nodiscard]] GEOMOPS_SHARED bool Has(int32_t index) const { return first <= index && index < end; }
  GEOMOPS_SHARED bool operator!=(const Range& other) const { return first != other.first || end != other.end; }

  // At most `most` of them, from `start` on.
  [[nodiscard]] GEOMOPS_SHARED Range Piece(int32_t start, int32_t most) const {
    return {start, start + Lesser(most, end - start)};
  }

  int32_t first;
  int32_t end;
};

// Part of a map's axis. Only samples from Lowest to Highest can read it, and those beyond the whole axis read nothing.
struct Section : Range {
  template <typename Real>
  [[nodiscard]] GEOMOPS_SHARED Real Lowest() const {
    return static_cast<Real>(first - 1);
  }

  template <typename Real>
  [[nodiscard]] GEOMOPS_SHARED Real Highest() const {
    return static_cast<Real>(end);
  }

  int32_t size;  // of the whole axis
};

GEOMOPS_SHARED Section Whole(int32_t size) { return {{0, size}, size}; }

// A sample takes `fraction` of the pixel after this one, and the rest from this one. With no fraction it reads one.
template <typename Real>
struct Straddle {
  [[nodiscard]] GEOMOPS_SHARED int32_t Pixels() const { return fraction > 0 ? 2 : 1; }
  [[nodiscard]] GEOMOPS_SHARED Real Weight(int32_t step) const { return step == 0 ? 1 - fraction : fraction; }

  int32_t pixel;
  Real fraction;
};

template <typename Real>
GEOMOPS_SHARED Straddle<Real> StraddleAt(Real position, int32_t size) {
  const Real clamped = Lesser(Greater(position, Real{0}), static_cast<Real>(size - 1));
  const auto pixel = static_cast<int32_t>(clamped);
  return {pixel, clamped - static_cast<Real>(pixel)};
}

// All the pixels that samples from `low` to `high` may read.
template <typename Real>
GEOMOPS_SHARED Range PixelsUnder(Real low, Real high, int32_t size) {
  if (high < -1 || low > static_cast<Real>(size)) return {0, 0};
  const Straddle<Real> last = StraddleAt(high, size);
  return {StraddleAt(low, size).pixel, last.pixel + last.Pixels()};
}

// One axis of a region's grid.
template <typename Real>
class Bins {
 public:
  GEOMOPS_SHARED Bins() = default;

  GEOMOPS_SHARED Bins(Real start, Real side, int32_t bins, int32_t ratio)
      : start_(start), bin_(side / static_cast<Real>(bins)), samples_(ratio) {
    if (ratio > 0 || side <= 0) return;
    // ceil(side / bins), in integers, so that no division's rounding decides it.
    const auto whole = static_cast<int32_t>(side);
    samples_ = CeilDiv(static_cast<Real>(whole) < side ? whole + 1 : whole, bins);
  }

  [[nodiscard]] GEOMOPS_SHARED int32_t Samples() const { return samples_; }

  // Rounded as in torchvision. Within a bin it never falls, as an inverted region's samples are taken backwards.
  [[nodiscard]] GEOMOPS_SHARED Real Position(int32_t bin, int32_t sample) const {
    const Real middle = static_cast<Real>(bin_ < 0 ? samples_ - 1 - sample : sample) + Real{0.5F};
    return start_ + static_cast<Real>(bin) * bin_ + middle * bin_ / static_cast<Real>(samples_);
  }

  // The samples of a bin that lie from `low` to `high`. It bisects, so the others cost nothing.
  [[nodiscard]] GEOMOPS_SHARED Range Within(int32_t bin, Real low, Real high) const {
    const Real lowest = Position(bin, 0);
    const Real highest = Position(bin, samples_ - 1);
    if (highest < low || lowest > high) return {0, 0};
    return {lowest >= low ? 0 : CountBelow(bin, low, false), highest <= high ? samples_ : CountBelow(bin, high, true)};
  }

  [[nodiscard]] GEOMOPS_SHARED Range Pixels(Range bins, int32_t size) const {
    const int32_t lowest = bin_ < 0 ? bins.end - 1 : bins.first;
    const int32_t highest = bin_ < 0 ? bins.first : bins.end - 1;
    return PixelsUnder(Position(lowest, 0), Position(highest, samples_ - 1), size);
  }

 private:
  [[nodiscard]] GEOMOPS_SHARED int32_t CountBelow(int32_t bin, Real limit, bool orAt) const {
    Range open{0, samples_};
    while (!open.Empty()) {
      const int32_t middle = open.first + open.Count() / 2;
      const Real position = Position(bin, middle);
      const bool below = position < limit || (orAt && position == limit);
      open = below ? Range{middle + 1, open.end} : Range{open.first, middle};
    }
    return open.first;
  }

  Real start_ = 0;
  Real bin_ = 0;
  int32_t samples_ = 0;
};

template <typename Real>
struct Tap {
  int32_t pixel;
  Real weight;  // above 0
};

// The pixels of a section that one bin of an upright region reads, in order, each with the sum of its samples' weights.
template <typename Real>
class Taps {
 public:
  GEOMOPS_SHARED Taps(const Bins<Real>& axis, int32_t bin, const Section& section)
      : axis_(axis),
        bin_(bin),
        section_(section),
        left_(axis.Within(bin, section.Lowest<Real>(), section.Highest<Real>())) {
    LookAhead();
  }

  GEOMOPS_SHARED bool Next(Tap<Real>& tap) {
    while (carried_.weight > 0 || !left_.Empty()) {
      tap = carried_.weight > 0 ? carried_ : Tap<Real>{ahead_.pixel, 0};
      carried_ = {tap.pixel + 1, 0};
      for (; !left_.Empty() && ahead_.pixel == tap.pixel; ++left_.first, LookAhead()) {
        tap.weight += ahead_.Weight(0);
        carried_.weight += ahead_.Weight(1);
      }
      if (section_.Has(tap.pixel)) return true;
    }
    return false;
  }

 private:
  GEOMOPS_SHARED void LookAhead() {
    if (!left_.Empty()) ahead_ = StraddleAt(axis_.Position(bin_, left_.first), section_.size);
  }

  const Bins<Real>& axis_;
  int32_t bin_;
  Section section_;
  Range left_;  // samples
  Straddle<Real> ahead_{};
  Tap<Real> carried_{};
};

// A region in its map's pixels. A turned one's bins are measured from its centre, along its own sides.
template <typename Real>
struct Region {
  // False if it has no samples. A region that is not finite has none, nor has one that passes 2^30 pixels.
  GEOMOPS_SHARED bool Describe(const Real (&row)[kTurnedColumns], Real scale, const Pooling& pooling) {
    const Real shift = pooling.aligned ? 0.5F : 0.0F;
    x0 = row[1] * scale - shift;
    y0 = row[2] * scale - shift;
    width = pooling.turned ? row[3] * scale : row[3] * scale - shift - x0;
    height = pooling.turned ? row[4] * scale : row[4] * scale - shift - y0;
    if (!(IsModest(x0) && IsModest(y0) && IsModest(width) && IsModest(height))) return false;
    if (!pooling.aligned) {
      width = Greater(width, Real{1});
      height = Greater(height, Real{1});
    }
    if (pooling.turned && !Turn(row[5])) return false;
    x = Bins<Real>(pooling.turned ? width * -0.5F : x0, width, pooling.columns, pooling.ratio);
    y = Bins<Real>(pooling.turned ? height * -0.5F : y0, height, pooling.rows, pooling.ratio);
    return x.Samples() > 0 && y.Samples() > 0;
  }

  // What turns a bin's sum into its mean. It is never short, so that a mask that covers half a bin reaches 0.5.
  [[nodiscard]] GEOMOPS_SHARED Real Share() const {
    const Real samples = static_cast<Real>(x.Samples()) * static_cast<Real>(y.Samples());
    const Real share = 1 / samples;
    return share * samples < 1 ? share + share * kEpsilon : share;
  }

  static constexpr Real kEpsilon = sizeof(Real) == sizeof(float) ? 0x1p-23F : 0x1p-52F;

  Bins<Real> x;
  Bins<Real> y;
  Real x0 = 0;  // the first corner, or a turned region's centre
  Real y0 = 0;
  Real width = 0;
  Real height = 0;
  Real cosine = 1;
  Real sine = 0;

 private:
  GEOMOPS_SHARED static bool IsModest(Real value) { return Magnitude(value) <= 0x1p30F; }

  GEOMOPS_SHARED bool Turn(Real angle) {
    if (!(angle * 0 == 0)) return false;
    const auto direction = lanewise::Direction(Single<Real>(angle));
    cosine = direction.x.value;
    sine = direction.y.value;
    return true;
  }
};

// The image that a region names, or -1 if there is no such image.
template <typename Real>
GEOMOPS_SHARED int32_t ImageOf(Real number, int32_t images) {
  if (!(number >= 0 && number < 0x1p31F)) return -1;
  const auto image = static_cast<int32_t>(number);
  return image < images && static_cast<Real>(image) == number ? image : -1;
}

}  // namespace geomops::roi

template <>
inline constexpr bool geomops::lanewise::kHoldsDoubles<geomops::roi::Single<double>> = true;
