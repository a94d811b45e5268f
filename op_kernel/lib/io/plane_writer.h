// Writes planes of floats as the columns of a narrow strided matrix: the reverse of PlaneReader.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/io/tile_writer.h"

namespace geomops::kernel {

// A matrix in global memory, and where on chip its columns are made.
template <uint32_t kMostColumns>
class ColumnMap {
 public:
  static constexpr uint32_t kBytes = kMostColumns * kRepeatFloats * sizeof(uint32_t);

  // Column c starts `planes[c] * planePitch` floats into the memory that PlaneWriter is given.
  GEOMOPS_DEVICE void Init(TPipe& pipe, GM_ADDR matrix, const Layout& layout, uint32_t columns, const uint8_t* planes,
                           uint32_t planePitch) {
    matrix_ = matrix;
    layout_ = layout;
    columns_ = columns;
    for (uint32_t column = 0; column < columns; ++column) starts_[column] = planes[column] * planePitch;
    dense_ = columns > 1 && layout.columnStride == 1 && layout.rowStride == columns;
    if (!dense_) return;

    // Eight rows are whole blocks. The scalar pipe says where their elements lie, and the next eight lie a block on.
    offsets_ = Allocate<int32_t>(pipe, columns * kRepeatFloats);
    for (uint32_t row = 0; row < kBlockFloats; ++row) {
      for (uint32_t column = 0; column < columns; ++column)
        offsets_.SetValue(row * columns + column, static_cast<int32_t>((starts_[column] + row) * kFloatBytes));
    }
    Sync<HardEvent::S_V>();
    for (uint32_t row = kBlockFloats; row < kRepeatFloats; row += kBlockFloats) {
      Adds(offsets_[row * columns], offsets_, static_cast<int32_t>(row * kFloatBytes),
           static_cast<int32_t>(columns * kBlockFloats));
    }
  }

 private:
  template <uint32_t>
  friend class PlaneWriter;

  GM_ADDR matrix_ = nullptr;
  Layout layout_{};
  uint32_t columns_ = 0;
  uint32_t starts_[kMostColumns] = {};
  bool dense_ = false;
  LocalTensor<int32_t> offsets_;
};

// The launch takes its number of cores as for TileWriter.
template <uint32_t kTileFloats>
class PlaneWriter {
  using Writer = TileWriter<kTileFloats * kFloatBytes>;

 public:
  static constexpr uint32_t kBytes = Writer::kBytes;

  GEOMOPS_DEVICE explicit PlaneWriter(TPipe& pipe) : writer_(pipe) {}

  // Reads the planes on the vector pipe. The caller orders that against its own use of them, before and after.
  // Dense rows are put together on chip, and leave as runs. Otherwise each column is a run of its own.
  template <uint32_t kMostColumns>
  GEOMOPS_DEVICE void Write(const LocalTensor<float>& planes, const ColumnMap<kMostColumns>& map, int64_t firstRow,
                            uint32_t rows) {
    static_assert(kTileFloats >= kMostColumns * kRepeatFloats);
    const Layout& layout = map.layout_;
    const uint32_t perRow = map.dense_ ? map.columns_ : 1;
    for (uint32_t column = 0; column < map.columns_; column += perRow) {
      for (uint32_t row = 0, piece = 0; row < rows; row += piece) {
        piece = NextPiece(rows - row, kTileFloats / perRow / kRepeatFloats * kRepeatFloats);
        const uint32_t count = piece * perRow;
        const LocalTensor<float> tile = writer_.template Acquire<float>();
        if (map.dense_) {
          for (uint32_t done = 0; done < piece; done += kRepeatFloats) {
            Gather(tile[done * perRow], planes, map.offsets_.template ReinterpretCast<uint32_t>(),
                   (row + done) * kFloatBytes, Min(piece - done, kRepeatFloats) * perRow);
          }
        } else {
          Muls(tile, planes[map.starts_[column] + row], 1.0F, static_cast<int32_t>(count));
        }
        if (layout.type != ElementType::kFloat32) {
          PipeBarrier<PIPE_V>();
          NarrowToHalves(tile.ReinterpretCast<half>(), tile, layout.type, count);
        }
        writer_.StoreRun(tile, count, AddressOf(map.matrix_, layout, firstRow + row, column),
                         map.dense_ ? 1 : layout.rowStride, layout.type);
      }
    }
  }

 private:
  Writer writer_;
};

}  // namespace geomops::kernel
