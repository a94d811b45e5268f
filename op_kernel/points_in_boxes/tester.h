// Holds a tile of points and a chunk of their cloud's boxes, and tests a band of the one against a group of the other.
#pragma once

#include "op_common/solid_box.h"
#include "op_kernel/lib/clouds/points.h"
#include "op_kernel/lib/formula/run_program.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/points_in_boxes/tiling.h"

namespace geomops::kernel {

// As NextPiece, but what is left after it is never less than half a piece: some chips store short runs slowly.
GEOMOPS_DEVICE constexpr uint32_t NextLongPiece(int64_t left, uint32_t most) {
  return left > most && left < most + most / 2 ? most / 2 : NextPiece(left, most);
}

class BoxTester {
  static constexpr uint32_t kPairs = kInBoxesBand * kInBoxesGroup;
  static_assert(kInBoxesGroup == kRepeatFloats);

  // The memory plan, in the order of allocation. Four planes of pairs fill the first bank. The two that are added to
  // those lie in the second, skewed. The boxes, which every pass reads again for each repeat, lie in the third.
  enum PairPlane : uint8_t { kShiftX, kShiftY, kAlong, kAcross, kTurnedY, kTurnedX, kSpare, kPairPlanes };
  static constexpr uint32_t kPairFloats = kPairPlanes * kPairs + kBankSkewFloats;
  using Pool = PoolPlanes<kInBoxesPool.pitchRepeats>;  // takes the place of the pairs while a chunk is loaded
  using Spread = PlaneSet<float, kAxes, kInBoxesBand * kBlockFloats>;
  using Bits = PlaneSet<uint8_t, kAxes, kPairs / 8>;
  using PointReader = PlaneReader<kAxes, kAxes * kInBoxesTile * kFloatBytes>;
  using BoxReader = PlaneReader<kSolidColumns, kSolidColumns * kInBoxesChunk * kFloatBytes>;
  using Fields = PlaneSet<float, kSolidBoxFields, kInBoxesChunk>;
  static_assert(kTurnedY * kPairs == kBankFloats && kInBoxesPool.planes * Pool::kPitch <= kSpare * kPairs);

 public:
  static constexpr uint32_t kBytes = (kPairFloats + (kAxes + 1) * kInBoxesTile) * kFloatBytes + Spread::kBytes +
                                     Bits::kBytes + PointReader::kBytes + BoxReader::kBytes + Fields::kBytes;

  GEOMOPS_DEVICE BoxTester(TPipe& pipe, GM_ADDR points, GM_ADDR boxes, const InBoxesTiling& tiling)
      : tiling_(tiling),
        allPoints_(points),
        allBoxes_(boxes),
        pairs_(AllocateFirst<float>(pipe, kPairFloats)),
        points_{Allocate<float>(pipe, (kAxes + 1) * kInBoxesTile), kInBoxesTile},
        spread_(pipe),
        bits_(pipe),
        pointReader_(pipe, tiling.points.matrix),
        boxReader_(pipe, tiling.boxes.matrix),
        fields_(pipe),
        nextTile_(GetBlockIdx() * tiling.coreTiles),
        endTile_(Min(nextTile_ + tiling.coreTiles, tiling.tiles)) {}

  // Loads this core's next tile, and the first chunk. False if there is none.
  GEOMOPS_DEVICE bool NextTile() {
    if (nextTile_ == endTile_) return false;
    const int64_t part = nextTile_ % tiling_.cloudTiles;
    cloud_ = nextTile_++ / tiling_.cloudTiles;
    firstPoint_ = part * tiling_.pointCount / tiling_.cloudTiles;
    pointCount_ = static_cast<uint32_t>((part + 1) * tiling_.pointCount / tiling_.cloudTiles - firstPoint_);
    pointReader_.Fetch(RowOf(allPoints_, tiling_.points, firstPoint_), pointCount_);
    if (cloud_ != chunkCloud_ || firstBox_ != 0) LoadChunk(0);
    pointReader_.Unpack(points_.planes, kInBoxesTile);
    PipeBarrier<PIPE_V>();
    return true;
  }

  GEOMOPS_DEVICE bool HasNextChunk() const { return firstBox_ + boxCount_ < tiling_.boxCount; }
  GEOMOPS_DEVICE void NextChunk() { LoadChunk(firstBox_ + boxCount_); }

  // The caller may rearrange these, and has the plane of indices to itself.
  GEOMOPS_DEVICE const Points& Tile() const { return points_; }
  GEOMOPS_DEVICE uint32_t PointCount() const { return pointCount_; }
  GEOMOPS_DEVICE GM_ADDR RowsOfTile(GM_ADDR out) const { return RowOf(out, tiling_.out, firstPoint_); }
  GEOMOPS_DEVICE int64_t FirstBox() const { return firstBox_; }
  GEOMOPS_DEVICE uint32_t BoxCount() const { return boxCount_; }

  // A float for each pair of a band and a group, for the caller.
  GEOMOPS_DEVICE LocalTensor<float> Spare() const { return Pairs(kSpare); }

