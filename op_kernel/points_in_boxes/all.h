// Stores a flag for each point of a tile and each box.
#pragma once

#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/points_in_boxes/tester.h"

namespace geomops::kernel {

class AllBoxesFinder {
  static constexpr uint32_t kPairs = kInBoxesBand * kInBoxesGroup;
  using Writer = TileWriter<kPairs>;
  static_assert(BoxTester::kBytes + kPairs / 8 + Writer::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE AllBoxesFinder(TPipe& pipe, BoxTester& tester, const InBoxesTiling& tiling)
      : tester_(tester),
        tiling_(tiling),
        ones_(tester.Spare().ReinterpretCast<half>()),
        flags_(ones_[kPairs]),
        usedLanes_(Allocate<uint8_t>(pipe, kPairs / 8)),
        writer_(pipe) {
    Duplicate(ones_, static_cast<half>(1), kPairs);
    if (tiling.wholeRows) MarkUsedLanes();
  }

  GEOMOPS_DEVICE void Find(GM_ADDR out) {
    for (StoreChunk(out); tester_.HasNextChunk(); StoreChunk(out)) tester_.NextChunk();
  }

 private:
  // Each word is two 32-bit elements.
  GEOMOPS_DEVICE void MarkUsedLanes() const {
    constexpr uint64_t kLowHalves = 0x5555555555555555;
    const uint64_t word = FirstLanes(static_cast<uint32_t>(tiling_.boxCount));
    const LocalTensor<uint32_t> halves = usedLanes_.ReinterpretCast<uint32_t>();
    FillLanes(halves, static_cast<uint32_t>(word), kLowHalves, kPairs / 8 / kRepeatBytes);
    PipeBarrier<PIPE_V>();
    FillLanes(halves, static_cast<uint32_t>(word >> 32), ~kLowHalves, kPairs / 8 / kRepeatBytes);
  }

  GEOMOPS_DEVICE void StoreChunk(GM_ADDR out) {
    for (uint32_t point = 0, rows = 0; point < tester_.PointCount(); point += rows) {
      rows = NextLongPiece(tester_.PointCount() - point, kInBoxesBand);
      tester_.SetBand(point, rows);
      for (uint32_t box = 0, columns = 0; box < tester_.BoxCount(); box += columns) {
        columns = NextLongPiece(tester_.BoxCount() - box, kInBoxesGroup);
        Store(tester_.Test(box), rows, columns, AddressOf(out, tiling_.out.matrix, point, tester_.FirstBox() + box));
      }
    }
  }

  // Bits become bytes by way of float16, since no pass chooses between bytes.
  GEOMOPS_DEVICE void Store(const LocalTensor<uint8_t>& bits, uint32_t rows, uint32_t columns, GM_ADDR corner) {
    const uint32_t pitch = tiling_.wholeRows ? columns : kInBoxesGroup;
    Select(flags_, bits, ones_, static_cast<half>(0), SELMODE::VSEL_TENSOR_SCALAR_MODE, rows * kInBoxesGroup);
    PipeBarrier<PIPE_V>();
    if (pitch < kInBoxesGroup) {
      Compact(flags_, flags_, usedLanes_, rows * kInBoxesGroup);
      PipeBarrier<PIPE_V>();
    }
    const LocalTensor<uint8_t> bytes = writer_.Acquire<uint8_t>();
    Cast(bytes, flags_, kToNearest, rows * pitch);
    writer_.Store(bytes, {rows, columns, pitch}, corner, tiling_.out.matrix);
  }

  BoxTester& tester_;
  const InBoxesTiling& tiling_;
  LocalTensor<half> ones_;
  LocalTensor<half> flags_;
  LocalTensor<uint8_t> usedLanes_;  // a word for each point of a band
  Writer writer_;
};

}  // namespace geomops::kernel
