// RoIAlign backward. A core owns a tile of a map's gradient, adds the regions that touch it in their order, and stores
// it once. So nothing is added atomically, and the result does not depend on the number of cores.
#pragma once

#include "op_kernel/roi_align/bounds.h"
#include "op_kernel/roi_align/pixels.h"

namespace geomops::kernel {

constexpr int32_t kRoiLineFloats = 2048;  // a row of a tile, or as many bins
using TileSums = PixelSums<kRoiTileFloats>;

struct GradientTile {
  GEOMOPS_DEVICE LocalTensor<float> At(int32_t row, int32_t column) const {
    return sums[((row - rows.first) * columns.Count() + column - columns.first) * lanes];
  }

  LocalTensor<float> sums;
  Section rows;
  Section columns;
  int32_t lanes;
};

// UprightPooler in reverse: a row of bins is spread over a strip, and the strip over the tile's rows.
class UprightSpreader {
  static constexpr uint8_t kLinesOnTheirWay = 2;
  static constexpr int32_t kTermFloats = 2 * kRoiLineFloats;
  static_assert(TileSums::kBytes + ((kLinesOnTheirWay + 1) * kRoiLineFloats + kTermFloats) * kFloatBytes +
                    RegionFinder::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE UprightSpreader(TPipe& pipe, const roi::Pooling& pooling)
      : pooling_(pooling),
        lines_(pipe, kRoiLineFloats * kFloatBytes, kLinesOnTheirWay),
        strip_(Allocate<float>(pipe, kRoiLineFloats)),
        terms_(Allocate<float>(pipe, kTermFloats)) {}

  GEOMOPS_DEVICE void Spread(const GradientTile& tile, const PlacedRegion& region, const Slab& bins) {
    const Range under = region.x.Pixels({0, pooling_.columns}, tile.columns.size);
    const Range pixels{Max(under.first, tile.columns.first), Min(under.end, tile.columns.end)};
    const int32_t floats = pixels.Count() * tile.lanes;
    const float share = region.Share();
    for (int32_t binRow = 0; binRow < pooling_.rows && floats > 0; ++binRow) {
      roi::Taps<float> taps(region.y, binRow, tile.rows);
      bool made = false;
      for (Tap tap{}; taps.Next(tap); made = true) {
        if (!made) MakeStrip(region, tile.columns, pixels, bins, binRow);
        const LocalTensor<float> terms = NextTerms();
        Muls(terms, strip_, tap.weight * share, floats);
        PipeBarrier<PIPE_V>();
        Add(tile.At(tap.pixel, pixels.first), tile.At(tap.pixel, pixels.first), terms, floats);
      }
    }
  }

 private:
  GEOMOPS_DEVICE void MakeStrip(const PlacedRegion& region, const Section& columns, Range pixels, const Slab& bins,
                                int32_t binRow) {
    Duplicate(strip_, 0.0F, pixels.Count() * bins.lanes);
    const int32_t most = kRoiLineFloats / bins.lanes;
    for (Range left{0, pooling_.columns}; table_.Fill(region, columns, left);) {
      for (int32_t first = table_.bins.first; first < table_.bins.end; first += most) {
        const Range piece = table_.bins.Piece(first, most);
        const LocalTensor<float> line = LoadPixels(lines_, bins, {binRow, binRow + 1}, piece);
        for (int32_t bin = first; bin < piece.end; ++bin)
          AddBin(line[(bin - first) * bins.lanes], bin, pixels.first, bins.lanes);
        lines_.Release(line);
      }
    }
    PipeBarrier<PIPE_V>();
  }

  // Two buffers take turns, so that a product need not wait for the sum before it.
  GEOMOPS_DEVICE LocalTensor<float> NextTerms() {
    turn_ ^= 1;
    return terms_[turn_ * kRoiLineFloats];
  }

  // Neighbouring bins share pixels, so each waits for the last.
  GEOMOPS_DEVICE void AddBin(const LocalTensor<float>& gradient, int32_t bin, int32_t firstPixel, int32_t lanes) {
    const int32_t count = table_.Count(bin);
    if (count == 0) return;
    const LocalTensor<float> terms = NextTerms();
    for (int32_t i = 0; i < count; ++i) Muls(terms[i * lanes], gradient, table_.At(bin, i).weight, lanes);
    PipeBarrier<PIPE_V>();
    for (int32_t i = 0, run = 0; i < count; i += run) {
      const int32_t pixel = table_.At(bin, i).pixel;
      run = table_.At(bin, count - 1).pixel - pixel == count - 1 - i ? count - i
                                                                     : 1;  // all that are left, if no gap parts them
      const LocalTensor<float> sums = strip_[(pixel - firstPixel) * lanes];
      Add(sums, sums, terms[i * lanes], run * lanes);
    }
  }

  const roi::Pooling& pooling_;
  Inbox lines_;
  LocalTensor<float> strip_;
  LocalTensor<float> terms_;
  int32_t turn_ = 0;
  TapTable<kRoiWidestTile> table_;
};

// Adds each sample to those of its pixels that the tile holds.
class TurnedSpreader {
  static constexpr uint8_t kBinsOnTheirWay = 8;

