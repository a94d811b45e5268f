// RoIAlign forward. A task is one row of a region's bins, for a chunk of channels, which lie in the lanes.
// With too few channels for that the kernel is planar: a task is one channel, and rows of bins lie in the lanes.
//
// Products and sums are separate calls. Axpy may round once or twice, so its results would differ from the CPU's.
#pragma once

#include "op_kernel/lib/transpose.h"
#include "op_kernel/lib/vector.h"
#include "op_kernel/roi_align/pixels.h"

namespace geomops::kernel {

constexpr int32_t kRoiSumFloats = 4096;
using BinSums = PixelSums<kRoiSumFloats>;

// What a pooler adds up.
struct PoolingTask {
  PlacedRegion region;
  Slab map;
  Range binRows;
  Range binColumns;
  int32_t lanes;  // of a bin
};

// First sums the map's rows under a row of bins into a strip, and then the strip's pixels into the bins.
class UprightPooler {
  static constexpr int32_t kStripFloats = 8192;
  static constexpr int32_t kWidestStrip = 15 * kTransposedRows;
  static constexpr int32_t kBandRows = 16;
  static constexpr uint8_t kBands = 3;
  static_assert(2 * kWidestStrip * kRoiPlanarLanes <= kStripFloats);
  static_assert(((kBands + 1) * kStripFloats + kRoiSumFloats) * kFloatBytes + BinSums::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE UprightPooler(TPipe& pipe, const RoiTiling& tiling)
      : tiling_(tiling),
        bands_(pipe, kStripFloats * kFloatBytes, kBands),
        strip_(Allocate<float>(pipe, kStripFloats)),
        terms_(Allocate<float>(pipe, kRoiSumFloats)) {}

  GEOMOPS_DEVICE void Pool(const LocalTensor<float>& sums, const PoolingTask& task) {
    const int32_t width = tiling_.maps[task.region.level].width;
    const int32_t widest = Min(kStripFloats / task.lanes, kWidestStrip);
    const Range pixels = task.region.x.Pixels(task.binColumns, width);
    for (int32_t first = pixels.first; first < pixels.end; first += widest) {
      const Section section{pixels.Piece(first, widest), width};
      for (Range left = task.binColumns; table_.Fill(task.region, section, left);) {
        AddColumns(sums, MakeStrip(task), task);
      }
    }
  }

 private:
  // Has task.lanes floats for each of the table's pixels.
  GEOMOPS_DEVICE LocalTensor<float> MakeStrip(const PoolingTask& task) {
    const int32_t pixels = table_.pixels.Count();
    Duplicate(strip_, 0.0F, (tiling_.planar ? kWidestStrip : pixels) * task.lanes);
    for (int32_t line = 0; line < task.binRows.Count(); ++line) {
      AddRows(strip_[line * kWidestStrip], task, task.binRows.first + line);
    }
    PipeBarrier<PIPE_V>();
    if (!tiling_.planar) return strip_;
    const LocalTensor<float> turned = strip_[kStripFloats / 2];
    TransposeFloats(turned, kRoiPlanarLanes, strip_, {kRoiPlanarLanes, static_cast<uint32_t>(pixels), kWidestStrip});
    PipeBarrier<PIPE_V>();
    return turned;
  }

  // Neighbouring rows of the map travel together, as a band.
  GEOMOPS_DEVICE void AddRows(const LocalTensor<float>& line, const PoolingTask& task, int32_t binRow) {
    const int32_t floats = table_.pixels.Count() * task.map.lanes;
    const int32_t pitch = task.map.PitchOf(table_.pixels);
    const int32_t most = task.map.layout.rowStride < kBlockFloats ? 1 : Min(kStripFloats / pitch, kBandRows);
    roi::Taps<float> taps(task.region.y, binRow, roi::Whole(tiling_.maps[task.region.level].height));
    Tap tap{};
    for (bool more = taps.Next(tap); more;) {
      float weights[kBandRows];
      Range rows{tap.pixel, tap.pixel};
      for (; more && tap.pixel == rows.end && rows.Count() < most; more = taps.Next(tap)) {
        weights[rows.end++ - rows.first] = tap.weight;
      }
      const LocalTensor<float> band = LoadPixels(bands_, task.map, rows, table_.pixels);
      for (int32_t row = 0; row < rows.Count(); ++row) Muls(band[row * pitch], band[row * pitch], weights[row], floats);
      for (int32_t row = 0; row < rows.Count(); ++row) {
        PipeBarrier<PIPE_V>();
        Add(line, line, band[row * pitch], floats);
      }
      bands_.Release(band);
    }
  }

  // Each round takes one tap of every bin, so that its calls need not wait for each other.
  GEOMOPS_DEVICE void AddColumns(const LocalTensor<float>& sums, const LocalTensor<float>& strip,
                                 const PoolingTask& task) const {
    const int32_t lanes = task.lanes;
    const LocalTensor<float> bins = sums[(table_.bins.first - task.binColumns.first) * lanes];
    for (int32_t round = 0; round < table_.longest; ++round) {
      for (int32_t bin = table_.bins.first; bin < table_.bins.end; ++bin) {
        const LocalTensor<float> term = terms_[(bin - table_.bins.first) * lanes];
        if (round < table_.Count(bin)) {
          const Tap& tap = table_.At(bin, round);
          Muls(term, strip[(tap.pixel - table_.pixels.first) * lanes], tap.weight, lanes);
        } else if (round == table_.Count(bin)) {
          Duplicate(term, 0.0F, lanes);
        }
      }
      PipeBarrier<PIPE_V>();
      Add(bins, bins, terms_, table_.bins.Count() * lanes);
      PipeBarrier<PIPE_V>();
    }
  }

  const RoiTiling& tiling_;
  Inbox bands_;
  LocalTensor<float> strip_;
  LocalTensor<float> terms_;
  TapTable<kWidestStrip> table_;
};

// Loads the pixels around each sample.
class TurnedPooler {
  static constexpr uint8_t kSamplesOnTheirWay = 8;

