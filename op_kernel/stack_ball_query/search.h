// Which points of a tile lie in the balls of a group of centres.
//
// Scanners emit neighbours together, so a run of 64 points has a small bounding box, and most balls miss most boxes.
// All centres are first tested against all boxes at once; each centre then tests only the points that are left.
// Both tests round alike and rounding is monotonic, so no point is nearer than its box: the answer never changes.
#pragma once

#include "op_kernel/common/core.h"
#include "op_kernel/common/plane_reader.h"
#include "op_kernel/common/vector.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops::kernel {

class BallSearch {
  static constexpr uint32_t kAxes = 3;
  static constexpr uint32_t kTile = kBallTilePoints;
  static constexpr uint32_t kGroup = kBallGroupCenters;
  static constexpr uint32_t kRunPoints = kRepeatFloats;
  static constexpr uint32_t kRuns = kTile / kRunPoints;
  static_assert(kRuns == kRepeatFloats, "one repeat, and one word of bits, holds a centre against every run");
  static_assert(kGroup * kRuns <= kTile && kAxes * kRuns <= kMaxRepeats);

  // The memory plan, in the order of allocation. The points and the ramp fill the first bank, the staged points and
  // dy the second; dx and dz, which are added to dy, lie skewed in the third.
  static constexpr uint32_t kTileBytes = (kAxes + 1) * kTile * kFloatBytes;
  using PointReader = PlaneReader<kAxes, kAxes * kTile * kFloatBytes>;
  static constexpr uint32_t kDeltaBytes = (kAxes * kTile + kBankSkewFloats) * kFloatBytes;
  static constexpr uint32_t kBitBytes = kTile / 8;
  static constexpr uint32_t kBoundBytes = 2 * kAxes * kRuns * kFloatBytes;
  static constexpr uint32_t kCenterBytes = kAxes * kGroup * (kFloatBytes + kBlockBytes);
  using CenterReader = PlaneReader<kAxes, kGroup * 2 * kBlockBytes>;
  static_assert(kTileBytes == kBankBytes);

 public:
  static constexpr uint32_t kBytes = kTileBytes + PointReader::kBytes + kDeltaBytes + 2 * kBitBytes + kBoundBytes +
                                     kCenterBytes + CenterReader::kBytes;

  GEOMOPS_DEVICE BallSearch(TPipe& pipe, GM_ADDR points, GM_ADDR centers, const BallQueryTiling& tiling)
      : tiling_(tiling),
        allPoints_(points),
        allCenters_(centers),
        points_(pipe),
        ramp_(Allocate<int32_t>(pipe, kTile)),
        pointReader_(pipe, tiling.points),
        dy_(Allocate<float>(pipe, kTile + kBankSkewFloats)),
        dx_(Allocate<float>(pipe, kTile)),
        dz_(Allocate<float>(pipe, kTile)),
        insideBits_(Allocate<uint8_t>(pipe, kBitBytes)),
        farBits_(Allocate<uint8_t>(pipe, kBitBytes)),
        lows_(pipe),
        highs_(pipe),
        centers_(pipe),
        spreadCenters_(pipe),
        centerReader_(pipe, tiling.centers) {
    CreateVecIndex(ramp_, 0, kTile);
  }

  GEOMOPS_DEVICE void LoadCenters(int64_t first, uint32_t count) {
    centerCount_ = count;
    centerReader_.Read(centers_.All(), kGroup, AddressOf(allCenters_, tiling_.centers, first), count);
  }

  GEOMOPS_DEVICE void FetchTile(int64_t first, uint32_t count) {
    tileIsFull_ = count == kTile;
    pointReader_.Fetch(AddressOf(allPoints_, tiling_.points, first), count);
  }

  GEOMOPS_DEVICE void DiscardTile() { pointReader_.Discard(); }

  // A short tile is completed with points at infinity, which no ball holds.
  GEOMOPS_DEVICE void UnpackTile() {
    if (!tileIsFull_) {
      Duplicate(points_.All(), __builtin_inff(), kAxes * kTile);
      PipeBarrier<PIPE_V>();
    }
    pointReader_.Unpack(points_.All(), kTile);
  }