 public:
  GEOMOPS_DEVICE TurnedSpreader(TPipe& pipe, const roi::Pooling& pooling)
      : pooling_(pooling),
        bins_(pipe, kRoiMostLanes * kFloatBytes, kBinsOnTheirWay),
        terms_(Allocate<float>(pipe, 4 * kRoiMostLanes)) {}

  GEOMOPS_DEVICE void Spread(const GradientTile& tile, const PlacedRegion& region, const Slab& bins) {
    const float share = region.Share();
    roi::TurnedSamples<float> samples(region, tile.rows, tile.columns);
    Range columns{0, pooling_.columns};
    while (!columns.Empty() && !samples.MayMeetColumn(columns.first)) ++columns.first;
    while (!columns.Empty() && !samples.MayMeetColumn(columns.end - 1)) --columns.end;
    for (int32_t row = 0; row < pooling_.rows; ++row) {
      if (!samples.MayMeetRow(row)) continue;
      for (int32_t column = columns.first; column < columns.end; ++column) {
        LocalTensor<float> bin;
        bool loaded = false;
        samples.Start(row, column);
        for (Straddle y{}, x{}; samples.Next(y, x); loaded = true) {
          if (!loaded) bin = LoadPixels(bins_, bins, {row, row + 1}, {column, column + 1});
          AddSample(tile, bin, share, y, x);
        }
        if (loaded) bins_.Release(bin);
      }
    }
  }

 private:
  GEOMOPS_DEVICE void AddSample(const GradientTile& tile, const LocalTensor<float>& bin, float share, const Straddle& y,
                                const Straddle& x) const {
    const Range rows{Max(y.pixel, tile.rows.first), Min(y.pixel + y.Pixels(), tile.rows.end)};
    const Range columns{Max(x.pixel, tile.columns.first), Min(x.pixel + x.Pixels(), tile.columns.end)};
    if (columns.Empty()) return;
    PipeBarrier<PIPE_V>();
    for (int32_t row = 0; row < rows.Count(); ++row) {
      for (int32_t column = 0; column < columns.Count(); ++column) {
        const float weight = y.Weight(rows.first + row - y.pixel) * x.Weight(columns.first + column - x.pixel);
        Muls(terms_[(2 * row + column) * tile.lanes], bin, weight * share, tile.lanes);
      }
    }
    PipeBarrier<PIPE_V>();
    for (int32_t row = 0; row < rows.Count(); ++row) {
      const LocalTensor<float> sums = tile.At(rows.first + row, columns.first);
      Add(sums, sums, terms_[2 * row * tile.lanes], columns.Count() * tile.lanes);
    }
  }

  const roi::Pooling& pooling_;
  Inbox bins_;
  LocalTensor<float> terms_;
};

// Cores take tiles in turn, so each gets its part of the coarse maps, whose tiles meet the most regions.
template <typename Spreader>
GEOMOPS_DEVICE void GatherGradients(TPipe& pipe, const RegionReader& reader, const GlobalTensor<float>& bounds,
                                    const RoiTiling& tiling) {
  TileSums sums(pipe);
  Spreader spreader(pipe, tiling.pooling);
  RegionFinder finder(pipe, bounds, tiling);
  const int32_t side = tiling.tileSide;
  int32_t image = -1;
  for (int64_t task = GetBlockIdx(); task < tiling.tasks; task += tiling.cores) {
    const int64_t tileIndex = task / tiling.chunks;
    if (image != tileIndex / tiling.imageTiles) {
      image = static_cast<int32_t>(tileIndex / tiling.imageTiles);
      finder.KeepTo(image);
    }
    int32_t level = tiling.mapCount - 1;
    while (tiling.maps[level].firstTile > tileIndex % tiling.imageTiles) --level;
    const RoiMap& map = tiling.maps[level];
    const int64_t place = tileIndex % tiling.imageTiles - map.firstTile;
    const int32_t across = CeilDiv(map.width, side);
    const Section rows{roi::Whole(map.height).Piece(static_cast<int32_t>(place / across) * side, side), map.height};
    const Section columns{roi::Whole(map.width).Piece(static_cast<int32_t>(place % across) * side, side), map.width};
    const auto chunk = static_cast<int32_t>(task % tiling.chunks);
    const int32_t lanes = LanesOf(tiling, chunk);

    const GradientTile tile{sums.Start(rows.Count() * columns.Count() * lanes), rows, columns, lanes};
    finder.Start(BoxOf(tiling, image, map, rows, columns));
    for (int64_t index = 0; finder.Next(index);) {
      PlacedRegion region;
      if (!reader.Read(index, region) || region.image != image || region.level != level) continue;
      spreader.Spread(tile, region, SlabOf(tiling.bins, index, chunk * tiling.lanes, lanes));
    }
    sums.Store(tile.sums, SlabOf(map.pixels, image, chunk * tiling.lanes, lanes), rows, columns);
  }
}

}  // namespace geomops::kernel
