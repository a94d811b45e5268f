// Rotated IoU. Every pair takes the same passes, so the time does not depend on how many overlap.
//
// A core reads a band and a strip of groups, and one program takes all their sines and cosines at once. Another then
// makes a tile for each group, with a repeat for each box of the band.
#pragma once

#include "op_kernel/lib/formula/rotated_planes.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/rotated_iou/tiling.h"

namespace geomops::kernel {

class RotatedIouKernel {
  static constexpr uint32_t kBand = kRotatedBandBoxes;
  static constexpr uint32_t kGroup = kRotatedGroupBoxes;
  static constexpr uint32_t kBoxes = 2 * kRotatedAlignedPairs;
  static constexpr uint32_t kStripGroups = kBoxes / kGroup - 2;  // after the band, and room to read past the last box
  static constexpr uint32_t kSpreadPitch = kBand * kBlockFloats;
  static_assert(kGroup == kRepeatFloats && kGroup == 2 * kBand);

  using BoxPlanes = PoolPlanes<kRotatedIouPools.perBox.pitchRepeats>;
  using PairPlanes = RotatedPairPlanes<kRotatedIouPools.perPair.planes, kRotatedIouPools.perPair.pitchRepeats>;
  static_assert(kBoxes <= BoxPlanes::kPitch &&
                kRotatedIouPools.perBox.planes * BoxPlanes::kPitch <= PairPlanes::kFloats);

  using Writer = TileWriter<kBand * kRepeatBytes>;
  using Reader = PlaneReader<kSolidColumns, 5 * 1024>;
  using Fields = PlaneSet<float, kRotatedFields, kBoxes>;
  using Spread = PlaneSet<float, kRotatedFields, kSpreadPitch>;
  static_assert(PairPlanes::kFloats * kFloatBytes + Writer::kBytes + Fields::kBytes + Spread::kBytes + kRepeatBytes +
                    2 * Reader::kBytes <=
                kUbBytes);

  struct Run {
    int64_t first;
    uint32_t count;
  };

 public:
  GEOMOPS_DEVICE RotatedIouKernel(TPipe& pipe, const RotatedIouTiling& tiling)
      : tiling_(tiling),
        aligned_(tiling.pairing == Pairing::kAligned),
        pool_(AllocateFirst<float>(pipe, PairPlanes::kFloats)),
        writer_(pipe),
        fields_(pipe),
        spread_(pipe),
        columnOffsets_(Allocate<int32_t>(pipe, kRepeatFloats)),
        bandReader_(pipe, tiling.banded, tiling.columns),
        stripReader_(pipe, tiling.grouped, tiling.columns) {
    if (tiling.pairing == Pairing::kSecondInBands) FillColumnOffsets();
  }

  GEOMOPS_DEVICE void Process(GM_ADDR banded, GM_ADDR grouped, GM_ADDR overlap) {
    const int64_t end = Min((GetBlockIdx() + 1) * tiling_.tilesPerCore, tiling_.bands * tiling_.groups);
    for (int64_t tile = GetBlockIdx() * tiling_.tilesPerCore; tile < end;) {
      const int64_t firstGroup = tile % tiling_.groups;
      const uint32_t groups = NextPiece(Min(end - tile, tiling_.groups - firstGroup), aligned_ ? 1 : kStripGroups);
      const Run strip = Groups(firstGroup, groups);
      const Run band = aligned_ ? strip : Band(tile / tiling_.groups);
      const uint32_t stripStart = RoundUp(band.count, kRepeatFloats);

      bandReader_.Fetch(AddressOf(banded, tiling_.banded, band.first), band.count);
      stripReader_.Fetch(AddressOf(grouped, tiling_.grouped, strip.first), strip.count);
      PipeBarrier<PIPE_V>();  // the last tile is still leaving the pool
      Duplicate(pool_, 0.0F, static_cast<int32_t>(tiling_.columns * BoxPlanes::kPitch));  // stale bits might be NaN
      PipeBarrier<PIPE_V>();
      bandReader_.Unpack(pool_, BoxPlanes::kPitch);
      stripReader_.Unpack(pool_[stripStart], BoxPlanes::kPitch);
      MakeFields(stripStart + strip.count, band.count);

      for (uint32_t index = 0; index < groups; ++index) {
        const Run group = Groups(firstGroup + index, 1);
        ComputeTile(band, group, stripStart + static_cast<uint32_t>(group.first - strip.first), overlap);
      }
      tile += groups;
    }
  }

