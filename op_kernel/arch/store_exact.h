// TileStore for A2 and the 950, whose copies have any length.
#pragma once

#include "op_kernel/arch/copy.h"
#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

class TileStore {
  static constexpr uint32_t kSpreadWords = 128;

 public:
  static constexpr uint32_t kBytes = kSpreadWords * kBlockBytes;

  GEOMOPS_DEVICE void Init(TPipe& pipe) { pipe.InitBuffer(spread_, 1, kBytes); }

  GEOMOPS_DEVICE void Store(const LocalTensor<uint8_t>& tile, const TileShape& shape, GM_ADDR corner,
                            const Layout& layout) {
    const uint32_t bytes = BytesOf(layout.type);
    const uint32_t pitchBytes = shape.pitch * bytes;
    if (layout.columnStride != 1) {
      PipeBarrier<PIPE_V>();  // the vector pipe reads the tile again
      for (uint32_t row = 0; row < shape.rows; ++row) {
        Scatter(AddressOf(corner, layout, row), layout.columnStride * bytes, tile[row * pitchBytes], shape.columns,
                bytes);
      }
    } else if (shape.pitch == shape.columns && layout.rowStride == shape.columns) {
      StoreRun(corner, tile, shape.rows * pitchBytes);
    } else {
      StoreRows(corner, layout.rowStride * bytes, tile, pitchBytes, shape.rows, shape.columns * bytes);
    }
  }

 private:
  // A copy can only start on a block, so each word is first spread over one. An int64 travels as two words.
  GEOMOPS_DEVICE void Scatter(GM_ADDR to, int64_t strideBytes, const LocalTensor<uint8_t>& from, uint32_t count,
                              uint32_t elementBytes) {
    const uint32_t wordBytes = Min(elementBytes, kFloatBytes);
    const uint32_t words = elementBytes / wordBytes;
    for (uint32_t done = 0; done < count; done += kSpreadWords / words) {
      const uint32_t piece = Min(count - done, kSpreadWords / words);
      LocalTensor<uint8_t> spread = spread_.AllocTensor<uint8_t>();
      if (wordBytes == kFloatBytes) {
        Spread<uint32_t>(spread, from[done * elementBytes], piece * words);
      } else if (wordBytes == sizeof(uint16_t)) {
        Spread<uint16_t>(spread, from[done * elementBytes], piece);
      } else {  // the vector pipe cannot spread bytes
        Sync<HardEvent::V_S>();
        for (uint32_t byte = 0; byte < piece; ++byte) spread.SetValue(byte * kBlockBytes, from.GetValue(done + byte));
        Sync<HardEvent::S_V>();
      }
      spread_.EnQue(spread);
      spread = spread_.DeQue<uint8_t>();
      for (uint32_t word = 0; word < words; ++word) {
        StoreRows(to + done * strideBytes + word * wordBytes, strideBytes, spread[word * kBlockBytes],
                  words * kBlockBytes, piece, wordBytes);
      }
      spread_.FreeTensor(spread);
    }
  }

  template <typename Word>
  GEOMOPS_DEVICE static void Spread(const LocalTensor<uint8_t>& to, const LocalTensor<uint8_t>& from, uint32_t words) {
    SpreadOverBlocks(to.ReinterpretCast<Word>(), from.ReinterpretCast<Word>(), words);
  }

  // Strides are in bytes, from the start of one row to the start of the next. The copy takes the gaps between them.
  GEOMOPS_DEVICE static void StoreRows(GM_ADDR to, int64_t toStride, const LocalTensor<uint8_t>& from,
                                       uint32_t fromStride, uint32_t rows, uint32_t rowBytes) {
    const int64_t gap = toStride - rowBytes;
    if (rows > 1 && gap <= kMaxCopyGap) {
      const DataCopyExtParams shape(rows, rowBytes, (fromStride - rowBytes) / kBlockBytes, static_cast<uint32_t>(gap),
                                    0);
      DataCopyPad(GlobalAt<uint8_t>(to), from, shape);
      return;
    }
    for (uint32_t row = 0; row < rows; ++row) StoreRun(to + row * toStride, from[row * fromStride], rowBytes);
  }

  GEOMOPS_DEVICE static void StoreRun(GM_ADDR to, const LocalTensor<uint8_t>& from, uint32_t bytes) {
    DataCopyPad(GlobalAt<uint8_t>(to), from, OneRun(bytes));
  }

  TQue<TPosition::VECOUT, 1> spread_;
};

}  // namespace geomops::kernel
