// TileStore for the 310P, whose copies are whole blocks.
//
// A run of a block or more ends with a block that steps back over the one before. Anything shorter is left to the
// scalar pipe, which writes back whole lines of its cache: tiling sees to it that no other core stores to such a line
// (StoringCores in op_host/lib/tiling.h).
#pragma once

#include "op_kernel/lib/vector.h"

namespace geomops::kernel {

class TileStore {
  using Word = uint16_t;  // the least that the vector pipe moves
  static constexpr uint32_t kWordBytes = sizeof(Word);
  static constexpr uint32_t kBlockWords = kBlockBytes / kWordBytes;
  static constexpr uint32_t kTailRows = 64;
  static constexpr uint32_t kPatternBytes = RoundUp(kMaxCopyRows * kWordBytes, kBlockBytes);

 public:
  static constexpr uint32_t kBytes = kTailRows * kBlockBytes + kPatternBytes + kRepeatBytes;

  GEOMOPS_DEVICE void Init(TPipe& pipe) {
    pipe.InitBuffer(tails_, 1, kTailRows * kBlockBytes);
    pattern_ = Allocate<Word>(pipe, kPatternBytes / kWordBytes);
    wordOffsets_ = Allocate<uint32_t>(pipe, kRepeatFloats);
    FillOffsets(wordOffsets_, kWordBytes, kBlockWords);
  }

  GEOMOPS_DEVICE void Store(const LocalTensor<uint8_t>& tile, TileShape shape, GM_ADDR corner, const Layout& layout) {
    const LocalTensor<Word> words = tile.ReinterpretCast<Word>();
    const uint32_t bytes = BytesOf(layout.type);
    if (shape.rows > 1 && layout.columnStride == 1 && layout.rowStride == shape.columns) {
      if (shape.columns < shape.pitch && shape.pitch * bytes == kBlockBytes && bytes >= kWordBytes) {
        CloseUp(words, shape.rows, shape.columns * bytes / kWordBytes);
        shape.pitch = shape.columns;
      }
      if (shape.pitch == shape.columns) shape = {1, shape.rows * shape.columns, shape.rows * shape.columns};
    }
    if (layout.columnStride == 1 && shape.columns * bytes >= kBlockBytes) {
      StoreRuns(tile, shape, corner, layout);
    } else if (bytes < kWordBytes) {
      StoreElements(tile, shape, corner, layout);
    } else {
      StoreElements(words, shape, corner, layout);
    }
  }

 private:
  // Makes one run of rows that each take a block.
  GEOMOPS_DEVICE void CloseUp(const LocalTensor<Word>& tile, uint32_t rows, uint32_t rowWords) const {
    Duplicate(pattern_, static_cast<Word>((1U << rowWords) - 1), static_cast<int32_t>(rows));
    PipeBarrier<PIPE_V>();
    Compact(tile, tile, pattern_.ReinterpretCast<uint8_t>(), rows * kBlockWords);
    Sync<HardEvent::V_S>();  // before the copies, and before the next tile's pattern
  }

  GEOMOPS_DEVICE void StoreRuns(const LocalTensor<uint8_t>& tile, const TileShape& shape, GM_ADDR corner,
                                const Layout& layout) {
    const uint32_t rowBytes = shape.columns * BytesOf(layout.type);
    const uint32_t pitch = shape.pitch * BytesOf(layout.type);
    for (uint32_t row = 0; row < shape.rows; ++row) {
      DataCopy(GlobalAt<uint8_t>(AddressOf(corner, layout, row)), tile[row * pitch],
               rowBytes / kBlockBytes * kBlockBytes);
    }
    if (rowBytes % kBlockBytes == 0) return;

    const uint32_t tailStart = rowBytes - kBlockBytes;
    PipeBarrier<PIPE_V>();     // the vector pipe reads the tile again
    PipeBarrier<PIPE_MTE3>();  // the tails overlap what is on its way
    for (uint32_t first = 0; first < shape.rows; first += kTailRows) {
      const uint32_t rows = Min(shape.rows - first, kTailRows);
      LocalTensor<uint8_t> tails = tails_.AllocTensor<uint8_t>();
      TakeTails(tails, tile[first * pitch], pitch, rows, tailStart);
      tails_.EnQue(tails);
      tails = tails_.DeQue<uint8_t>();
      for (uint32_t row = 0; row < rows; ++row) {
        DataCopy(GlobalAt<uint8_t>(AddressOf(corner, layout, first + row))[tailStart], tails[row * kBlockBytes],
                 kBlockBytes);
      }
      tails_.FreeTensor(tails);
    }
  }

  // From each row, the block that starts at byte `start`. The vector pipe cannot reach one at an odd place.
  GEOMOPS_DEVICE void TakeTails(const LocalTensor<uint8_t>& tails, const LocalTensor<uint8_t>& tile, uint32_t pitch,
                                uint32_t rows, uint32_t start) const {
    if (start % kWordBytes == 0) {
      for (uint32_t row = 0; row < rows; ++row) {
        Gather(tails[row * kBlockBytes].ReinterpretCast<Word>(), tile[row * pitch].ReinterpretCast<Word>(),
               wordOffsets_, start, kBlockWords);
      }
      return;
    }
    Sync<HardEvent::V_S>();
    for (uint32_t byte = 0; byte < rows * kBlockBytes; ++byte) {
      tails.SetValue(byte, tile.GetValue(byte / kBlockBytes * pitch + start + byte % kBlockBytes));
    }
    Sync<HardEvent::S_V>();
  }

  template <typename Part>
  GEOMOPS_DEVICE static void StoreElements(const LocalTensor<Part>& tile, const TileShape& shape, GM_ADDR corner,
                                           const Layout& layout) {
    const uint32_t parts = BytesOf(layout.type) / sizeof(Part);
    Sync<HardEvent::MTE3_S>();  // which has waited for the tile, and may still be storing to these lines
    for (uint32_t row = 0; row < shape.rows; ++row) {
      for (uint32_t column = 0; column < shape.columns; ++column) {
        GlobalTensor<Part> element = GlobalAt<Part>(AddressOf(corner, layout, row, column));
        const uint32_t first = (row * shape.pitch + column) * parts;
        for (uint32_t part = 0; part < parts; ++part) element.SetValue(part, tile.GetValue(first + part));
      }
    }
    DataCacheCleanAndInvalid<Part, CacheLine::ENTIRE_DATA_CACHE>(GlobalAt<Part>(corner));
    Sync<HardEvent::S_MTE3>();  // which frees the tile
  }

  TQue<TPosition::VECOUT, 1> tails_;
  LocalTensor<Word> pattern_;
  LocalTensor<uint32_t> wordOffsets_;
};

}  // namespace geomops::kernel
