// Which points of a tile lie in the balls of a group of centres.
//
// Scanners emit neighbours together, so a run of 64 points has a small bounding box, and most balls miss most boxes.
// All centres are first tested against all boxes at once; each centre then tests only the points that are left.
// Both tests round alike and rounding is monotonic, so no point is nearer than its box: the answer never changes.
#pragma once

#include "op_kernel/common/core.h"
#include "op_kernel/common/plane_reader.h"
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
  using PointReader = PlaneReader<kAxes * kTile * kFloatBytes>;
  static constexpr uint32_t kDeltaBytes = (kAxes * kTile + kBankSkewFloats) * kFloatBytes;
  static constexpr uint32_t kBitBytes = kTile / 8;
  static constexpr uint32_t kBoundBytes = 2 * kAxes * kRuns * kFloatBytes;
  static constexpr uint32_t kCenterBytes = kAxes * kGroup * (kFloatBytes + kBlockBytes);
  using CenterReader = PlaneReader<kGroup * 2 * kBlockBytes>;
  static_assert(kTileBytes == kBankBytes);

 public:
  static constexpr uint32_t kBytes = kTileBytes + PointReader::kBytes + kDeltaBytes + 2 * kBitBytes + kBoundBytes +
                                     kCenterBytes + CenterReader::kBytes;

  __aicore__ BallSearch(TPipe& pipe, GM_ADDR points, GM_ADDR centers, const BallQueryTiling& tiling)
      : tiling_(tiling),
        allPoints_(points),
        allCenters_(centers),
        points_(Allocate<float>(pipe, kAxes * kTile)),
        ramp_(Allocate<int32_t>(pipe, kTile)),
        pointReader_(pipe, tiling.points, kAxes),
        dy_(Allocate<float>(pipe, kTile + kBankSkewFloats)),
        dx_(Allocate<float>(pipe, kTile)),
        dz_(Allocate<float>(pipe, kTile)),
        insideBits_(Allocate<uint8_t>(pipe, kBitBytes)),
        farBits_(Allocate<uint8_t>(pipe, kBitBytes)),
        lows_(Allocate<float>(pipe, kAxes * kRuns)),
        highs_(Allocate<float>(pipe, kAxes * kRuns)),
        centers_(Allocate<float>(pipe, kAxes * kGroup)),
        spreadCenters_(Allocate<float>(pipe, kAxes * kGroup * kBlockFloats)),
        centerReader_(pipe, tiling.centers, kAxes) {
    CreateVecIndex(ramp_, 0, kTile);
  }

  __aicore__ void LoadCenters(int64_t first, uint32_t count) {
    centerCount_ = count;
    centerReader_.Read(centers_, kGroup, AddressOf(allCenters_, tiling_.centers, first), count);
  }

  __aicore__ void FetchTile(int64_t first, uint32_t count) {
    tileIsFull_ = count == kTile;
    pointReader_.Fetch(AddressOf(allPoints_, tiling_.points, first), count);
  }

  __aicore__ void DiscardTile() { pointReader_.Discard(); }

  // A short tile is completed with points at infinity, which no ball holds.
  __aicore__ void UnpackTile() {
    if (!tileIsFull_) {
      Duplicate(points_, __builtin_inff(), kAxes * kTile);
      PipeBarrier<PIPE_V>();
    }
    pointReader_.Unpack(points_, kTile);
  }

  // Marks, for each centre, the runs of the unpacked tile whose box lies outside its ball. A NaN marks nothing.
  __aicore__ void RuleOutRuns() {
    PipeBarrier<PIPE_V>();
    Brcb(spreadCenters_, centers_, kAxes * kGroup / kBlockFloats, {1, kRepeatBlocks});
    BlockReduceMin(dx_, points_, kAxes * kRuns, kRepeatFloats, 1, 1, kRepeatBlocks);
    BlockReduceMax(dz_, points_, kAxes * kRuns, kRepeatFloats, 1, 1, kRepeatBlocks);
    PipeBarrier<PIPE_V>();
    BlockReduceMin(lows_, dx_, kAxes * kRuns / kBlockFloats, kRepeatFloats, 1, 1, kRepeatBlocks);
    BlockReduceMax(highs_, dz_, kAxes * kRuns / kBlockFloats, kRepeatFloats, 1, 1, kRepeatBlocks);
    PipeBarrier<PIPE_V>();

    // The point of a box that is nearest to a centre is the centre, clamped to the box. A repeat takes one centre.
    const LocalTensor<float> deltas[kAxes] = {dx_, dy_, dz_};
    const auto repeats = static_cast<uint8_t>(centerCount_);
    const BinaryRepeatParams boxesAndCenter{1, 1, 0, kRepeatBlocks, 0, 1};
    const BinaryRepeatParams withBoxes{1, 1, 1, kRepeatBlocks, kRepeatBlocks, 0};
    const BinaryRepeatParams withCenter{1, 1, 0, kRepeatBlocks, kRepeatBlocks, 1};
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      AscendC::Max(deltas[axis], lows_[axis * kRuns], SpreadCenters(axis), kRuns, repeats, boxesAndCenter);
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      AscendC::Min(deltas[axis], deltas[axis], highs_[axis * kRuns], kRuns, repeats, withBoxes);
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Sub(deltas[axis], deltas[axis], SpreadCenters(axis), kRuns, repeats, withCenter);
    }
    CompareWithRadius(farBits_, CMPMODE::GE, centerCount_ * kRuns);
    Sync<HardEvent::V_S>();  // FindHits reads these bits and the centres as scalars
  }

  // How many points of the tile lie in the ball of the group's centre `slot`. Hits() then has their positions.
  __aicore__ uint32_t FindHits(uint32_t slot) {
    const uint64_t nearRuns = ~farBits_.ReinterpretCast<uint64_t>().GetValue(slot);
    if (nearRuns == 0) return 0;
    const uint32_t first = static_cast<uint32_t>(ScalarGetSFFValue<1>(nearRuns)) * kRunPoints;
    const uint32_t count = kTile - static_cast<uint32_t>(ScalarCountLeadingZero(nearRuns)) * kRunPoints - first;

    Adds(dx_, points_[first], -centers_.GetValue(slot), static_cast<int32_t>(count));
    Adds(dy_, points_[kTile + first], -centers_.GetValue(kGroup + slot), static_cast<int32_t>(count));
    Adds(dz_, points_[2 * kTile + first], -centers_.GetValue(2 * kGroup + slot), static_cast<int32_t>(count));
    CompareWithRadius(insideBits_, CMPMODE::LT, count);
    PipeBarrier<PIPE_V>();
    uint64_t hits = 0;
    GatherMask(Hits(), ramp_[first], insideBits_.ReinterpretCast<uint32_t>(), true, count, {1, 1, 0, 0}, hits);
    PipeBarrier<PIPE_V>();
    return static_cast<uint32_t>(hits);
  }

  __aicore__ LocalTensor<int32_t> Hits() const { return dx_.ReinterpretCast<int32_t>(); }

 private:
  __aicore__ LocalTensor<float> SpreadCenters(uint32_t axis) const {
    return spreadCenters_[axis * kGroup * kBlockFloats];
  }

  // Compares (dx * dx + dy * dy) + dz * dz with the squared radius, for the deltas that the vector pipe is making.
  __aicore__ void CompareWithRadius(const LocalTensor<uint8_t>& bits, CMPMODE mode, uint32_t deltas) {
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

  LocalTensor<float> points_;  // the tile's x, y and z
  LocalTensor<int32_t> ramp_;  // 0, 1, 2, ...
  PointReader pointReader_;
  LocalTensor<float> dy_;
  LocalTensor<float> dx_;
  LocalTensor<float> dz_;
  LocalTensor<uint8_t> insideBits_;  // for each point, against one centre
  LocalTensor<uint8_t> farBits_;     // for each centre, a word with a bit for each run
  LocalTensor<float> lows_;          // the boxes of the runs
  LocalTensor<float> highs_;
  LocalTensor<float> centers_;
  LocalTensor<float> spreadCenters_;  // a block for each coordinate
  CenterReader centerReader_;
};

}  // namespace geomops::kernel
