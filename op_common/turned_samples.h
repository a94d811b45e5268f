// The samples of a turned region that read a section of the map. Its weights do not separate into rows and columns, so
// there are no taps to share.
#pragma once

#include "op_common/region.h"

namespace geomops::roi {

// More than rounding can move a sample that lands on a map of this size.
template <typename Real>
GEOMOPS_SHARED Real SlackOf(const Region<Real>& region, int32_t height, int32_t width) {
  return (Magnitude(region.x0) + Magnitude(region.y0) + static_cast<Real>(height + width)) * (8 * region.kEpsilon);
}

template <typename Real>
class TurnedSamples {
 public:
  GEOMOPS_SHARED TurnedSamples(const Region<Real>& region, const Section& rows, const Section& columns)
      : region_(region), rows_(rows), columns_(columns) {
    const Real slack = SlackOf(region, rows.size, columns.size);
    const Real cosine = region.cosine;
    const Real sine = region.sine;
    x_ = Around(columns, region.x0, slack);
    y_ = Around(rows, region.y0, slack);
    u_ = {x_.middle * cosine + y_.middle * sine, x_.reach * Magnitude(cosine) + y_.reach * Magnitude(sine)};
    v_ = {y_.middle * cosine - x_.middle * sine, y_.reach * Magnitude(cosine) + x_.reach * Magnitude(sine)};
  }

  // If either is false, a bin has no such sample.
  [[nodiscard]] GEOMOPS_SHARED bool MayMeetRow(int32_t binRow) const { return !Meeting(region_.y, binRow, v_).Empty(); }
  [[nodiscard]] GEOMOPS_SHARED bool MayMeetColumn(int32_t binColumn) const {
    return !Meeting(region_.x, binColumn, u_).Empty();
  }

  GEOMOPS_SHARED void Start(int32_t binRow, int32_t binColumn) {
    binRow_ = binRow;
    binColumn_ = binColumn;
    lines_ = Meeting(region_.y, binRow, v_);
    line_ = {0, 0};
  }

  // One of the pixels that the sample straddles may lie outside the section.
  GEOMOPS_SHARED bool Next(Straddle<Real>& row, Straddle<Real>& column) {
    for (;;) {
      while (!line_.Empty()) {
        const Real u = region_.x.Position(binColumn_, line_.first++);
        const Real x = u * region_.cosine - across_ * region_.sine + region_.x0;
        const Real y = u * region_.sine + across_ * region_.cosine + region_.y0;
        if (!Reads(columns_, x) || !Reads(rows_, y)) continue;
        row = StraddleAt(y, rows_.size);
        column = StraddleAt(x, columns_.size);
        return true;
      }
      if (lines_.Empty()) return false;
      StartLine();
    }
  }

 private:
  static constexpr int32_t kShortLine = 8;

  struct Interval {
    Real middle;
    Real reach;
  };

  GEOMOPS_SHARED static Interval Around(const Section& section, Real origin, Real slack) {
    const Real half = (section.Highest<Real>() - section.Lowest<Real>()) / 2;
    return {section.Lowest<Real>() + half - origin, half + slack};
  }

  GEOMOPS_SHARED static Range Meeting(const Bins<Real>& axis, int32_t bin, const Interval& interval) {
    return axis.Within(bin, interval.middle - interval.reach, interval.middle + interval.reach);
  }

  GEOMOPS_SHARED static bool Reads(const Section& section, Real position) {
    return position >= section.Lowest<Real>() && position <= section.Highest<Real>();
  }

  // A long line of samples is cut to where it crosses the section.
  GEOMOPS_SHARED void StartLine() {
    across_ = region_.y.Position(binRow_, lines_.first++);
    line_ = {0, region_.x.Samples()};
    if (line_.end <= kShortLine) return;
    Real low = u_.middle - u_.reach;
    Real high = u_.middle + u_.reach;
    Cut(x_.middle + across_ * region_.sine, x_.reach, region_.cosine, low, high);
    Cut(y_.middle - across_ * region_.cosine, y_.reach, region_.sine, low, high);
    line_ = region_.x.Within(binColumn_, low, high);
  }

  // Keeps the u for which u * slope is within `reach` of `middle`.
  GEOMOPS_SHARED static void Cut(Real middle, Real reach, Real slope, Real& low, Real& high) {
    if (Magnitude(slope) < 0x1p-20F) return;
    low = Greater(low, middle / slope - reach / Magnitude(slope));
    high = Lesser(high, middle / slope + reach / Magnitude(slope));
  }

  const Region<Real>& region_;
  Section rows_;
  Section columns_;
  Interval x_;  // the section, from the region's centre
  Interval y_;
  Interval u_;  // what bounds it along the region's sides
  Interval v_;

  int32_t binRow_ = 0;
  int32_t binColumn_ = 0;
  Range lines_{};  // the bin's rows of samples that are still to come
  Range line_{};   // the samples that are left of this one
  Real across_ = 0;
};

}  // namespace geomops::roi
