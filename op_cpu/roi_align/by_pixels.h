// Maps whose channels are last, and turned regions. Channels lie in the lanes, so a weight is a scalar.
#pragma once

#include "op_common/turned_samples.h"
#include "op_cpu/interrupts.h"
#include "op_cpu/roi_align/slab.h"

namespace geomops::GEOMOPS_LEVEL {

class ByPixels {
 public:
  ByPixels(Arena& arena, const roi::Pooling& pooling, int64_t channels, int64_t height, int64_t width)
      : pooling_(pooling),
        count_(int64_t{pooling.rows} * pooling.columns),
        down_(arena, pooling.rows, height),
        across_(arena, pooling.columns, width),
        pitch_(RoundUp(channels, kLanes)),
        group_(arena.Take<Real>(kLanes * pitch_)),
        strip_(arena.Take<Real>(width * pitch_)),
        bins_(arena.Take<Real>(pitch_ * RoundUp(count_, kLanes))) {}

  // Where Pool leaves the bins, and Spread finds them.
  [[nodiscard]] Slab<Real> Bins(int64_t channels) const {
    return {bins_, {RoundUp(count_, kLanes), pooling_.columns, 1}, channels, pooling_.rows, pooling_.columns};
  }

  template <class T>
  void Pool(const Region& region, const Slab<T>& map) {
    Prepare(region, map, 1);
    const Slab<Real> bins = Bins(map.channels);
    for (int64_t first = 0; first < count_; first += kLanes) {
      for (int64_t bin = first; bin < std::min(first + kLanes, count_); ++bin) {
        PoolBin(group_ + (bin - first) * pitch_, region, map, bin);
      }
      for (int64_t c = 0; c < map.channels; c += kLanes) {
        TransposeSquare(bins.At(c, 0, first), bins.stride[0], group_ + c, pitch_);
      }
    }
  }

  void Spread(const Region& region, const Slab<Real>& map) {
    Prepare(region, map, region.Share());
    const Slab<Real> bins = Bins(map.channels);
    for (int64_t first = 0; first < count_; first += kLanes) {
      for (int64_t c = 0; c < map.channels; c += kLanes) {
        TransposeSquare(group_ + c, pitch_, bins.At(c, 0, first), bins.stride[0]);
      }
      for (int64_t bin = first; bin < std::min(first + kLanes, count_); ++bin) {
        SpreadBin(group_ + (bin - first) * pitch_, region, map, bin);
      }
    }
  }

 private:
  template <class T>
  void Prepare(const Region& region, const Slab<T>& map, Real factor) {
    channels_ = map.channels;
    if (pooling_.turned) return;
    down_.Fill(region.y, map.height, factor);
    across_.Fill(region.x, map.width);
  }

  // to += from * weight, for each channel.
  template <class T>
  void AddScaled(Real* to, int64_t toStride, const T* from, int64_t fromStride, Real weight) const {
    for (int64_t c = 0, count = channels_; c < count; c += kLanes) {
      AddSome(to + c * toStride, toStride, count - c, LoadSome(from + c * fromStride, fromStride, count - c) * weight);
    }
  }

  template <class T>
  void PoolBin(Real* sums, const Region& region, const Slab<T>& map, int64_t bin) const {
    std::fill_n(sums, pitch_, 0);
    if (pooling_.turned) {
      ForEachCorner(region, map, bin,
                    [&](const T* pixel, Real weight) { AddScaled(sums, 1, pixel, map.stride[0], weight); });
    } else {
      for (const Tap& x : across_[bin % pooling_.columns]) {
        std::fill_n(strip_, pitch_, 0);
        for (const Tap& y : down_[bin / pooling_.columns])
          AddScaled(strip_, 1, map.At(0, y.pixel, x.pixel), map.stride[0], y.weight);
        AddScaled(sums, 1, strip_, 1, x.weight);
      }
    }
    const Real share = region.Share();
    for (int64_t c = 0; c < pitch_; c += kLanes) (Load(sums + c) * share).store_unaligned(sums + c);
  }

  // An upright row of bins is spread over the strip, and after its last bin the strip over the map's rows.
  void SpreadBin(const Real* terms, const Region& region, const Slab<Real>& map, int64_t bin) const {
    if (pooling_.turned) {
      return ForEachCorner(region, map, bin, [&, share = region.Share()](Real* pixel, Real weight) {
        AddScaled(pixel, map.stride[0], terms, 1, weight * share);
      });
    }
    const int64_t column = bin % pooling_.columns;
    const roi::Range pixels = region.x.Pixels({0, pooling_.columns}, map.width);
    const auto stripAt = [&](int32_t pixel) { return strip_ + (pixel - pixels.first) * pitch_; };
    if (column == 0) std::fill(stripAt(pixels.first), stripAt(pixels.end), 0);
    for (const Tap& x : across_[column]) AddScaled(stripAt(x.pixel), 1, terms, 1, x.weight);
    if (column + 1 < pooling_.columns) return;
    for (const Tap& y : down_[bin / pooling_.columns]) {
      for (int32_t x = pixels.first; x < pixels.end; ++x)
        AddScaled(map.At(0, y.pixel, x), map.stride[0], stripAt(x), 1, y.weight);
    }
  }

  // Calls visit(pixel, weight) for the pixels around each sample of a turned bin.
  template <class T, class Visit>
  void ForEachCorner(const Region& region, const Slab<T>& map, int64_t bin, const Visit& visit) const {
    StopIfInterrupted();  // a bin may have a million samples
    roi::TurnedSamples<Real> samples(region, roi::Whole(map.height), roi::Whole(map.width));
    samples.Start(static_cast<int32_t>(bin / pooling_.columns), static_cast<int32_t>(bin % pooling_.columns));
    for (roi::Straddle<Real> y{}, x{}; samples.Next(y, x);) {
      for (int32_t down = 0; down < y.Pixels(); ++down) {
        for (int32_t across = 0; across < x.Pixels(); ++across) {
          visit(map.At(0, y.pixel + down, x.pixel + across), y.Weight(down) * x.Weight(across));
        }
      }
    }
  }

  roi::Pooling pooling_;
  int64_t count_;  // of bins
  AxisTaps down_;
  AxisTaps across_;
  int64_t pitch_;
  Real* group_;  // the channels of a vector's worth of bins
  Real* strip_;  // of a row of pixels
  Real* bins_;
  int64_t channels_ = 0;
};

}  // namespace geomops::GEOMOPS_LEVEL
