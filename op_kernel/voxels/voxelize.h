// Finds the cell of each point, chooses each cloud's first voxels, and writes them.
#pragma once

#include "op_kernel/lib/clouds/batch_cursor.h"
#include "op_kernel/voxels/cells.h"

namespace geomops::kernel {

class PointLister {
  using Floats = LocalTensor<float>;

 public:
  GEOMOPS_DEVICE PointLister(TPipe& pipe, GM_ADDR workspace, const PointCellTiling& tiling)
      : tiling_(tiling),
        writer_(pipe, workspace, tiling.to),
        points_(pipe),
        spare_(pipe),
        bits_(Allocate<uint8_t>(pipe, kListedRows / 8)),
        reader_(pipe, tiling.clouds.rows) {}

  GEOMOPS_DEVICE void Run(GM_ADDR xyz, GM_ADDR counts) {
    CloudCursor cursor(counts, tiling_.clouds);
    const Part part(tiling_.to.rows);
    int32_t cloud = -1;
    int64_t cloudEnd = 0;
    for (uint32_t first = part.begin; first < part.end; first += kListedRows) {
      const uint32_t count = Min(part.end - first, kListedRows);
      reader_.Read(points_.All(), kListedRows, AddressOf(xyz, tiling_.clouds.rows, first), count);
      for (uint32_t lane = 0; lane < count;) {
        while (cloudEnd <= first + lane) {  // the points that the counts leave over are in no cloud
          cloud = cursor.HasNext() ? cloud + 1 : -1;
          cloudEnd = cloud >= 0 ? cursor.Next().End() : part.end;
        }
        const uint32_t repeat = lane / kRepeatFloats * kRepeatFloats;
        if (lane > repeat) PipeBarrier<PIPE_V>();  // the cloud before filled these lanes too
        FillLanes(writer_[0][repeat], cloud, ~uint64_t{0} << (lane - repeat), /*repeats=*/1);
        lane = NextPiece(cloudEnd - first, repeat + kRepeatFloats);
      }
#pragma GCC unroll 1
      for (uint32_t axis = 0; axis < 3; ++axis) Place(writer_[3 - axis], points_[axis], tiling_.axes[axis], count);
      writer_.Write(first, count);
    }
    writer_.Finish();
  }

 private:
  // The floor of a correctly rounded quotient, without a division. If n is a whole number near offset / size, that is n
  // where offset - n * size is at least size times half the step from n down to the next float, and otherwise n - 1.
  GEOMOPS_DEVICE void Place(const Words& cells, const Floats& offsets, const GridAxisTiling& axis,
                            uint32_t count) const {
    const Chain chain(RoundUp(count, kRepeatFloats));
    const Floats near = spare_[0];
    const Floats excess = spare_[1];
    const Floats least = spare_[2];
    Adds(offsets, offsets, -axis.low, chain.Next());
    Muls(near, offsets, axis.reciprocal, chain.Next());
    chain.Clamp(near, 1.0F, static_cast<float>(axis.cells));
    Cast(cells, near, RoundMode::CAST_RINT, chain.Next());
    IntegersToFloats(near, cells, chain.Next());
    SubtractProduct(chain, excess, offsets, near, axis);

    Adds(least.ReinterpretCast<int32_t>(), near.ReinterpretCast<int32_t>(), -1, chain.Next());
    Sub(least, least, near, chain.Next());
    Muls(least, least, axis.size / 2, chain.Next());
    Compare(bits_, excess, least, CMPMODE::GE, chain.Next());
    Adds(least, near, -1.0F, chain.Next());
    Select(near, bits_, near, least, SELMODE::VSEL_TENSOR_TENSOR_MODE, chain.Next());

    CompareScalar(bits_, offsets, 0.0F, CMPMODE::GE, chain.Next());
    Select(near, bits_, near, -1.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, chain.Next());
    Cast(cells, near, RoundMode::CAST_RINT, chain.Next());
    chain.VoidOutside(cells, axis.cells, least.ReinterpretCast<int32_t>());
  }

  // from - n * size, exact wherever it is small. By Dekker's product: halves of 12 bits multiply without rounding.
  GEOMOPS_DEVICE void SubtractProduct(const Chain& chain, const Floats& to, const Floats& from, const Floats& n,
                                      const GridAxisTiling& axis) const {
    const Floats high = spare_[2];
    const Floats low = spare_[3];
    const Floats error = spare_[4];
    const Floats term = spare_[5];
    Muls(high, n, 4097.0F, chain.Next());
    Sub(low, high, n, chain.Next());
    Sub(high, high, low, chain.Next());
    Sub(low, n, high, chain.Next());
    Muls(error, n, -axis.size, chain.Next());
    Add(to, from, error, chain.Next());
#pragma GCC unroll 1
    for (uint32_t part = 0; part < 4; ++part) {
      Muls(term, part < 2 ? high : low, part % 2 == 0 ? axis.sizeHigh : axis.sizeLow, chain.Next());
      Add(error, error, term, chain.Next());
    }
    Sub(to, to, error, chain.Next());
  }

  const PointCellTiling& tiling_;
  CellWriter writer_;
  PlaneSet<float, 3, kListedRows> points_;
  PlaneSet<float, 6, kListedRows> spare_;
  LocalTensor<uint8_t> bits_;
  PlaneReader<3, kListedRows * kBlockBytes> reader_;
};

// On one core. The marks lie at the voxels' first points, so dropping the gaps leaves them in the order wanted.
class VoxelChooser {
  static constexpr uint32_t kPiece = 12 * 1024;

