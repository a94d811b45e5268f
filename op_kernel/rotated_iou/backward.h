// The gradients of aligned rotated IoU. One program gives the gradient in the box that it takes first, so it runs once
// for each set that wants one. The next tile travels while this one is computed.
#pragma once

#include "op_kernel/lib/formula/run_program.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/io/plane_writer.h"
#include "op_kernel/rotated_iou/tiling.h"

namespace geomops::kernel {

class RotatedGradientKernel {
  using Planes = PoolPlanes<kRotatedGradientPool.pitchRepeats>;
  static constexpr uint32_t kTile = Planes::kPitch;
  static constexpr uint32_t kFloats = kGradientPlanes * kTile;
  using BoxReader = PlaneReader<kSolidColumns, kTile * kFlatColumns * kFloatBytes>;
  using ValueReader = PlaneReader<1, kTile * kFloatBytes>;
  using Writer = PlaneWriter<kSolidColumns * 4 * kRepeatFloats>;
  using Map = ColumnMap<kSolidColumns>;
  static_assert(kFloats * kFloatBytes + 2 * (BoxReader::kBytes + ValueReader::kBytes + Map::kBytes) + Writer::kBytes <=
                kUbBytes);

  // The planes as the program sees them for one set: with that set's fields first.
  struct PlanesOfSet {
    GEOMOPS_DEVICE Source operator[](uint32_t plane) const {
      const bool swapped = set == 1 && plane >= kOwnPlane && plane < kResultPlane;
      return all[swapped ? kOwnPlane + ((plane - kOwnPlane) ^ kRotatedFields) : plane];
    }

    Planes all;
    uint32_t set;
  };

 public:
  struct Tensors {
    GM_ADDR boxes[2];
    GM_ADDR values[2];  // the result and the incoming gradient
    GM_ADDR gradients[2];
  };

  GEOMOPS_DEVICE RotatedGradientKernel(TPipe& pipe, const Tensors& tensors, const RotatedGradientTiling& tiling)
      : tiling_(tiling),
        tensors_(tensors),
        end_(Min((GetBlockIdx() + 1) * tiling.rowsPerCore, tiling.rows)),
        planes_{AllocateFirst<float>(pipe, kFloats)},
        boxReaders_{{pipe, tiling.boxes[0], tiling.columns}, {pipe, tiling.boxes[1], tiling.columns}},
        valueReaders_{{pipe, tiling.values[0]}, {pipe, tiling.values[1]}},
        writer_(pipe) {
#pragma GCC unroll 1
    for (uint32_t set = tiling.firstSet; set < tiling.endSet; ++set) {
      maps_[set].Init(pipe, tensors.gradients[set], tiling.gradients[set], tiling.columns, tiling.perPair.results,
                      kTile);
    }
  }

  GEOMOPS_DEVICE void Process() {
    // Each turn takes the tile that the one before has fetched.
    uint32_t count = 0;
    for (int64_t row = GetBlockIdx() * tiling_.rowsPerCore; row < end_;) {
      const uint32_t next = NextPiece(end_ - row - count, kTile);
#pragma GCC unroll 1
      for (uint32_t set = 0; set < 2; ++set) {
        if (count > 0) Unpack(set, count);
        if (next == 0) continue;
        boxReaders_[set].Fetch(AddressOf(tensors_.boxes[set], tiling_.boxes[set], row + count), next);
        valueReaders_[set].Fetch(AddressOf(tensors_.values[set], tiling_.values[set], row + count), next);
      }
      const uint32_t endSet = count > 0 ? tiling_.endSet : 0;
#pragma GCC unroll 1
      for (uint32_t set = tiling_.firstSet; set < endSet; ++set) Differentiate(set, row, count);
      row += count;
      count = next;
    }
  }

 private:
  GEOMOPS_DEVICE void Unpack(uint32_t set, uint32_t count) {
    const LocalTensor<float> values = planes_[kResultPlane + set].memory;
    PipeBarrier<PIPE_V>();                                                           // the pool is still being read
    Duplicate(planes_.memory, 0.0F, static_cast<int32_t>(tiling_.columns * kTile));  // stale bits might be NaN
    Duplicate(values, 0.0F, kTile);
    PipeBarrier<PIPE_V>();
    boxReaders_[set].Unpack(planes_.memory, kTile);
    valueReaders_[set].Unpack(values, kTile);
    RunProgram(tiling_.perBox, PlanesOfSet{planes_, 0}, CeilDiv(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t field = 0; field <= tiling_.columns; ++field) {  // the angle has become two
      CopyBlocks(planes_[kOwnPlane + set * kRotatedFields + field].memory,
                 planes_[tiling_.perBox.results[field]].memory, RoundUp(count, kRepeatFloats));
    }
  }

  GEOMOPS_DEVICE void Differentiate(uint32_t set, int64_t row, uint32_t count) {
    Duplicate(planes_[kIsSecondPlane].memory, set == 1 ? 1.0F : 0.0F, kTile);
    RunProgram(tiling_.perPair, PlanesOfSet{planes_, set}, CeilDiv(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
    writer_.Write(planes_.memory, maps_[set], row, count);
  }

  const RotatedGradientTiling& tiling_;
  const Tensors& tensors_;
  int64_t end_;
  Planes planes_;
  BoxReader boxReaders_[2];
  ValueReader valueReaders_[2];
  Writer writer_;
  Map maps_[2];
};

}  // namespace geomops::kernel
