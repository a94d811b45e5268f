// Writes tiles that the vector pipe made to a strided matrix in global memory.
#pragma once

#include "op_kernel/arch/store.h"
#include "op_kernel/lib/io/copy.h"

namespace geomops::kernel {

// Tiles travel while the next is made; short ones take longer to arrive than to make, so need more buffers.
// Elements have 1, 2, 4 or 8 bytes.
// The launch takes its number of cores from StoringCores, in op_host/lib/tiling.h.
template <uint32_t kTileBytes, uint8_t kTiles = 2>
class TileWriter {
  static_assert(kTileBytes % kBlockBytes == 0 && kTileBytes / kBlockBytes <= kMaxCopyRows);

 public:
  static constexpr uint32_t kBytes = kTiles * kTileBytes + TileStore::kBytes;

  GEOMOPS_DEVICE explicit TileWriter(TPipe& pipe) {
    pipe.InitBuffer(tiles_, kTiles, kTileBytes);
    store_.Init(pipe);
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
    store_.Store(tile, shape, corner, layout);
    tiles_.FreeTensor(tile);
  }

  // `count` elements, `stride` apart.
  template <typename T>
  GEOMOPS_DEVICE void StoreRun(const LocalTensor<T>& filled, uint32_t count, GM_ADDR first, int64_t stride,
                               ElementType type) {
    Store(filled, {1, count, count}, first, {0, stride, type});
  }

 private:
  TQue<TPosition::VECOUT, 1> tiles_;
  TileStore store_;
};

}  // namespace geomops::kernel