  // `first` is a multiple of 8.
  GEOMOPS_DEVICE void SetBand(uint32_t first, uint32_t count) {
    rows_ = static_cast<uint8_t>(count);
    for (uint32_t axis = 0; axis < kAxes; ++axis) SpreadOverBlocks(spread_[axis], points_[axis][first], count);
    PipeBarrier<PIPE_V>();
  }

  // A word for each point of the band. Its bit b says whether box `first` + b of the chunk holds the point.
  GEOMOPS_DEVICE LocalTensor<uint8_t> Test(uint32_t first) const {
    const uint64_t lanes = kRepeatFloats;
    const int32_t pairs = rows_ * kRepeatFloats;
    const BinaryRepeatParams pointAndBox = Strides(Dense(), BlockPerRow(), SameRow());
    const BinaryRepeatParams pairAndBox = Strides(Dense(), Dense(), SameRow());
    const Points box{fields_.All()[first], kInBoxesChunk};
    const LocalTensor<float> local[kAxes] = {Pairs(kAlong), Pairs(kAcross), Pairs(kShiftX)};

    Sub(Pairs(kShiftX), spread_[0], box[kBoxX], lanes, rows_, pointAndBox);
    Sub(Pairs(kShiftY), spread_[1], box[kBoxY], lanes, rows_, pointAndBox);
    PipeBarrier<PIPE_V>();
    Mul(local[0], Pairs(kShiftX), box[kCosine], lanes, rows_, pairAndBox);
    Mul(local[1], Pairs(kShiftY), box[kCosine], lanes, rows_, pairAndBox);
    Mul(Pairs(kTurnedY), Pairs(kShiftY), box[kSine], lanes, rows_, pairAndBox);
    Mul(Pairs(kTurnedX), Pairs(kShiftX), box[kSine], lanes, rows_, pairAndBox);
    PipeBarrier<PIPE_V>();
    Add(local[0], local[0], Pairs(kTurnedY), pairs);
    Sub(local[1], local[1], Pairs(kTurnedX), pairs);
    Sub(local[2], spread_[2], box[kBoxZ], lanes, rows_, pointAndBox);
    PipeBarrier<PIPE_V>();
    for (const LocalTensor<float>& coordinate : local) Abs(coordinate, coordinate, pairs);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      const CMPMODE within = axis == 2 ? CMPMODE::LE : CMPMODE::LT;
      Compare(bits_[axis], local[axis], box[kReachX + axis], within, lanes, rows_, pairAndBox);
    }
    for (uint32_t axis = 1; axis < kAxes; ++axis) {
      PipeBarrier<PIPE_V>();
      AndBits(bits_[0], bits_[axis], pairs);
    }
    PipeBarrier<PIPE_V>();
    return bits_[0];
  }

 private:
  GEOMOPS_DEVICE LocalTensor<float> Pairs(PairPlane plane) const {
    return pairs_[plane * kPairs + (plane < kTurnedY ? 0 : kBankSkewFloats)];
  }

  GEOMOPS_DEVICE GM_ADDR RowOf(GM_ADDR tensor, const CloudLayout& layout, int64_t row) const {
    return AddressOf(tensor + cloud_ * layout.cloudStride * BytesOf(layout.matrix.type), layout.matrix, row);
  }

  // SetBand waits for the fields.
  GEOMOPS_DEVICE void LoadChunk(int64_t first) {
    chunkCloud_ = cloud_;
    firstBox_ = first;
    boxCount_ = NextLongPiece(tiling_.boxCount - first, kInBoxesChunk);
    if (boxCount_ == 0) return;
    const Pool pool{pairs_};
    const uint32_t groups = CeilDiv(boxCount_, kInBoxesGroup);
    const uint32_t last = (groups - 1) * kInBoxesGroup;
    const uint64_t idleLanes = ~FirstLanes(boxCount_ - last);
    for (uint32_t column = 0; column < kSolidColumns && idleLanes != 0; ++column) {
      FillLanes(pool[column].memory[last], -1.0F, idleLanes, 1);  // a negative height holds nothing
    }
    if (idleLanes != 0) PipeBarrier<PIPE_V>();
    boxReader_.Read(pool.memory, Pool::kPitch, RowOf(allBoxes_, tiling_.boxes, first), boxCount_);
    RunProgram(tiling_.fields, pool, groups);
    PipeBarrier<PIPE_V>();
    for (uint32_t field = 0; field < kSolidBoxFields; ++field) {
      CopyBlocks(fields_[field], pool[tiling_.fields.results[field]].memory, groups * kInBoxesGroup);
    }
  }

  const InBoxesTiling& tiling_;
  GM_ADDR allPoints_;
  GM_ADDR allBoxes_;
  LocalTensor<float> pairs_;
  Points points_;
  Spread spread_;  // a block for each point of the band
  Bits bits_;      // for each axis of the box
  PointReader pointReader_;
  BoxReader boxReader_;
  Fields fields_;

  int64_t nextTile_;
  int64_t endTile_;
  int64_t cloud_ = 0;
  int64_t firstPoint_ = 0;
  uint32_t pointCount_ = 0;
  uint8_t rows_ = 0;  // of the band
  int64_t chunkCloud_ = -1;
  int64_t firstBox_ = 0;
  uint32_t boxCount_ = 0;
};

}  // namespace geomops::kernel
