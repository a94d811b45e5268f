// The table of a regular convolution. Each input lists the outputs that read it, so once that list is sorted, each run
// is an output with all that belongs in its row.
#pragma once

#include "op_kernel/voxels/runs.h"

namespace geomops::kernel {

// An input has a slot for each output that it may reach. Along an axis, slot s is for the s-th period of positions.
class ReachLister {
 public:
  GEOMOPS_DEVICE ReachLister(TPipe& pipe, GM_ADDR workspace, const ReachTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        writer_(pipe, workspace, tiling.to),
        reader_(pipe),
        inputs_(pipe),
        positions_(pipe),
        readings_(pipe),
        spare_(pipe),
        offsets_(Allocate<int32_t>(pipe, kReadingWords * kListedRows)) {
    FillRowOffsets(offsets_, kReadingWords * kListedRows, /*columnBits=*/1, kFloatBytes, kListedRows * kFloatBytes,
                   spare_.All());
  }

  GEOMOPS_DEVICE void Run() const {
    const ConvolutionWindow& window = tiling_.window;
    const int32_t slots = window.Reach();
    const Part part(tiling_.from.rows);
    for (uint32_t first = part.begin; first < part.end; first += kListedRows) {
      const uint32_t count = Min(part.end - first, kListedRows);
      const Chain chain(count);
      reader_.Read(inputs_.All(), kListedRows, workspace_ + tiling_.from.cells, first, count);
      FillRamp(readings_[0], count);
      Adds(readings_[0], readings_[0], static_cast<int32_t>(first), chain.Next());
      for (int32_t slot = 0; slot < slots; ++slot) {
        Adds(writer_[0], inputs_[0], 0, chain.Next());
        int32_t rest = slot;
#pragma GCC unroll 1
        for (uint32_t column = kCellColumns - 1; column > 0; --column) {
          const WindowAxis& axis = window.axes[column - 1];
          const int32_t own = rest % axis.Reach();
          Reach(chain, column, own);
          if (own > 0) break;  // the slower axes are as for the slot before
          rest /= axis.Reach();
        }
        Write(first * slots + slot * count, count);
      }
    }
    writer_.Finish();
  }

 private:
  GEOMOPS_DEVICE void Reach(const Chain& chain, uint32_t column, int32_t slot) const {
    const WindowAxis& axis = tiling_.window.axes[column - 1];
    const Words outputs = writer_[column];
    const Words offsets = spare_[0];
    const Words steps = spare_[1];
    const LocalTensor<float> quotients = spare_[2].ReinterpretCast<float>();
    Duplicate(outputs, -1, chain.Next());
    Duplicate(positions_[column], 0, chain.Next());
    for (int32_t position = slot * axis.period; position < Min(axis.size, (slot + 1) * axis.period); ++position) {
      Adds(offsets, inputs_[column], -axis.Shift(position), chain.Next());
      IntegersToFloats(quotients, offsets, chain.Next());
      Muls(quotients, quotients, 1.0F / static_cast<float>(axis.stride), chain.Next());
      Cast(steps, quotients, RoundMode::CAST_RINT, chain.Next());
      Muls(spare_[2], steps, axis.stride, chain.Next());
      Sub(offsets, offsets, spare_[2], chain.Next());
      chain.VoidUnlessZero(steps, offsets, spare_[2]);
      AscendC::Max(outputs, outputs, steps, chain.Next());
      ShiftRight(steps, steps, 31, chain.Next());
      chain.Affine(steps, steps, position, position);  // 0 where the position reaches nothing
      Add(positions_[column], positions_[column], steps, chain.Next());
    }
    chain.VoidOutside(outputs, axis.outputs, steps);
  }

  GEOMOPS_DEVICE void Write(uint32_t first, uint32_t count) const {
    const Chain chain(count);
    const Words positions = readings_[1];
    const Words interleaved = readings_[kReadingWords];
    Muls(positions, positions_[1], tiling_.window.axes[1].size, chain.Next());
    Add(positions, positions, positions_[2], chain.Next());
    Muls(positions, positions, tiling_.window.axes[2].size, chain.Next());
    Add(positions, positions, positions_[3], chain.Next());
    Drain();
    Gather(interleaved, readings_.All(), offsets_.ReinterpretCast<uint32_t>(), 0, count * kReadingWords);
    writer_.Write(first, count);
    StoreWords(workspace_ + tiling_.readings, int64_t{first} * kReadingWords, interleaved, count * kReadingWords);
  }

  const ReachTiling& tiling_;
  GM_ADDR workspace_;
  CellWriter writer_;
  CellReader reader_;
  PlaneSet<int32_t, kCellColumns, kListedRows> inputs_;
  PlaneSet<int32_t, kCellColumns, kListedRows> positions_;      // along each column's axis
  PlaneSet<int32_t, 2 * kReadingWords, kListedRows> readings_;  // as planes, and then as they are stored
  PlaneSet<int32_t, 3, kListedRows> spare_;
  Words offsets_;
};

class TableFiller {
  static constexpr uint32_t kPiece = CellReader::kFetched;
  static constexpr uint32_t kTileWords = 8 * kMostPositions;