 private:
  // Bands differ by one box at most.
  GEOMOPS_DEVICE Run Band(int64_t band) const {
    const int64_t first = band * tiling_.bandedCount / tiling_.bands;
    return {first, static_cast<uint32_t>((band + 1) * tiling_.bandedCount / tiling_.bands - first)};
  }

  // The last group starts early rather than be tiny, since some chips store short runs only from one core.
  GEOMOPS_DEVICE int64_t GroupStart(int64_t group) const {
    if (group == tiling_.groups) return tiling_.groupedCount;
    const int64_t latest = Max<int64_t>(tiling_.groupedCount / kBand - 1, 0) * kBand;
    return Min(group * (aligned_ ? kRotatedAlignedPairs : kGroup), latest);
  }

  GEOMOPS_DEVICE Run Groups(int64_t first, uint32_t count) const {
    return {GroupStart(first), static_cast<uint32_t>(GroupStart(first + count) - GroupStart(first))};
  }

  GEOMOPS_DEVICE void MakeFields(uint32_t boxes, uint32_t bandBoxes) const {
    const BoxPlanes planes{pool_};
    RunProgram(tiling_.programs.perBox, planes, CeilDiv(boxes, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    for (uint32_t field = 0; field <= tiling_.columns; ++field) {  // the angle has become two
      const LocalTensor<float> values = planes[tiling_.programs.perBox.results[field]].memory;
      Muls(fields_[field], values, 1.0F, static_cast<int32_t>(boxes));
      if (!aligned_) SpreadOverBlocks(spread_[field], values, bandBoxes);
    }
  }

  // The group's fields lie from `start` on.
  GEOMOPS_DEVICE void ComputeTile(const Run& band, const Run& group, uint32_t start, GM_ADDR overlap) {
    const bool transposed = tiling_.pairing == Pairing::kSecondInBands;
    const RotatedFields rows = aligned_ ? RotatedFields{fields_.All(), kBoxes, Dense()}
                                        : RotatedFields{spread_.All(), kSpreadPitch, BlockPerRow()};
    const RotatedFields lanes{fields_.All()[start], kBoxes, aligned_ ? Dense() : SameRow()};
    const PairPlanes planes{{pool_}, transposed ? lanes : rows, transposed ? rows : lanes};
    const uint32_t repeats = aligned_ ? CeilDiv(group.count, kRepeatFloats) : band.count;
    RunProgram(tiling_.programs.perPair, planes, repeats);

    const Layout& layout = tiling_.overlap;
    const LocalTensor<float> values = planes[tiling_.programs.perPair.results[0]].memory;
    const LocalTensor<float> tile = writer_.Acquire<float>();
    PipeBarrier<PIPE_V>();
    if (transposed) {
      Transpose(tile, values, group.count);
    } else {
      Muls(tile, values, 1.0F, static_cast<int32_t>(repeats * kRepeatFloats));
    }
    if (layout.type != ElementType::kFloat32) {
      PipeBarrier<PIPE_V>();
      NarrowToHalves(tile.ReinterpretCast<half>(), tile, layout.type,
                     transposed ? group.count * kBand : repeats * kRepeatFloats);
    }
    if (aligned_) {
      writer_.StoreRun(tile, group.count, AddressOf(overlap, layout, group.first), layout.rowStride, layout.type);
    } else {
      const Run& down = transposed ? group : band;
      const Run& across = transposed ? band : group;
      writer_.Store(tile, {down.count, across.count, transposed ? kBand : kGroup},
                    AddressOf(overlap, layout, down.first, across.first), layout);
    }
  }

  // Where the first two columns of a tile lie, which together fill a repeat.
  GEOMOPS_DEVICE void FillColumnOffsets() const {
    FillOffsets(columnOffsets_.ReinterpretCast<uint32_t>(), kRepeatBytes, kBand);
    Adds(columnOffsets_[kBand], columnOffsets_, static_cast<int32_t>(kFloatBytes), kBand);
  }

  GEOMOPS_DEVICE void Transpose(const LocalTensor<float>& to, const LocalTensor<float>& from, uint32_t columns) const {
    for (uint32_t column = 0; column < columns; column += 2) {
      Gather(to[column * kBand], from, columnOffsets_.ReinterpretCast<uint32_t>(), column * kFloatBytes, kRepeatFloats);
    }
  }

  const RotatedIouTiling& tiling_;
  bool aligned_;
  LocalTensor<float> pool_;
  Writer writer_;
  Fields fields_;  // of the band, and from the next repeat on of the strip
  Spread spread_;  // of the band, a block for each box
  LocalTensor<int32_t> columnOffsets_;
  Reader bandReader_;
  Reader stripReader_;
};

}  // namespace geomops::kernel