 public:
  GEOMOPS_DEVICE VoxelChooser(TPipe& pipe, GM_ADDR workspace, const VoxelChoiceTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        marks_(Allocate<int32_t>(pipe, kPiece)),
        kept_(Allocate<int32_t>(pipe, kPiece)),
        signs_(Allocate<float>(pipe, kPiece)),
        marked_(Allocate<uint8_t>(pipe, kPiece / 8)) {}

  // Clouds that are too small to be cut are taken together.
  GEOMOPS_DEVICE void Run(GM_ADDR counts, GM_ADDR count) {
    int64_t done = 0;
    for (CloudCursor cursor(counts, tiling_.clouds); cursor.HasNext();) {
      const Span cloud = cursor.Next();
      if (cloud.count <= tiling_.maxVoxels) continue;
      Keep(done, cloud.first, kMostCellRows);
      done = cloud.End();
      Keep(cloud.first, done, chosen_ + tiling_.maxVoxels);
    }
    Keep(done, tiling_.clouds.size, kMostCellRows);
    StoreNumbers(count, kept_, 2, chosen_);
  }

 private:
  // Of some points' marks, until `most` are chosen in all.
  GEOMOPS_DEVICE void Keep(int64_t first, int64_t end, uint32_t most) {
    for (; first < end && chosen_ < most; first += kPiece) {
      const uint32_t piece = NextPiece(end - first, kPiece);
      LoadWords(marks_, workspace_ + tiling_.marks, first, piece);
      Drain();
      IntegersToFloats(signs_, marks_, piece);
      CompareScalar(marked_, signs_, 0.0F, CMPMODE::GE, Chain(RoundUp(piece, kRepeatFloats)).Next());
      const uint32_t found = Min(Compact(kept_, marks_, marked_, Chain(piece).Next()), most - chosen_);
      Drain();
      StoreWords(workspace_ + tiling_.chosen, chosen_, kept_, found);
      chosen_ += found;
    }
  }

  const VoxelChoiceTiling& tiling_;
  GM_ADDR workspace_;
  Words marks_;
  Words kept_;
  LocalTensor<float> signs_;
  LocalTensor<uint8_t> marked_;
  uint32_t chosen_ = 0;
};

class VoxelEmitter {
  static constexpr uint32_t kVoxels = CellReader::kFetched;  // at a time
  static constexpr uint32_t kTileWords = kVoxels * kRepeatFloats;

 public:
  GEOMOPS_DEVICE VoxelEmitter(TPipe& pipe, GM_ADDR workspace, const VoxelEmitTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        reader_(pipe),
        planes_(pipe),
        tile_(Allocate<int32_t>(pipe, kTileWords)) {}

  GEOMOPS_DEVICE void Run(GM_ADDR cells, GM_ADDR indices, GM_ADDR sizes, GM_ADDR count) const {
    const Part part(static_cast<uint32_t>(GlobalAt<int64_t>(count).GetValue(0)));
    for (uint32_t first = part.begin; first < part.end; first += kVoxels) {
      const uint32_t voxels = Min(part.end - first, kVoxels);
      const Chain chain(voxels);
      Drain();
      LoadWords(Starts(), workspace_ + tiling_.chosen, first, voxels);
      reader_.Fetch(workspace_ + tiling_.runs.starts, Starts(), voxels, /*stride=*/1, /*words=*/2);
      reader_.SplitBlocks(planes_.All(), kVoxels, reader_.Blocks(), voxels);
      Sub(Sizes(), Sizes(), Starts(), chain.Next());
      Mins(Sizes(), Sizes(), static_cast<int32_t>(tiling_.maxPoints), chain.Next());
      reader_.Fetch(workspace_ + tiling_.runs.sorted, Starts(), voxels);
      StoreWords(sizes, first, Sizes(), voxels);
      StorePitched(cells + int64_t{first} * kCellBytes, kCellBytes, reader_.Blocks(), kBlockBytes, voxels, kCellBytes);
      for (uint32_t column = 0, width = 0; column < tiling_.maxPoints; column += width) {
        width = Min(tiling_.maxPoints - column, kVoxels / voxels * kRepeatFloats);
        WriteIndices(indices + (int64_t{first} * tiling_.maxPoints + column) * kFloatBytes, voxels, column, width);
      }
    }
  }

 private:
  GEOMOPS_DEVICE Words Starts() const { return planes_[0]; }
  GEOMOPS_DEVICE Words Sizes() const { return planes_[1]; }

  GEOMOPS_DEVICE void WriteIndices(GM_ADDR corner, uint32_t voxels, uint32_t column, uint32_t width) const {
    const GlobalTensor<int32_t> rows = GlobalAt<int32_t>(workspace_ + tiling_.runs.rows);
    const uint32_t pitch = RoundUp(width, kBlockFloats);
    if (column > 0) Drain();
    Duplicate(tile_, -1, static_cast<int32_t>(voxels * pitch));
    Sync<HardEvent::V_MTE2>();
    for (uint32_t voxel = 0; voxel < voxels; ++voxel) {
      const auto size = static_cast<uint32_t>(Sizes().GetValue(voxel));
      if (size <= column) continue;
      const uint32_t count = Min(size - column, width);
      const DataCopyPadExtParams<int32_t> padding(true, 0, RoundUp(count, kBlockFloats) - count, -1);
      DataCopyPad(tile_[voxel * pitch], rows[Starts().GetValue(voxel) + column], OneRun(count * kFloatBytes), padding);
    }
    Drain();
    StorePitched(corner, tiling_.maxPoints * kFloatBytes, tile_, pitch * kFloatBytes, voxels, width * kFloatBytes);
  }

  const VoxelEmitTiling& tiling_;
  GM_ADDR workspace_;
  CellReader reader_;
  PlaneSet<int32_t, kCellColumns, kVoxels> planes_;
  Words tile_;
};

}  // namespace geomops::kernel
