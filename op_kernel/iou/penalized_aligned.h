// A program of box i and ground-truth box i: GIoU, DIoU, CIoU or a loss, or the gradients of those or of plain IoU.
// The next tile travels while this one is computed.
#pragma once

#include "op_kernel/iou/tiling.h"
#include "op_kernel/lib/formula/run_program.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/lib/io/plane_writer.h"

namespace geomops::kernel {

class PenalizedAligned {
  using Planes = PoolPlanes<kAlignedPool.pitchRepeats>;
  static constexpr uint32_t kTile = Planes::kPitch;
  static constexpr uint32_t kPoolFloats = kAlignedPool.planes * kTile;
  using BoxReader = PlaneReader<4, kTile * 4 * kFloatBytes>;
  using IncomingReader = PlaneReader<1, kTile * kFloatBytes>;
  using Writer = PlaneWriter<1280>;
  static_assert(kPoolFloats * kFloatBytes + 2 * (BoxReader::kBytes + ColumnMap<4>::kBytes) + IncomingReader::kBytes +
                    Writer::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE PenalizedAligned(TPipe& pipe, GM_ADDR boxes, GM_ADDR gtBoxes, GM_ADDR incoming,
                                  const AlignedProgramTiling& tiling)
      : tiling_(tiling),
        boxes_(boxes),
        gtBoxes_(gtBoxes),
        incoming_(incoming),
        begin_(GetBlockIdx() * tiling.shares.rowsPerCore),
        end_(Min(begin_ + tiling.shares.rowsPerCore, tiling.shares.rows)),
        planes_{AllocateFirst<float>(pipe, kPoolFloats)},
        boxReader_(pipe, tiling.shares.boxes),
        gtReader_(pipe, tiling.shares.gtBoxes),
        incomingReader_(pipe, tiling.shares.overlap),
        writer_(pipe) {}

  GEOMOPS_DEVICE void Process(TPipe& pipe, GM_ADDR firstResult, GM_ADDR secondResult) {
    Fetch(begin_);
    ColumnMap<4> results[2];
    for (uint32_t i = 0; i < tiling_.resultCount; ++i) {
      results[i].Init(pipe, i == 0 ? firstResult : secondResult, tiling_.results[i], tiling_.backward ? 4 : 1,
                      &tiling_.program.results[4 * i], kTile);
    }
    for (int64_t row = begin_; row < end_;) {
      const uint32_t count = CountAt(row);
      PipeBarrier<PIPE_V>();  // the last tile's results are still being read
      boxReader_.Unpack(planes_[kFirstBoxPlane].memory, kTile);
      gtReader_.Unpack(planes_[kSecondBoxPlane].memory, kTile);
      if (tiling_.backward) incomingReader_.Unpack(planes_[kIncomingPlane].memory, kTile);
      if (row + count < end_) Fetch(row + count);
      RunProgram(tiling_.program, planes_, CeilDiv(count, kRepeatFloats));
      PipeBarrier<PIPE_V>();
      for (uint32_t i = 0; i < tiling_.resultCount; ++i) writer_.Write(planes_.memory, results[i], row, count);
      row += count;
    }
  }

 private:
  GEOMOPS_DEVICE uint32_t CountAt(int64_t row) const { return NextPiece(end_ - row, kTile); }

  GEOMOPS_DEVICE void Fetch(int64_t row) {
    const IouTiling& shares = tiling_.shares;
    boxReader_.Fetch(AddressOf(boxes_, shares.boxes, row), CountAt(row));
    gtReader_.Fetch(AddressOf(gtBoxes_, shares.gtBoxes, row), CountAt(row));
    if (tiling_.backward) incomingReader_.Fetch(AddressOf(incoming_, shares.overlap, row), CountAt(row));
  }

  const AlignedProgramTiling& tiling_;
  GM_ADDR boxes_;
  GM_ADDR gtBoxes_;
  GM_ADDR incoming_;
  int64_t begin_;
  int64_t end_;
  Planes planes_;
  BoxReader boxReader_;
  BoxReader gtReader_;
  IncomingReader incomingReader_;
  Writer writer_;
};

}  // namespace geomops::kernel
