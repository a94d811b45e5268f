// Copies a tensor a tile at a time, and on the way widens, transposes or narrows it.
#pragma once

#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/lib/relayout/tiling.h"
#include "op_kernel/lib/transpose.h"

namespace geomops::kernel {

class TileMover {
  static constexpr uint32_t kPaddedBytes = kRelayoutPaddedTile * kFloatBytes;
  using Reader = PlaneReader<1, 4096>;
  using Writer = TileWriter<kRelayoutTile * kFloatBytes>;
  static_assert(3 * kPaddedBytes + Reader::kBytes + Writer::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE explicit TileMover(TPipe& pipe)
      : inbox_(pipe, kPaddedBytes, 2),
        scratch_(Allocate<float>(pipe, kRelayoutPaddedTile)),
        reader_(pipe, {1, 1, ElementType::kFloat32}),
        writer_(pipe) {}

  GEOMOPS_DEVICE void Start(const RelayoutCopy& copy) {
    copy_ = copy;
    if (copy.wholeTiles) return;
    Sync<HardEvent::V_S>();
    reader_.Describe({copy.from.matrix.columnStride, 1, copy.from.matrix.type});
  }

  GEOMOPS_DEVICE void Move(int64_t tile) {
    const int64_t across = CeilDiv(copy_.columns, copy_.tileColumns);
    const int64_t down = CeilDiv(copy_.rows, copy_.tileRows);
    const int64_t matrix = tile / (across * down);
    const Piece rows = Cut(copy_.rows, copy_.tileRows, tile / across % down);
    const Piece columns = Cut(copy_.columns, copy_.tileColumns, tile % across);
    const TileShape shape{rows.count, columns.count, copy_.pitch};

    const LocalTensor<float> floats = Load(Corner(copy_.from, matrix, rows.first, columns.first), shape);
    const LocalTensor<float> result = writer_.Acquire<float>();
    const TileShape made = Convert(result, floats, shape);
    if (IsLoadedAsIs()) inbox_.Release(floats);
    const Piece& first = copy_.transposes ? columns : rows;
    const Piece& second = copy_.transposes ? rows : columns;
    writer_.Store(result, made, Corner(copy_.to, matrix, first.first, second.first), copy_.to.matrix);
  }

 private:
  struct Piece {
    int64_t first;
    uint32_t count;
  };

  // Without exact copies, a short last piece takes from the one before it, so that it fills a block.
  GEOMOPS_DEVICE static Piece Cut(int64_t extent, uint32_t size, int64_t index) {
    const int64_t lastStart = Max<int64_t>(extent - (kTraits.exactCopies ? 1 : kRelayoutStep), 0);
    const int64_t first = Min(index * size, lastStart);
    const int64_t end = (index + 1) * size;
    return {first, static_cast<uint32_t>((end < extent ? Min(end, lastStart) : extent) - first)};
  }

  GEOMOPS_DEVICE GM_ADDR Corner(const RelayoutSide& side, int64_t matrix, int64_t row, int64_t column) const {
    GM_ADDR tensor = reinterpret_cast<GM_ADDR>(side.address);
    const Layout grid{side.outerStride, side.innerStride, side.matrix.type};
    return AddressOf(AddressOf(tensor, grid, matrix / copy_.innerCount, matrix % copy_.innerCount), side.matrix, row,
                     column);
  }

  GEOMOPS_DEVICE bool IsLoadedAsIs() const {
    return copy_.wholeTiles && copy_.from.matrix.type == ElementType::kFloat32;
  }

  // The tile as floats: in the inbox if it is loaded as it is, and otherwise in the scratch.
  GEOMOPS_DEVICE LocalTensor<float> Load(GM_ADDR corner, const TileShape& shape) {
    const Layout& layout = copy_.from.matrix;
    PipeBarrier<PIPE_V>();  // the last tile may still be read from the scratch
    if (copy_.wholeTiles) {
      const uint32_t bytes = BytesOf(layout.type);
      const LocalTensor<uint8_t> buffer = inbox_.Acquire<uint8_t>();
      LoadRows(buffer, corner, layout.rowStride * bytes, shape.rows, shape.columns * bytes, shape.pitch * bytes);
      inbox_.Post(buffer);
      if (IsLoadedAsIs()) return inbox_.Take<float>();
      const LocalTensor<half> halves = inbox_.Take<half>();
      WidenHalves(scratch_, halves, layout.type, shape.rows * shape.pitch);
      inbox_.Release(halves);
    } else {
      for (uint32_t row = 0; row < shape.rows; ++row) {
        reader_.Read(scratch_[row * shape.pitch], 0, AddressOf(corner, layout, row), shape.columns);
      }
    }
    PipeBarrier<PIPE_V>();
    return scratch_;
  }

  GEOMOPS_DEVICE TileShape Convert(const LocalTensor<float>& result, LocalTensor<float> floats, TileShape shape) const {
    const ElementType type = copy_.to.matrix.type;
    const bool narrows = type != ElementType::kFloat32;
    if (copy_.transposes) {
      TransposeFloats(narrows ? scratch_ : result, copy_.tileRows, floats, shape);
      shape = {shape.columns, shape.rows, copy_.tileRows};
      if (!narrows) return shape;
      floats = scratch_;
      PipeBarrier<PIPE_V>();
    }
    if (narrows) {
      NarrowToHalves(result.ReinterpretCast<half>(), floats, type, shape.rows * shape.pitch);
    } else {
      CopyBlocks(result, floats, shape.rows * shape.pitch);
    }
    return shape;
  }

  RelayoutCopy copy_{};
  Inbox inbox_;
  LocalTensor<float> scratch_;
  Reader reader_;
  Writer writer_;
};

}  // namespace geomops::kernel
