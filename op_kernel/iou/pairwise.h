// IoU of every box with every ground-truth box, in ten vector passes for each output.
//
// A core holds a strip of ground-truth boxes and a band of boxes as planes, and computes the patch of the output where
// they cross, a tile of whole rows at a time. The next band travels in, and the last tile out, meanwhile.
#pragma once

#include "op_kernel/iou/common.h"
#include "op_kernel/iou/patches.h"
#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

class PairwiseIou {
  static constexpr uint32_t kBandRows = 256;
  static constexpr uint32_t kShortRowColumns = 256;  // up to here, a call for each row would leave the vector pipe idle
  static constexpr uint32_t kShortTileRows = 64;
  static_assert(kShortRowColumns * kBlockFloats <= kIouTilePairs && kShortTileRows <= kMaxRepeats);

  // The memory plan, in the order of allocation. The first bank takes the output and the strip's planes. The second
  // takes x0, y0 and the area of the pairs, and the third their x1 and y1, so that DivideAreas has no conflicts.
  static constexpr uint32_t kPlanes = 5;
  static constexpr uint32_t kSpreadPitch = kShortTileRows * kBlockFloats;
  using Writer = TileWriter<kIouTilePairs * kFloatBytes>;
  using StripReader = BoxReader<kIouStripColumns>;
  static constexpr uint32_t kPairBytes = (kPlanes * kIouTilePairs + kBankSkewFloats) * kFloatBytes;
  static constexpr uint32_t kSpreadBytes = (kPlanes * kSpreadPitch + kBankSkewFloats) * kFloatBytes;
  using BandReader = BoxReader<kBandRows>;
  static_assert(Writer::kBytes + StripReader::kBytes + kPairBytes + kSpreadBytes + BandReader::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE PairwiseIou(TPipe& pipe, GM_ADDR boxes, GM_ADDR gtBoxes, GM_ADDR overlap, const IouTiling& tiling)
      : tiling_(tiling),
        overlap_(overlap),
        writer_(pipe),
        strip_(pipe, gtBoxes, tiling.gtBoxes, tiling.formula.margin, true),
        pairs_(AllocatePlanes(pipe, kIouTilePairs)),
        spread_(AllocatePlanes(pipe, kSpreadPitch)),
        band_(pipe, boxes, tiling.boxes, tiling.formula.margin, tiling.formula.mode != IouMode::kIof) {}

  GEOMOPS_DEVICE void Process() {
    Patches patches(tiling_, kBandRows);
    Fetch(patches.Next());
    while (!patches.Done()) {
      const Patch patch = patches.Take();
      if (patch.newStrip) strip_.Unpack();
      band_.Unpack();
      if (!patches.Done()) Fetch(patches.Next());
      if (patch.columns <= kShortRowColumns) {
        ComputeShortRows(patch);
      } else {
        ComputeLongRows(patch);
      }
    }
  }

 private:
  GEOMOPS_DEVICE static BoxPlanes AllocatePlanes(TPipe& pipe, uint32_t pitch) {
    BoxPlanes planes;
    planes.x0 = Allocate<float>(pipe, pitch);
    planes.y0 = Allocate<float>(pipe, pitch);
    planes.area = Allocate<float>(pipe, pitch + kBankSkewFloats);
    planes.x1 = Allocate<float>(pipe, pitch);
    planes.y1 = Allocate<float>(pipe, pitch);
    return planes;
  }

  GEOMOPS_DEVICE void Fetch(const Patch& patch) {
    if (patch.newStrip) strip_.Fetch(patch.column, patch.columns);
    band_.Fetch(patch.row, patch.rows);
  }

  // Each row of a tile starts on a block, also once it has the output's type.
  GEOMOPS_DEVICE uint32_t PitchOf(const Patch& patch) const {
    return RoundUp(patch.columns, kBlockBytes / BytesOf(tiling_.overlap.type));
  }

  // A call covers one row, with that row's box as its scalar operand.
  GEOMOPS_DEVICE void ComputeLongRows(const Patch& patch) {
    const BoxPlanes box = band_.Planes();
    const BoxPlanes gt = strip_.Planes();
    const auto columns = static_cast<int32_t>(patch.columns);
    const uint32_t pitch = PitchOf(patch);
    const uint32_t tileRows = kIouTilePairs / pitch;
    Sync<HardEvent::V_S>();  // the band has been unpacked
    for (uint32_t first = 0; first < patch.rows; first += tileRows) {
      const uint32_t rows = Min(patch.rows - first, tileRows);
      PipeBarrier<PIPE_V>();  // the last tile's division still reads the pairs
      for (uint32_t row = first, at = 0; row < first + rows; ++row, at += pitch) {
        Maxs(pairs_.x0[at], gt.x0, box.x0.GetValue(row), columns);
        Maxs(pairs_.y0[at], gt.y0, box.y0.GetValue(row), columns);
        Mins(pairs_.x1[at], gt.x1, box.x1.GetValue(row), columns);
        Mins(pairs_.y1[at], gt.y1, box.y1.GetValue(row), columns);
        Adds(pairs_.area[at], gt.area, box.area.GetValue(row), columns);
      }
      FinishTile(patch, first, rows);
    }
    Sync<HardEvent::S_V>();  // the next band overwrites these boxes
  }

  // A call covers 64 columns of every row of the tile. Each box is spread over a block, which its row reads eight
  // times.
  GEOMOPS_DEVICE void ComputeShortRows(const Patch& patch) {
    const BoxPlanes box = band_.Planes();
    const BoxPlanes gt = strip_.Planes();
    const uint32_t pitch = PitchOf(patch);
    const uint32_t tileRows = Min(kIouTilePairs / pitch / kBlockFloats * kBlockFloats, kShortTileRows);
    const BinaryRepeatParams rowByRow = Strides(RowsApart(pitch * kFloatBytes), SameRow(), BlockPerRow());
    PipeBarrier<PIPE_V>();  // the band has been unpacked
    for (uint32_t first = 0; first < patch.rows; first += tileRows) {
      const auto rows = static_cast<uint8_t>(Min(patch.rows - first, tileRows));
      SpreadOverBlocks(spread_.x0, box.x0[first], rows);
      SpreadOverBlocks(spread_.y0, box.y0[first], rows);
      SpreadOverBlocks(spread_.x1, box.x1[first], rows);
      SpreadOverBlocks(spread_.y1, box.y1[first], rows);
      SpreadOverBlocks(spread_.area, box.area[first], rows);
      PipeBarrier<PIPE_V>();
      for (uint32_t at = 0; at < patch.columns; at += kRepeatFloats) {
        const uint64_t lanes = Min(patch.columns - at, kRepeatFloats);
        AscendC::Max(pairs_.x0[at], gt.x0[at], spread_.x0, lanes, rows, rowByRow);
        AscendC::Max(pairs_.y0[at], gt.y0[at], spread_.y0, lanes, rows, rowByRow);
        AscendC::Min(pairs_.x1[at], gt.x1[at], spread_.x1, lanes, rows, rowByRow);
        AscendC::Min(pairs_.y1[at], gt.y1[at], spread_.y1, lanes, rows, rowByRow);
        Add(pairs_.area[at], gt.area[at], spread_.area, lanes, rows, rowByRow);
      }
      FinishTile(patch, first, rows);
    }
  }

  GEOMOPS_DEVICE void FinishTile(const Patch& patch, uint32_t first, uint32_t rows) {
    const TileShape shape{rows, patch.columns, PitchOf(patch)};
    const LocalTensor<float> overlaps = writer_.Acquire<float>();
    DivideAreas(overlaps, pairs_, rows * shape.pitch, tiling_);
    writer_.Store(overlaps, shape, AddressOf(overlap_, tiling_.overlap, patch.row + first, patch.column),
                  tiling_.overlap);
  }

  const IouTiling& tiling_;
  GM_ADDR overlap_;
  Writer writer_;
  StripReader strip_;
  BoxPlanes pairs_;   // the intersections of one tile
  BoxPlanes spread_;  // the boxes of one tile of short rows, a block each
  BandReader band_;
};

}  // namespace geomops::kernel
