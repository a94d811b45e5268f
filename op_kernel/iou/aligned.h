// IoU of box i with ground-truth box i. Global memory sets the pace: the next tile travels while this one is computed.
#pragma once

#include "op_kernel/iou/common.h"
#include "op_kernel/lib/io/tile_writer.h"

namespace geomops::kernel {

class AlignedIou {
  static constexpr uint32_t kTile = kIouAlignedTile;
  using Reader = BoxReader<kTile>;
  using Writer = TileWriter<kTile * kFloatBytes>;
  static_assert(2 * Reader::kBytes + Writer::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE AlignedIou(TPipe& pipe, GM_ADDR boxes, GM_ADDR gtBoxes, GM_ADDR overlap, const IouTiling& tiling)
      : tiling_(tiling),
        overlap_(overlap),
        boxes_(pipe, boxes, tiling.boxes, tiling.formula.margin, tiling.formula.mode != IouMode::kIof),
        gtBoxes_(pipe, gtBoxes, tiling.gtBoxes, tiling.formula.margin, true),
        writer_(pipe) {}

  GEOMOPS_DEVICE void Process() {
    const int64_t begin = GetBlockIdx() * tiling_.rowsPerCore;
    const int64_t end = Min(begin + tiling_.rowsPerCore, tiling_.rows);
    boxes_.Fetch(begin, NextPiece(end - begin, kTile));
    gtBoxes_.Fetch(begin, NextPiece(end - begin, kTile));
    for (int64_t row = begin; row < end; row += kTile) {
      const int64_t next = row + kTile;
      PipeBarrier<PIPE_V>();  // the last tile's division still reads the planes
      boxes_.Unpack();
      if (next < end) boxes_.Fetch(next, NextPiece(end - next, kTile));
      gtBoxes_.Unpack();
      if (next < end) gtBoxes_.Fetch(next, NextPiece(end - next, kTile));

      const uint32_t count = NextPiece(end - row, kTile);
      PipeBarrier<PIPE_V>();
      Intersect(boxes_.Planes(), gtBoxes_.Planes(), static_cast<int32_t>(count));
      const LocalTensor<float> overlaps = writer_.Acquire<float>();
      DivideAreas(overlaps, boxes_.Planes(), count, tiling_);
      const Layout& layout = tiling_.overlap;
      writer_.StoreRun(overlaps, count, AddressOf(overlap_, layout, row), layout.rowStride, layout.type);
    }
  }

 private:
  // In place: each box becomes its intersection.
  GEOMOPS_DEVICE static void Intersect(const BoxPlanes& box, const BoxPlanes& gt, int32_t count) {
    AscendC::Max(box.x0, box.x0, gt.x0, count);
    AscendC::Max(box.y0, box.y0, gt.y0, count);
    AscendC::Min(box.x1, box.x1, gt.x1, count);
    AscendC::Min(box.y1, box.y1, gt.y1, count);
    Add(box.area, box.area, gt.area, count);
  }

  const IouTiling& tiling_;
  GM_ADDR overlap_;
  Reader boxes_;
  Reader gtBoxes_;
  Writer writer_;
};

}  // namespace geomops::kernel
