// The last kernel: turns keys into distances, and stores whole tiles of rows, whatever the outputs' strides.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/nearest_neighbors/tiling.h"

namespace geomops::kernel {

class NeighborEmitter {
  static constexpr uint32_t kTile = 4096;
  static constexpr uint32_t kTileBytes = kTile * kFloatBytes;
  using Writer = TileWriter<kTileBytes>;
  static_assert(2 * kTileBytes + kTile / 8 + Writer::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NeighborEmitter(TPipe& pipe, GM_ADDR workspace, const NeighborEmitTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        inbox_(pipe, kTileBytes, 2),
        present_(Allocate<uint8_t>(pipe, kTile / 8)),
        writer_(pipe) {}

  GEOMOPS_DEVICE void Run(GM_ADDR distances, GM_ADDR indices) {
    const FoundNeighbors& found = tiling_.found;
    const int64_t end = Min((GetBlockIdx() + 1) * tiling_.rowShare, tiling_.rows);
    for (int64_t row = GetBlockIdx() * tiling_.rowShare; row < end;) {
      const uint32_t rows = NextPiece(Min(end - row, tiling_.cloudRows - row % tiling_.cloudRows), kTile / found.pitch);
      const uint32_t count = rows * found.pitch;
      inbox_.Fetch(GlobalAt<float>(workspace_ + found.keys)[row * found.pitch], count);
      const LocalTensor<float> keys = inbox_.Take<float>();
      inbox_.Fetch(GlobalAt<int32_t>(workspace_ + found.indices)[row * found.pitch], count);
      Store(DistancesOf(keys, count), distances, tiling_.distances, row, rows);
      inbox_.Release(keys);

      const LocalTensor<int32_t> neighbors = inbox_.Take<int32_t>();
      const LocalTensor<int32_t> tile = writer_.Acquire<int32_t>();
      CopyBlocks(tile, neighbors, count);
      Store(tile, indices, tiling_.indices, row, rows);
      inbox_.Release(neighbors);
      row += rows;
    }
  }

 private:
  GEOMOPS_DEVICE LocalTensor<float> DistancesOf(const LocalTensor<float>& keys, uint32_t count) {
    const LocalTensor<float> tile = writer_.Acquire<float>();
    const uint32_t ragged = count % kRepeatFloats;
    if (ragged > 0) {
      FillLanes(tile[count - ragged], 0.0F, ~FirstLanes(ragged), /*repeats=*/1);
      PipeBarrier<PIPE_V>();
    }
    Muls(tile, keys, -1.0F, static_cast<int32_t>(count));
    PipeBarrier<PIPE_V>();
    CompareScalar(present_, tile, kBeyondNeighbors, CMPMODE::LT, RoundUp(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    if (!tiling_.squared) {
      SquareRoots(tile, tile, count);
      PipeBarrier<PIPE_V>();
    }
    Select(tile, present_, tile, __builtin_inff(), SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    return tile;
  }

  template <typename T>
  GEOMOPS_DEVICE void Store(const LocalTensor<T>& tile, GM_ADDR data, const NeighborOutput& output, int64_t row,
                            uint32_t rows) {
    GM_ADDR cloud = data + row / tiling_.cloudRows * output.cloudStride * kFloatBytes;
    writer_.Store(tile, {rows, tiling_.found.k, tiling_.found.pitch},
                  AddressOf(cloud, output.rows, row % tiling_.cloudRows), output.rows);
  }

  const NeighborEmitTiling& tiling_;
  GM_ADDR workspace_;
  Inbox inbox_;
  LocalTensor<uint8_t> present_;
  Writer writer_;
};

}  // namespace geomops::kernel
