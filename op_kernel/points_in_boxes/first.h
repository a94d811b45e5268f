// Finds the lowest box that holds each point of a tile. After each chunk, the points that have found one leave the
// tile.
#pragma once

#include "op_kernel/lib/io/tile_writer.h"
#include "op_kernel/points_in_boxes/tester.h"

namespace geomops::kernel {

class FirstBoxFinder {
  static constexpr float kNoBox = kInBoxesChunk;
  using Writer = TileWriter<kInBoxesTile * sizeof(int32_t)>;
  static_assert(kInBoxesChunk == kInBoxesTile, "one ramp serves both");
  static_assert(BoxTester::kBytes + (3 * kInBoxesTile + kInBoxesBand * kBlockFloats) * kFloatBytes + kInBoxesTile / 8 +
                    Writer::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE FirstBoxFinder(TPipe& pipe, BoxTester& tester, const InBoxesTiling& tiling)
      : tester_(tester),
        out_(tiling.out.matrix),
        ramp_(FillRamp(Allocate<int32_t>(pipe, kInBoxesTile), kInBoxesTile)),
        numbers_(Allocate<float>(pipe, kInBoxesChunk)),
        blockMinima_(Allocate<float>(pipe, kInBoxesBand * kBlockFloats)),
        found_(Allocate<float>(pipe, kInBoxesTile)),
        hits_(Allocate<uint8_t>(pipe, kInBoxesTile / 8)),
        writer_(pipe) {
    IntegersToFloats(numbers_, ramp_, kInBoxesChunk);
  }

  GEOMOPS_DEVICE void Find(GM_ADDR out) {
    const uint32_t count = tester_.PointCount();
    SearchChunk(count);
    Select(found_, hits_, found_, -1.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    PipeBarrier<PIPE_V>();
    const LocalTensor<int32_t> boxes = writer_.Acquire<int32_t>();
    Cast(boxes, found_, RoundMode::CAST_RINT, count);
    CopyBlocks(tester_.Tile().Indices(), ramp_, kInBoxesTile);
    for (uint32_t open = count; tester_.HasNextChunk();) {
      open = DropHits(open);
      if (open == 0) break;
      tester_.NextChunk();
      SearchChunk(open);
      NoteHits(boxes, open);
    }
    writer_.StoreRun(boxes, count, out, out_.rowStride, out_.type);
  }

 private:
  // Of the first `count` points, those in a box of the chunk get its number in `found_`, and their bit in `hits_`.
  GEOMOPS_DEVICE void SearchChunk(uint32_t count) {
    const LocalTensor<float> lowest = tester_.Spare();  // for each point and lane, of the boxes tested there
    const uint64_t lanes = kRepeatFloats;
    for (uint32_t first = 0; first < count; first += kInBoxesBand) {
      const uint32_t rows = Min(count - first, kInBoxesBand);
      Duplicate(lowest, kNoBox, kInBoxesBand * kInBoxesGroup);
      tester_.SetBand(first, rows);
      for (uint32_t box = RoundUp(tester_.BoxCount(), kInBoxesGroup); box > 0;) {
        box -= kInBoxesGroup;  // backwards, so that a lower box overwrites a higher one
        Select(lowest, tester_.Test(box), numbers_[box], lowest, SELMODE::VSEL_TENSOR_TENSOR_MODE, lanes,
               static_cast<uint8_t>(rows), Strides(Dense(), SameRow(), Dense()));
      }
      BlockMinima(blockMinima_, lowest, kInBoxesBand);
      BlockMinima(found_[first], blockMinima_, kInBoxesBand / kBlockFloats);
    }
    PipeBarrier<PIPE_V>();
    CompareScalar(hits_, found_, kNoBox, CMPMODE::LT, RoundUp(count, kRepeatFloats));
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE static void BlockMinima(const LocalTensor<float>& to, const LocalTensor<float>& from,
                                         uint32_t repeats) {
    PipeBarrier<PIPE_V>();
    BlockReduceMin(to, from, repeats, kRepeatFloats, /*dstRepStride=*/1, Dense().blockStride, Dense().repeatStride);
  }

  // Returns how many points are left.
  GEOMOPS_DEVICE uint32_t DropHits(uint32_t count) const {
    const LocalTensor<uint16_t> words = hits_.ReinterpretCast<uint16_t>();
    Not(words, words, static_cast<int32_t>(CeilDiv(count, 16)));
    PipeBarrier<PIPE_V>();
    const Points& tile = tester_.Tile();
    uint32_t left = 0;
    for (uint32_t plane = 0; plane <= kAxes; ++plane) left = Compact(tile[plane], tile[plane], hits_, count);
    PipeBarrier<PIPE_V>();  // with none left, the next tile comes straight away
    return left;
  }

  // The points are no longer in their places, and there is no vector scatter. But each point comes here only once.
  GEOMOPS_DEVICE void NoteHits(const LocalTensor<int32_t>& boxes, uint32_t count) const {
    const LocalTensor<int32_t> places = tester_.Tile().Indices();
    Sync<HardEvent::V_S>();
    for (uint32_t first = 0; first < count; first += kRepeatFloats) {
      for (uint64_t hits = hits_.ReinterpretCast<uint64_t>().GetValue(first / kRepeatFloats); hits != 0;) {
        const uint32_t point = first + TakeLowestBit(hits);
        const int64_t box = tester_.FirstBox() + static_cast<int32_t>(found_.GetValue(point));
        boxes.SetValue(places.GetValue(point), static_cast<int32_t>(box));
      }
    }
    Sync<HardEvent::S_V>();
  }

  BoxTester& tester_;
  Layout out_;
  LocalTensor<int32_t> ramp_;
  LocalTensor<float> numbers_;  // of the boxes within a chunk
  LocalTensor<float> blockMinima_;
  LocalTensor<float> found_;
  LocalTensor<uint8_t> hits_;
  Writer writer_;
};

}  // namespace geomops::kernel
