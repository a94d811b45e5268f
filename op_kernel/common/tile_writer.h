// Writes tiles that the vector pipe made to a strided matrix in global memory.
#pragma once

#include "op_kernel/common/copy.h"
#include "op_kernel/common/vector.h"

namespace geomops::kernel {

// In elements. With more than one row, the pitch is a whole number of blocks.
struct TileShape {
  uint32_t rows;
  uint32_t columns;
  uint32_t pitch;
};

// Double buffered: one tile travels while the next is made. Elements have 2, 4 or 8 bytes.
template <uint32_t kTileBytes>
class TileWriter {
  static constexpr uint32_t kSpreadWords = 128;
  static_assert(kTileBytes % kBlockBytes == 0 && kTileBytes / kBlockBytes <= kMaxCopyRows);

 public:
  static constexpr uint32_t kBytes = 2 * kTileBytes + kSpreadWords * kBlockBytes;

  GEOMOPS_DEVICE explicit TileWriter(TPipe& pipe) {
    pipe.InitBuffer(tiles_, 2, kTileBytes);
    pipe.InitBuffer(spread_, 1, kSpreadWords * kBlockBytes);
  }

  // A tile for the vector pipe to fill. Store takes it back.
  template <typename T>
  GEOMOPS_DEVICE LocalTensor<T> Acquire() {
    return tiles_.template AllocTensor<T>();
  }

  // The tile holds elements of `layout.type`, whatever T is. Its first one goes to `corner`.
  template <typename T>
  GEOMOPS_DEVICE void Store(const LocalTensor<T>& filled, const TileShape& shape, GM_ADDR corner,
                            const Layout& layout) {
    tiles_.EnQue(filled);
    LocalTensor<uint8_t> tile = tiles_.template DeQue<uint8_t>();
    const uint32_t bytes = BytesOf(layout.type);
    const uint32_t pitchBytes = shape.pitch * bytes;
    if (layout.columnStride != 1) {
      PipeBarrier<PIPE_V>();  // the vector pipe reads the tile again
      for (uint32_t row = 0; row < shape.rows; ++row) {
        Scatter(AddressOf(corner, layout, row), layout.columnStride * bytes, tile[row * pitchBytes], shape.columns,
                bytes);
      }
    } else if (shape.pitch == shape.columns && layout.rowStride == shape.columns) {
      CopyRunOut(corner, tile, shape.rows * pitchBytes);
    } else {
      CopyOut(corner, layout.rowStride * bytes, tile, pitchBytes, shape.rows, shape.columns * bytes);
    }
    tiles_.FreeTensor(tile);
  }

  // `count` elements, `stride` apart.
  template <typename T>
  GEOMOPS_DEVICE void StoreRun(const LocalTensor<T>& filled, uint32_t count, GM_ADDR first, int64_t stride,
                               ElementType type) {
    Store(filled, {1, count, count}, first, {0, stride, type});
  }

 private:
  // A copy can only start on a block, so each word is first spread over one. An int64 travels as two words.
  GEOMOPS_DEVICE void Scatter(GM_ADDR to, int64_t strideBytes, const LocalTensor<uint8_t>& from, uint32_t count,
                              uint32_t elementBytes) {
    const uint32_t wordBytes = Min(elementBytes, kFloatBytes);
    const uint32_t words = elementBytes / wordBytes;
    for (uint32_t done = 0; done < count; done += kSpreadWords / words) {
      const uint32_t piece = Min(count - done, kSpreadWords / words);
      LocalTensor<uint8_t> spread = spread_.template AllocTensor<uint8_t>();
      if (wordBytes == kFloatBytes) {
        Spread<uint32_t>(spread, from[done * elementBytes], piece * words);
      } else {
        Spread<uint16_t>(spread, from[done * elementBytes], piece);
      }
      spread_.EnQue(spread);
      spread = spread_.template DeQue<uint8_t>();
      for (uint32_t word = 0; word < words; ++word) {
        CopyOut(to + done * strideBytes + word * wordBytes, strideBytes, spread[word * kBlockBytes],
                words * kBlockBytes, piece, wordBytes);
      }
      spread_.FreeTensor(spread);
    }
  }

  template <typename Word>
  GEOMOPS_DEVICE static void Spread(const LocalTensor<uint8_t>& to, const LocalTensor<uint8_t>& from, uint32_t words) {
    SpreadOverBlocks(to.ReinterpretCast<Word>(), from.ReinterpretCast<Word>(), words);
  }

  // Strides are in bytes, from the start of one row to the start of the next.
  GEOMOPS_DEVICE static void CopyOut(GM_ADDR to, int64_t toStride, const LocalTensor<uint8_t>& from,
                                     uint32_t fromStride, uint32_t rows, uint32_t rowBytes) {
    const int64_t gap = toStride - rowBytes;
    if (rows > 1 && gap <= kMaxCopyGap) {
      const DataCopyExtParams shape = RowsOut(rows, rowBytes, fromStride, static_cast<uint32_t>(gap));
      DataCopyPad(GlobalAt<uint16_t>(to), from.ReinterpretCast<uint16_t>(), shape);
      return;
    }
    for (uint32_t row = 0; row < rows; ++row) {
      CopyRunOut(to + row * toStride, from[row * fromStride], rowBytes);
    }
  }

  GEOMOPS_DEVICE static void CopyRunOut(GM_ADDR to, const LocalTensor<uint8_t>& from, uint32_t bytes) {
    DataCopyPad(GlobalAt<uint16_t>(to), from.ReinterpretCast<uint16_t>(), OneRun(bytes));
  }

  TQue<TPosition::VECOUT, 1> tiles_;
  TQue<TPosition::VECOUT, 1> spread_;
};

}  // namespace geomops::kernel
