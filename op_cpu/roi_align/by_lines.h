// Upright regions of maps whose rows are runs, as in NCHW. A line is one row of bins of one channel. The map's rows are
// summed along the lanes; a transpose then puts a vector of lines in the lanes, to sum the columns. So any number of
// channels fills the vectors.
#pragma once

#include "op_cpu/roi_align/slab.h"

namespace geomops::GEOMOPS_LEVEL {

class ByLines {
 public:
  ByLines(Arena& arena, const roi::Pooling& pooling, int64_t channels, int64_t height, int64_t width)
      : pooling_(pooling),
        down_(arena, pooling.rows, height),
        across_(arena, pooling.columns, width),
        lines_(arena.Take<Real>(kLanes * RoundUp(width, kLanes))),
        strip_(arena.Take<Floats>(RoundUp(width, kLanes))),
        bins_(arena.Take<Real>((channels * pooling.rows + kLanes) * pooling.columns + kLanes)) {}

  // Where Pool leaves the bins, and Spread finds them.
  [[nodiscard]] Slab<Real> Bins(int64_t channels) const {
    const auto [rows, columns] = std::pair{pooling_.rows, pooling_.columns};
    return {bins_, {int64_t{rows} * columns, columns, 1}, channels, rows, columns};
  }

  template <class T>
  void Pool(const Region& region, const Slab<T>& map) {
    Prepare(region, map.height, map.width, 1);
    const Real share = region.Share();
    const int64_t lines = map.channels * pooling_.rows;
    for (int64_t first = 0, channel = 0, row = 0; first < lines; first += kLanes) {
      for (int64_t lane = 0; lane < std::min(kLanes, lines - first); ++lane) {
        SumRows(lines_ + lane * span_, map, channel, down_[row]);
        if (++row == pooling_.rows) row = 0, ++channel;
      }
      for (int64_t x = 0; x < span_; x += kLanes) TransposeSquare(Reals(strip_ + x), kLanes, lines_ + x, span_);
      SumColumns(bins_ + first * pooling_.columns, share);
    }
  }

  void Spread(const Region& region, const Slab<Real>& map) {
    Prepare(region, map.height, map.width, region.Share());
    const int64_t lines = map.channels * pooling_.rows;
    for (int64_t first = 0, channel = 0, row = 0; first < lines; first += kLanes) {
      SpreadColumns(bins_ + first * pooling_.columns);
      for (int64_t x = 0; x < span_; x += kLanes) TransposeSquare(lines_ + x, span_, Reals(strip_ + x), kLanes);
      for (int64_t lane = 0; lane < std::min(kLanes, lines - first); ++lane) {
        SpreadRows(lines_ + lane * span_, map, channel, down_[row]);
        if (++row == pooling_.rows) row = 0, ++channel;
      }
    }
  }

 private:
  static constexpr int64_t kChannelsAhead = 2;  // rows are too short for the processor to see them coming

  static Real* Reals(Floats* vectors) { return reinterpret_cast<Real*>(vectors); }

  // The span is whole vectors, and moves left if that keeps it on the map.
  void Prepare(const Region& region, int32_t height, int32_t width, Real factor) {
    down_.Fill(region.y, height, factor);
    across_.Fill(region.x, width);
    const roi::Range pixels = region.x.Pixels({0, pooling_.columns}, width);
    span_ = RoundUp(int64_t{pixels.Count()}, kLanes);
    left_ = std::max<int64_t>(std::min<int64_t>(pixels.first, width - span_), 0);
  }

  template <class T>
  void SumRows(Real* line, const Slab<T>& map, int64_t channel, AxisTaps::Bin taps) const {
    const auto [ahead, rowStride, step] = map.stride;
    for (int64_t x = 0, span = span_, room = map.width - left_; x < span; x += kLanes) {
      const T* const column = map.At(channel, 0, left_ + x);
      Floats sum(0);
      for (const Tap& tap : taps) {
        const T* const pixels = column + tap.pixel * rowStride;
        __builtin_prefetch(pixels + kChannelsAhead * ahead);
        sum += LoadSome(pixels, step, room - x) * tap.weight;
      }
      sum.store_unaligned(line + x);
    }
  }

  void SpreadRows(const Real* line, const Slab<Real>& map, int64_t channel, AxisTaps::Bin taps) const {
    const auto [ahead, rowStride, step] = map.stride;
    for (int64_t x = 0, span = span_, room = map.width - left_; x < span; x += kLanes) {
      Real* const column = map.At(channel, 0, left_ + x);
      const Floats terms = Load(line + x);
      for (const Tap& tap : taps) {
        Real* const pixels = column + tap.pixel * rowStride;
        __builtin_prefetch(pixels + kChannelsAhead * ahead, 1);
        AddSome(pixels, step, room - x, terms * tap.weight);
      }
    }
  }

  // The last bins go first, since their vectors run on into the next line.
  void SumColumns(Real* bins, Real share) const {
    Square sums{};
    for (int64_t first = RoundUp(int64_t{pooling_.columns}, kLanes) - kLanes; first >= 0; first -= kLanes) {
      for (int64_t bin = 0; bin < std::min(kLanes, pooling_.columns - first); ++bin) {
        Floats sum(0);
        for (const Tap& tap : across_[first + bin]) sum += strip_[tap.pixel - left_] * tap.weight;
        sums[bin] = sum * share;
      }
      TransposeSquare(bins + first, pooling_.columns, Reals(sums.data()), kLanes);
    }
  }

  void SpreadColumns(const Real* bins) {
    std::fill_n(strip_, span_, Floats(0));
    Square terms;
    for (int64_t first = 0; first < pooling_.columns; first += kLanes) {
      TransposeSquare(Reals(terms.data()), kLanes, bins + first, pooling_.columns);
      for (int64_t bin = 0; bin < std::min(kLanes, pooling_.columns - first); ++bin) {
        for (const Tap& tap : across_[first + bin]) strip_[tap.pixel - left_] += terms[bin] * tap.weight;
      }
    }
  }

  roi::Pooling pooling_;
  AxisTaps down_;
  AxisTaps across_;
  Real* lines_;    // a vector's worth, each span_ long
  Floats* strip_;  // their transpose
  Real* bins_;
  int64_t left_ = 0;
  int64_t span_ = 0;
};

}  // namespace geomops::GEOMOPS_LEVEL
