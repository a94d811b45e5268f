// GIoU, DIoU or CIoU of every box with every ground-truth box.
//
// As for plain IoU, a core holds a strip of ground-truth boxes and a band of boxes. One program works out what each box
// brings along, such as its area. A second makes a tile: the band against 64 columns of the strip, a repeat for each
// row, so that it can read both sets where they lie.
#pragma once

#include "op_kernel/iou/patches.h"
#include "op_kernel/lib/formula/run_program.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/io/tile_writer.h"

namespace geomops::kernel {

class PenalizedPairwise {
  using BoxPlanes = PoolPlanes<kBoxPool.pitchRepeats>;
  using PairPlanes = PoolPlanes<kPairPool.pitchRepeats>;
  static constexpr uint32_t kBandRows = 64;
  static constexpr uint32_t kPoolFloats = kPairPool.planes * PairPlanes::kPitch;  // the two pools take turns in it
  static_assert(kBandRows <= kPairPool.pitchRepeats && kPenalizedStripColumns <= BoxPlanes::kPitch);
  static_assert(kBoxPool.planes * BoxPlanes::kPitch <= kPoolFloats);

  using Band = PlaneSet<float, kBoxQuantities, kBandRows * kBlockFloats>;                 // a block for each box
  using Strip = PlaneSet<float, kBoxQuantities, kPenalizedStripColumns + kRepeatFloats>;  // a tile reads 64 columns
  using Reader = PlaneReader<4, kPenalizedStripColumns * 2 * kFloatBytes>;
  using Writer = TileWriter<kBandRows * kRepeatBytes>;
  static_assert(kPoolFloats * kFloatBytes + Writer::kBytes + Band::kBytes + Strip::kBytes + 2 * Reader::kBytes <=
                kUbBytes);

  // The pool's planes, then the band's, then the strip's.
  struct TilePlanes {
    GEOMOPS_DEVICE Source operator[](uint32_t plane) const {
      if (plane < kPairPool.planes) return pool[plane];
      if (plane < kPairPool.planes + kBoxQuantities) return {band[plane - kPairPool.planes], BlockPerRow()};
      return {strip[plane - kPairPool.planes - kBoxQuantities][firstColumn], SameRow()};
    }

    PairPlanes pool;
    const Band& band;
    const Strip& strip;
    uint32_t firstColumn;
  };

 public:
  GEOMOPS_DEVICE PenalizedPairwise(TPipe& pipe, GM_ADDR boxes, GM_ADDR gtBoxes, GM_ADDR overlap,
                                   const PairwiseProgramTiling& tiling)
      : tiling_(tiling),
        shares_(tiling.shares),
        boxes_(boxes),
        gtBoxes_(gtBoxes),
        overlap_(overlap),
        pool_(AllocateFirst<float>(pipe, kPoolFloats)),
        writer_(pipe),
        band_(pipe),
        strip_(pipe),
        bandReader_(pipe, shares_.boxes),
        stripReader_(pipe, shares_.gtBoxes) {}

  GEOMOPS_DEVICE void Process() {
    Patches patches(shares_, kBandRows);
    Fetch(patches.Next());
    while (!patches.Done()) {
      const Patch patch = patches.Take();
      if (patch.newStrip) {
        Describe(stripReader_, patch.columns);
        for (uint32_t i = 0; i < kBoxQuantities; ++i)
          Muls(strip_[i], Quantity(i), 1.0F, static_cast<int32_t>(patch.columns));
      }
      Describe(bandReader_, patch.rows);
      for (uint32_t i = 0; i < kBoxQuantities; ++i) SpreadOverBlocks(band_[i], Quantity(i), patch.rows);
      if (!patches.Done()) Fetch(patches.Next());
      for (uint32_t first = 0, columns = 0; first < patch.columns; first += columns) {
        columns = TileColumns(patch.columns - first);
        ComputeTile(patch, first, columns);
      }
    }
  }

 private:
  // Never leaves less than a block for the last tile, as the tiling has promised StoringCores.
  GEOMOPS_DEVICE static uint32_t TileColumns(uint32_t left) {
    constexpr uint32_t kBlockHalves = 2 * kBlockFloats;
    if (left > kRepeatFloats && left < kRepeatFloats + kBlockHalves) return kRepeatFloats - kBlockHalves;
    return Min(left, kRepeatFloats);
  }

  GEOMOPS_DEVICE void Fetch(const Patch& patch) {
    if (patch.newStrip) stripReader_.Fetch(AddressOf(gtBoxes_, shares_.gtBoxes, patch.column), patch.columns);
    bandReader_.Fetch(AddressOf(boxes_, shares_.boxes, patch.row), patch.rows);
  }

  // Makes the quantities of the fetched boxes.
  GEOMOPS_DEVICE void Describe(Reader& reader, uint32_t count) {
    PipeBarrier<PIPE_V>();  // the pool is still being read
    reader.Unpack(pool_, BoxPlanes::kPitch);
    RunProgram(tiling_.perBox, BoxPlanes{pool_}, CeilDiv(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE LocalTensor<float> Quantity(uint32_t index) const {
    return BoxPlanes{pool_}[tiling_.perBox.results[index]].memory;
  }

  GEOMOPS_DEVICE void ComputeTile(const Patch& patch, uint32_t first, uint32_t columns) {
    const TilePlanes planes{{pool_}, band_, strip_, first};
    RunProgram(tiling_.perPair, planes, patch.rows);
    const Layout& layout = shares_.overlap;
    const LocalTensor<float> values = planes.pool[tiling_.perPair.results[0]].memory;
    const LocalTensor<float> tile = writer_.Acquire<float>();
    const uint32_t count = patch.rows * kRepeatFloats;
    PipeBarrier<PIPE_V>();
    if (layout.type == ElementType::kFloat32) {
      Muls(tile, values, 1.0F, static_cast<int32_t>(count));
    } else {
      NarrowToHalves(tile.ReinterpretCast<half>(), values, layout.type, count);
    }
    writer_.Store(tile, {patch.rows, columns, kRepeatFloats},
                  AddressOf(overlap_, layout, patch.row, patch.column + first), layout);
  }

  const PairwiseProgramTiling& tiling_;
  const IouTiling& shares_;
  GM_ADDR boxes_;
  GM_ADDR gtBoxes_;
  GM_ADDR overlap_;
  LocalTensor<float> pool_;
  Writer writer_;
  Band band_;
  Strip strip_;
  Reader bandReader_;
  Reader stripReader_;
};

}  // namespace geomops::kernel
