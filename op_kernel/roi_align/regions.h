// The scalar unit's part: it reads a region, and lists the weights that the vector pipe then takes as scalars.
#pragma once

#include "op_common/turned_samples.h"
#include "op_kernel/arch/floats.h"
#include "op_kernel/roi_align/tiling.h"

namespace geomops::kernel {

using roi::Range;
using roi::Section;
using Tap = roi::Tap<float>;
using Straddle = roi::Straddle<float>;

struct PlacedRegion : roi::Region<float> {
  int64_t index = -1;
  int32_t image = 0;
  int32_t level = 0;
};

class RegionReader {
 public:
  GEOMOPS_DEVICE RegionReader(GM_ADDR rois, GM_ADDR levels, const RoiTiling& tiling)
      : rois_(rois), levels_(levels), tiling_(tiling) {}

  // False if it has no samples, or its image or map is absent.
  GEOMOPS_DEVICE bool Read(int64_t index, PlacedRegion& region) const {
    float row[roi::kTurnedColumns] = {};
    const uint32_t columns = tiling_.pooling.turned ? roi::kTurnedColumns : roi::kUprightColumns;
    for (uint32_t column = 0; column < columns; ++column) {
      row[column] = FloatAt(AddressOf(rois_, tiling_.rois, index, column), tiling_.rois.type);
    }
    const int64_t level = tiling_.hasLevels ? LevelOf(index) : 0;
    region.index = index;
    region.image = roi::ImageOf(row[0], tiling_.images);
    if (region.image < 0 || level < 0 || level >= tiling_.mapCount) return false;
    region.level = static_cast<int32_t>(level);
    const RoiMap& map = tiling_.maps[level];
    return map.height > 0 && map.width > 0 && region.Describe(row, map.scale, tiling_.pooling);
  }

 private:
  GEOMOPS_DEVICE int64_t LevelOf(int64_t index) const {
    GM_ADDR level = AddressOf(levels_, tiling_.levels, index);
    if (tiling_.levels.type == ElementType::kInt32) return GlobalAt<int32_t>(level).GetValue(0);
    return GlobalAt<int64_t>(level).GetValue(0);
  }

  GM_ADDR rois_;
  GM_ADDR levels_;
  const RoiTiling& tiling_;
};

// The taps of neighbouring columns of bins within a section, for all the rows of bins to share.
template <int32_t kWidestSection>
class TapTable {
  static constexpr int32_t kMostBins = 64;
  static constexpr int32_t kMostTaps = kWidestSection + 2 * kMostBins;  // neighbours share two pixels, but for rounding

 public:
  // Takes bins from the front of `left`, and lists as many as fit. False once none has a tap.
  GEOMOPS_DEVICE bool Fill(const PlacedRegion& region, const Section& section, Range& left) {
    if (left.Empty()) return false;
    if (region.index != region_ || section != section_ || left != offered_) {
      region_ = region.index;
      section_ = section;
      offered_ = left;
      taken_ = List(region.x, section, left);
    }
    left.first = taken_;
    return longest > 0;
  }

  GEOMOPS_DEVICE int32_t Count(int32_t bin) const { return starts_[bin - bins.first + 1] - starts_[bin - bins.first]; }
  GEOMOPS_DEVICE const Tap& At(int32_t bin, int32_t index) const { return taps_[starts_[bin - bins.first] + index]; }

  Range bins{};
  Range pixels{};       // that they read
  int32_t longest = 0;  // the most taps of any

 private:
  // Returns the first bin that it leaves.
  GEOMOPS_DEVICE int32_t List(const roi::Bins<float>& axis, const Section& section, Range left) {
    const int32_t binTaps = Min(2 * Min(axis.Samples(), kWidestSection), section.Count());
    int32_t count = 0;
    bins = {left.first, left.first};
    pixels = {section.end, section.first};
    longest = 0;
    for (; !left.Empty() && left.first - bins.first < kMostBins && count + binTaps <= kMostTaps; ++left.first) {
      const int32_t start = count;
      roi::Taps<float> taps(axis, left.first, section);
      for (Tap tap{}; taps.Next(tap);) taps_[count++] = tap;
      starts_[left.first - bins.first] = start;
      starts_[left.first - bins.first + 1] = count;
      if (count == 0) bins.first = left.first + 1;
      if (count == start) continue;
      bins.end = left.first + 1;
      pixels = {Min(pixels.first, taps_[start].pixel), Max(pixels.end, taps_[count - 1].pixel + 1)};
      longest = Max(longest, count - start);
    }
    return left.first;
  }

  // The last request, which the next row of bins mostly repeats.
  int64_t region_ = -1;
  Range section_{};
  Range offered_{};
  int32_t taken_ = 0;

  int32_t starts_[kMostBins + 1];
  Tap taps_[kMostTaps];
};

}  // namespace geomops::kernel