 public:
  GEOMOPS_DEVICE TurnedPooler(TPipe& pipe, const RoiTiling& tiling)
      : tiling_(tiling), squares_(pipe, 4 * kRoiMostLanes * kFloatBytes, kSamplesOnTheirWay) {}

  GEOMOPS_DEVICE void Pool(const LocalTensor<float>& sums, const PoolingTask& task) {
    const RoiMap& map = tiling_.maps[task.region.level];
    roi::TurnedSamples<float> samples(task.region, roi::Whole(map.height), roi::Whole(map.width));
    for (int32_t bin = 0; bin < task.binColumns.Count(); ++bin) {
      samples.Start(task.binRows.first, task.binColumns.first + bin);
      for (Straddle y{}, x{}; samples.Next(y, x);) AddSample(sums[bin * task.lanes], task.map, y, x);
    }
  }

 private:
  GEOMOPS_DEVICE void AddSample(const LocalTensor<float>& sum, const Slab& map, const Straddle& y, const Straddle& x) {
    const LocalTensor<float> square =
        LoadPixels(squares_, map, {y.pixel, y.pixel + y.Pixels()}, {x.pixel, x.pixel + x.Pixels()});
    for (int32_t row = 0; row < y.Pixels(); ++row) {
      for (int32_t column = 0; column < x.Pixels(); ++column) {
        const LocalTensor<float> pixel = square[(row * x.Pixels() + column) * map.lanes];
        Muls(pixel, pixel, y.Weight(row) * x.Weight(column), map.lanes);
      }
    }
    PipeBarrier<PIPE_V>();
    const BinaryRepeatParams eachPixel = Strides(SameRow(), RowsApart(map.lanes * kFloatBytes), SameRow());
    for (int32_t lane = 0; lane < map.lanes; lane += kRepeatFloats) {
      Add(sum[lane], square[lane], sum[lane], NextPiece(map.lanes - lane, kRepeatFloats), y.Pixels() * x.Pixels(),
          eachPixel);
    }
    squares_.Release(square);
  }

  const RoiTiling& tiling_;
  Inbox squares_;
};

// Cores take short runs of tasks in turn. That shares a large region among them, and within a run the region is read,
// and its taps are listed, only once.
template <typename Pooler>
GEOMOPS_DEVICE void PoolRegions(TPipe& pipe, const RegionReader& reader, const RoiTiling& tiling) {
  Pooler pooler(pipe, tiling);
  BinSums sums(pipe);
  const Range allRows{0, tiling.pooling.rows};
  const Range allColumns{0, tiling.pooling.columns};
  const int32_t lines = tiling.planar ? tiling.channels : allRows.end;
  const int64_t toNextRun = int64_t{tiling.cores - 1} * tiling.run + 1;
  PoolingTask task{};
  bool hasSamples = false;
  for (int64_t index = GetBlockIdx() * tiling.run; index < tiling.tasks;
       index += (index + 1) % tiling.run == 0 ? toNextRun : 1) {
    const int64_t region = index / tiling.chunks / lines;
    const auto chunk = static_cast<int32_t>(index % tiling.chunks);
    const auto line = static_cast<int32_t>(index / tiling.chunks % lines);
    const int32_t channel = tiling.planar ? line : chunk * tiling.lanes;
    if (region != task.region.index) hasSamples = reader.Read(region, task.region);
    task.lanes = tiling.planar ? tiling.lanes : LanesOf(tiling, chunk);
    task.binRows = tiling.planar ? allRows.Piece(chunk * tiling.lanes, tiling.lanes) : allRows.Piece(line, 1);
    const Slab bins = SlabOf(tiling.bins, task.region.index, channel, task.lanes);

    for (int32_t first = 0; first < allColumns.end; first = task.binColumns.end) {
      task.binColumns = allColumns.Piece(first, kRoiSumFloats / task.lanes);
      const int32_t floats = task.binColumns.Count() * task.lanes;
      const LocalTensor<float> means = sums.Start(floats);
      if (hasSamples) {
        const RoiImages& map = tiling.maps[task.region.level].pixels;
        task.map = SlabOf(map, task.region.image, channel, tiling.planar ? 1 : task.lanes);
        pooler.Pool(means, task);
        PipeBarrier<PIPE_V>();
        Muls(means, means, task.region.Share(), floats);
      }
      sums.Store(means, bins, allRows.Piece(task.binRows.first, 1), task.binColumns);
    }
  }
}

}  // namespace geomops::kernel