 public:
  GEOMOPS_DEVICE TableFiller(TPipe& pipe, GM_ADDR workspace, const VoxelTableTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        positions_(static_cast<uint32_t>(tiling.window.Positions())),
        reader_(pipe),
        starts_(Allocate<int32_t>(pipe, kPiece + kBlockFloats)),
        members_(Allocate<int32_t>(pipe, kPiece)),
        tile_(Allocate<int32_t>(pipe, kTileWords)) {}

  GEOMOPS_DEVICE void Run(const RunShares& shares, GM_ADDR cells, GM_ADDR table, GM_ADDR count) const {
    const RunShare share = shares.Of(static_cast<uint32_t>(GetBlockIdx()));
    const uint32_t end = NextPiece(tiling_.room, share.first + share.count);
    if (GetBlockIdx() == 0) StoreNumbers(count, members_, 2, shares.Total());
    for (uint32_t first = share.first, outputs = 0; first < end; first += outputs) {
      outputs = Min(end - first, Min(kTileWords / positions_, kPiece));
      LoadWords(starts_, workspace_ + tiling_.runs.starts, share.place + first - share.first, outputs + 1);
      reader_.Fetch(workspace_ + tiling_.runs.sorted, starts_, outputs);
      StorePitched(cells + int64_t{first} * kCellBytes, kCellBytes, reader_.Blocks(), kBlockBytes, outputs, kCellBytes);
      Fill(outputs);
      Drain();
      StoreWords(table, int64_t{first} * positions_, tile_, outputs * positions_);
    }
  }

 private:
  // By the scalar pipe, as A2 has no scatter. It goes backwards, so that of equal inputs the first is written last.
  GEOMOPS_DEVICE void Fill(uint32_t outputs) const {
    const LocalTensor<uint64_t> readings = reader_.Blocks().ReinterpretCast<uint64_t>();
    const int32_t begin = starts_.GetValue(0);
    int32_t start = starts_.GetValue(outputs);
    Duplicate(tile_, -1, static_cast<int32_t>(outputs * positions_));
    for (int32_t at = start; at > begin;) {
      const uint32_t count = NextPiece(at - begin, kPiece);
      LoadWords(members_, workspace_ + tiling_.runs.rows, int64_t{at} - count, count);
      reader_.Fetch(workspace_ + tiling_.readings, members_, count, kReadingWords, kReadingWords);
      for (uint32_t i = count; i-- > 0;) {
        if (--at < start) start = starts_.GetValue(--outputs);
        const uint64_t reading = readings.GetValue(i * (kBlockFloats / kReadingWords));
        tile_.SetValue(outputs * positions_ + static_cast<uint32_t>(reading >> 32U), static_cast<int32_t>(reading));
      }
    }
  }

  const VoxelTableTiling& tiling_;
  GM_ADDR workspace_;
  uint32_t positions_;
  CellReader reader_;
  Words starts_;
  Words members_;
  Words tile_;
};

}  // namespace geomops::kernel