  // Marks, for each centre, the runs of the unpacked tile whose box lies outside its ball. A NaN marks nothing.
  GEOMOPS_DEVICE void RuleOutRuns() {
    PipeBarrier<PIPE_V>();
    SpreadOverBlocks(spreadCenters_.All(), centers_.All(), kAxes * kGroup);
    BlockMinima(dx_, points_.All(), kAxes * kTile);
    BlockMaxima(dz_, points_.All(), kAxes * kTile);
    PipeBarrier<PIPE_V>();
    BlockMinima(lows_.All(), dx_, kAxes * kTile / kBlockFloats);
    BlockMaxima(highs_.All(), dz_, kAxes * kTile / kBlockFloats);
    PipeBarrier<PIPE_V>();

    // The point of a box that is nearest to a centre is the centre, clamped to the box. A repeat takes one centre.
    const LocalTensor<float> deltas[kAxes] = {dx_, dy_, dz_};
    const auto repeats = static_cast<uint8_t>(centerCount_);
    const BinaryRepeatParams boxesAndCenter = Strides(Dense(), SameRow(), BlockPerRow());
    const BinaryRepeatParams withBoxes = Strides(Dense(), Dense(), SameRow());
    const BinaryRepeatParams withCenter = Strides(Dense(), Dense(), BlockPerRow());
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      AscendC::Max(deltas[axis], lows_[axis], spreadCenters_[axis], kRuns, repeats, boxesAndCenter);
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      AscendC::Min(deltas[axis], deltas[axis], highs_[axis], kRuns, repeats, withBoxes);
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Sub(deltas[axis], deltas[axis], spreadCenters_[axis], kRuns, repeats, withCenter);
    }
    CompareWithRadius(farBits_, CMPMODE::GE, centerCount_ * kRuns);
    Sync<HardEvent::V_S>();  // FindHits reads these bits and the centres as scalars
  }

  // How many points of the tile lie in the ball of the group's centre `slot`. Hits() then has their positions.
  GEOMOPS_DEVICE uint32_t FindHits(uint32_t slot) {
    const uint64_t nearRuns = ~farBits_.ReinterpretCast<uint64_t>().GetValue(slot);
    if (nearRuns == 0) return 0;
    const uint32_t first = static_cast<uint32_t>(ScalarGetSFFValue<1>(nearRuns)) * kRunPoints;
    const uint32_t count = kTile - static_cast<uint32_t>(ScalarCountLeadingZero(nearRuns)) * kRunPoints - first;

    const LocalTensor<float> deltas[kAxes] = {dx_, dy_, dz_};
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Adds(deltas[axis], points_[axis][first], -centers_[axis].GetValue(slot), static_cast<int32_t>(count));
    }
    CompareWithRadius(insideBits_, CMPMODE::LT, count);
    if (tiling_.hollowSquared > 0) DropHollow(count);
    PipeBarrier<PIPE_V>();
    const uint32_t hits = Compact(Hits(), ramp_[first], insideBits_, count);
    PipeBarrier<PIPE_V>();
    return hits;
  }

  GEOMOPS_DEVICE LocalTensor<int32_t> Hits() const { return dx_.ReinterpretCast<int32_t>(); }

 private:
  // Clears the bits of the points in the hollow, but not of those on the centre itself.
  GEOMOPS_DEVICE void DropHollow(uint32_t count) {
    const LocalTensor<uint16_t> inside = insideBits_.ReinterpretCast<uint16_t>();
    const LocalTensor<uint16_t> beyond = dx_.ReinterpretCast<uint16_t>();
    const LocalTensor<uint16_t> onCenter = dz_.ReinterpretCast<uint16_t>();
    const auto words = static_cast<int32_t>(count / 16);
    CompareScalar(beyond.ReinterpretCast<uint8_t>(), dy_, tiling_.hollowSquared, CMPMODE::GE, count);
    CompareScalar(onCenter.ReinterpretCast<uint8_t>(), dy_, 0.0F, CMPMODE::EQ, count);
    PipeBarrier<PIPE_V>();
    Or(beyond, beyond, onCenter, words);
    PipeBarrier<PIPE_V>();
    And(inside, inside, beyond, words);
  }

  // Compares (dx * dx + dy * dy) + dz * dz with the squared radius, for the deltas that the vector pipe is making.
  GEOMOPS_DEVICE void CompareWithRadius(const LocalTensor<uint8_t>& bits, CMPMODE mode, uint32_t deltas) {
    const auto count = static_cast<int32_t>(deltas);
    PipeBarrier<PIPE_V>();
    Mul(dx_, dx_, dx_, count);
    Mul(dy_, dy_, dy_, count);
    Mul(dz_, dz_, dz_, count);
    PipeBarrier<PIPE_V>();
    Add(dy_, dy_, dx_, count);
    PipeBarrier<PIPE_V>();
    Add(dy_, dy_, dz_, count);
    PipeBarrier<PIPE_V>();
    CompareScalar(bits, dy_, tiling_.radiusSquared, mode, deltas);
  }

  const BallQueryTiling& tiling_;
  GM_ADDR allPoints_;
  GM_ADDR allCenters_;
  uint32_t centerCount_ = 0;
  bool tileIsFull_ = false;

  PlaneSet<float, kAxes, kTile> points_;  // the tile's x, y and z
  LocalTensor<int32_t> ramp_;             // 0, 1, 2, ...
  PointReader pointReader_;
  LocalTensor<float> dy_;
  LocalTensor<float> dx_;
  LocalTensor<float> dz_;
  LocalTensor<uint8_t> insideBits_;     // for each point, against one centre
  LocalTensor<uint8_t> farBits_;        // for each centre, a word with a bit for each run
  PlaneSet<float, kAxes, kRuns> lows_;  // the boxes of the runs
  PlaneSet<float, kAxes, kRuns> highs_;
  PlaneSet<float, kAxes, kGroup> centers_;
  PlaneSet<float, kAxes, kGroup * kBlockFloats> spreadCenters_;  // a block for each coordinate
  CenterReader centerReader_;
};

}  // namespace geomops::kernel
