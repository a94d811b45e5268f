// Which regions may touch a tile of a map. The tiles of all images and maps form one tall grid. A first launch notes
// each region's rectangle of it, so that a tile takes four comparisons for every 64 regions.
#pragma once

#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/vector.h"
#include "op_kernel/roi_align/regions.h"

namespace geomops::kernel {

// Ends included. Rounding a row to float keeps the order, so it can only add regions.
struct TileBox {
  float top;
  float bottom;
  float left;
  float right;
};

GEOMOPS_DEVICE float GridRow(const RoiTiling& tiling, int32_t image, int32_t tileRow) {
  return static_cast<float>(int64_t{image} * tiling.imageTileRows + tileRow);
}

GEOMOPS_DEVICE TileBox BoxOf(const RoiTiling& tiling, int32_t image, const RoiMap& map, Range rows, Range columns) {
  const int32_t side = tiling.tileSide;
  const int32_t left = columns.first / side;
  const int32_t right = (columns.end - 1) / side;
  return {GridRow(tiling, image, map.firstTileRow + rows.first / side),
          GridRow(tiling, image, map.firstTileRow + (rows.end - 1) / side), static_cast<float>(left),
          static_cast<float>(right)};
}

GEOMOPS_DEVICE TileBox BoxOfRegion(const RegionReader& reader, const RoiTiling& tiling, int64_t index) {
  const TileBox nowhere{-1, -1, -1, -1};
  PlacedRegion region;
  if (index >= tiling.regions || !reader.Read(index, region)) return nowhere;
  const RoiMap& map = tiling.maps[region.level];
  Range rows = region.y.Pixels({0, tiling.pooling.rows}, map.height);
  Range columns = region.x.Pixels({0, tiling.pooling.columns}, map.width);
  if (tiling.pooling.turned) {
    using roi::Magnitude;
    const float slack = roi::SlackOf<float>(region, map.height, map.width);
    const float across = (Magnitude(region.width * region.cosine) + Magnitude(region.height * region.sine)) / 2 + slack;
    const float down = (Magnitude(region.width * region.sine) + Magnitude(region.height * region.cosine)) / 2 + slack;
    rows = roi::PixelsUnder(region.y0 - down, region.y0 + down, map.height);
    columns = roi::PixelsUnder(region.x0 - across, region.x0 + across, map.width);
  }
  return rows.Empty() || columns.Empty() ? nowhere : BoxOf(tiling, region.image, map, rows, columns);
}

// Writes a plane for each side of a TileBox.
GEOMOPS_DEVICE void BoundRegions(TPipe& pipe, const RegionReader& reader, const GlobalTensor<float>& bounds,
                                 const RoiTiling& tiling) {
  const PlaneSet<float, kRoiBoundsPlanes, kRoiBoundsPiece> planes(pipe);
  const int64_t step = int64_t{tiling.boundsCores} * kRoiBoundsPiece;
  for (int64_t first = GetBlockIdx() * kRoiBoundsPiece; first < tiling.boundsPitch; first += step) {
    for (int32_t i = 0; i < kRoiBoundsPiece; ++i) {
      const TileBox box = BoxOfRegion(reader, tiling, first + i);
      planes[0].SetValue(i, box.top);
      planes[1].SetValue(i, box.bottom);
      planes[2].SetValue(i, box.left);
      planes[3].SetValue(i, box.right);
    }
    Sync<HardEvent::S_MTE3>();
    for (int32_t plane = 0; plane < kRoiBoundsPlanes; ++plane) {
      CopyOut(bounds[plane * tiling.boundsPitch + first], planes[plane], kRoiBoundsPiece);
    }
    Sync<HardEvent::MTE3_S>();
  }
}

// Gives the regions that meet a box, in order.
class RegionFinder {
  static constexpr uint32_t kChunk = 768;  // regions on chip
  using Planes = PlaneSet<float, kRoiBoundsPlanes, kChunk>;
  using Bits = PlaneSet<uint8_t, kRoiBoundsPlanes, kChunk / 8>;
  static_assert(kRoiBoundsPadding == kRepeatFloats);

 public:
  static constexpr uint32_t kBytes = Planes::kBytes + Bits::kBytes;

  GEOMOPS_DEVICE RegionFinder(TPipe& pipe, const GlobalTensor<float>& bounds, const RoiTiling& tiling)
      : tiling_(tiling), bounds_(bounds), planes_(pipe), bits_(pipe) {}

  // Later searches look only from the image's first region to its last. Callers keep an image's regions together, so
  // these stay on chip.
  GEOMOPS_DEVICE void KeepTo(int32_t image) {
    first_ = 0;
    end_ = tiling_.boundsPitch;
    Start({GridRow(tiling_, image, 0), GridRow(tiling_, image, tiling_.imageTileRows - 1), 0, FLT_MAX});
    int64_t first = 0;
    int64_t end = 0;
    while (NextWord()) {
      if (end == 0) first = next_ - kRepeatFloats;
      end = next_;
    }
    first_ = first;
    end_ = end;
  }

  GEOMOPS_DEVICE void Start(const TileBox& box) {
    box_ = box;
    next_ = first_;
    word_ = 0;
  }

  GEOMOPS_DEVICE bool Next(int64_t& region) {
    if (word_ == 0 && !NextWord()) return false;
    region = next_ - kRepeatFloats + TakeLowestBit(word_);
    return true;
  }

 private:
  // To the next 64 regions of which some meet the box.
  GEOMOPS_DEVICE bool NextWord() {
    for (word_ = 0; word_ == 0 && next_ < end_; next_ += kRepeatFloats) {
      const auto lane = static_cast<uint32_t>((next_ - first_) % kChunk);
      if (lane == 0) Compare();
      word_ = bits_[0].ReinterpretCast<uint64_t>().GetValue(lane / kRepeatFloats);
    }
    return word_ != 0;
  }

  GEOMOPS_DEVICE void Compare() {
    if (loaded_ != next_) {
      loaded_ = next_;
      for (int32_t plane = 0; plane < kRoiBoundsPlanes; ++plane) {
        CopyIn(planes_[plane], bounds_[plane * tiling_.boundsPitch + next_],
               NextPiece(tiling_.boundsPitch - next_, kChunk));
      }
      Sync<HardEvent::MTE2_V>();
    }
    const uint32_t count = NextPiece(end_ - next_, kChunk);
    Sync<HardEvent::S_V>();  // the last bits have been read
    CompareScalar(bits_[0], planes_[0], box_.bottom, CMPMODE::LE, count);
    CompareScalar(bits_[1], planes_[1], box_.top, CMPMODE::GE, count);
    CompareScalar(bits_[2], planes_[2], box_.right, CMPMODE::LE, count);
    CompareScalar(bits_[3], planes_[3], box_.left, CMPMODE::GE, count);
    for (int32_t plane = 1; plane < kRoiBoundsPlanes; ++plane) {
      PipeBarrier<PIPE_V>();
      AndBits(bits_[0], bits_[plane], count);
    }
    Sync<HardEvent::V_S>();
  }

  const RoiTiling& tiling_;
  GlobalTensor<float> bounds_;
  Planes planes_;
  Bits bits_;
  int64_t first_ = 0;
  int64_t end_ = 0;
  int64_t loaded_ = -1;  // the first region on chip

  TileBox box_{};
  int64_t next_ = 0;
  uint64_t word_ = 0;  // those left of the 64 before next_
};

}  // namespace geomops::kernel
