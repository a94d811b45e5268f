// NMS: the pair test for upright boxes. Which of 64 candidates does each of up to 64 boxes suppress? Boxes are rows,
// one repeat each, and candidates are lanes. The kernels need no more of a pair test than the public part of this
// class.
//
// The rule is `intersection / union > threshold` with IEEE division, which the vector unit's is not. Two products
// decide nearly every pair instead. Rounding never moves a product past another float, so with a positive union:
//   sure:   intersection >  union * sureFactor  means that the quotient, even rounded, is at least sureFactor;
//   maybe:  intersection >= union * threshold   holds for every quotient above the threshold.
// A pair between the two is within a few ULP of the threshold, and gets the scalar unit's exact division.
#pragma once

#include "op_kernel/lib/suppress/reach.h"

namespace geomops::kernel {

class NmsOverlap {
  static constexpr uint32_t kLanes = kNmsGroupBoxes;
  static_assert(kNmsFields == kRepeatBlocks);
  enum Tiles : uint8_t { kMaybe, kSameLow, kSameHigh, kTiles };

  // Offsets in floats, free of bank conflicts: each instruction on pairs takes one source from each of the first two
  // banks, a repeat out of step. In the third, rows fill the even repeats and the candidates' fields the odd ones.
  static constexpr uint32_t kPairs = kLanes * kLanes;
  static constexpr uint32_t kWidths = 0;
  static constexpr uint32_t kTops = kWidths + kPairs;
  static constexpr uint32_t kLefts = kTops + kPairs + kBankSkewFloats;
  static constexpr uint32_t kHeights = kLefts + kPairs;
  static constexpr uint32_t kReach = kHeights + kPairs;
  static constexpr uint32_t kRows = kReach + NmsReach::kFloats;
  static constexpr uint32_t kRowPitch = 2 * kRepeatFloats;
  static constexpr uint32_t kFloats = kRows + kLanes * kRowPitch;
  static_assert(kBytesBeforePairTest / kFloatBytes + kTops + kPairs == kBankFloats);
  static_assert(kBytesBeforePairTest / kFloatBytes + kRows >= 2 * kBankFloats);
  static_assert(NmsReach::kScratchBytes <= kReach * kFloatBytes);

  // These take the place of a plane that is done with.
  static constexpr uint32_t kIntersections = kWidths;
  static constexpr uint32_t kUnions = kLefts;
  static constexpr uint32_t kSureProducts = kHeights;
  static constexpr uint32_t kMaybeProducts = kTops + kBankSkewFloats;

 public:
  using Rule = NmsRule;
  static constexpr bool kAlwaysSearch = false;
  static constexpr uint32_t kMostNear = NmsReach::kMostBoxes;
  static constexpr uint32_t kBytes = kFloats * kFloatBytes + NmsGroupSplitter::kBytes + kTiles * kNmsTileBytes +
                                     IntegerComparer<kLanes>::kBytes + NmsTileComparer::kBytes + NmsReach::kBytes;

  GEOMOPS_DEVICE NmsOverlap(TPipe& pipe, const NmsRule& rule)
      : rule_(rule),
        memory_(Allocate<float>(pipe, kFloats)),
        intersections_(memory_[kIntersections]),
        unions_(memory_[kUnions]),
        splitter_(pipe),
        tiles_(Allocate<uint8_t>(pipe, kTiles * kNmsTileBytes)),
        labels_(pipe),
        comparer_(pipe),
        reach_(pipe, memory_[kReach], memory_, rule.threshold, rule.labelWords > 0) {
    ASSERT(StartsAt(memory_, kBytesBeforePairTest));
  }

  GEOMOPS_DEVICE void SetCandidates(const NmsGroup& group) {
    splitter_.Split(Lanes(0), kRowPitch, group, rule_.labelWords);
    reachIsSet_ = false;
  }

  // Of up to kMostNear records, gives the byte offsets of those that may suppress a candidate. Returns their number.
  GEOMOPS_DEVICE uint32_t FindNear(const LocalTensor<uint32_t>& near, const LocalTensor<int32_t>& records,
                                   uint32_t count) {
    if (!reachIsSet_) reach_.SetCandidates(Lanes(0), kRowPitch);
    reachIsSet_ = true;
    reach_.Load(records, count);
    return reach_.Find(near, count);
  }

  // Fills the tile, with zeros after the last row. The vector pipe may use it at once.
  GEOMOPS_DEVICE void Test(const NmsTile& tile, const NmsGroup& rows) {
    // A block for each field of each row, which a block stride of 0 then spreads over the lanes.
    SpreadOverBlocks(Rows<int32_t>(0), rows.records, rows.size * kNmsFields, RowsApart(kRowPitch * kFloatBytes));
    ClearTiles(tile, 1);
    ClearTiles(Tile(kMaybe), 1);
    PipeBarrier<PIPE_V>();
    Measure(rows.size);
    CompareWithThreshold(tile, rows.size * kLanes);
    for (uint32_t word = 0; word < rule_.labelWords; ++word) {
      labels_.Equal(Tile(kSameLow + word), Lanes<int32_t>(kLabelLow + word), Rows<int32_t>(kLabelLow + word), rows.size,
                    LanesByRows());
      PipeBarrier<PIPE_V>();
      AndBits(tile, Tile(kSameLow + word), rows.size * kLanes);
      AndBits(Tile(kMaybe), Tile(kSameLow + word), rows.size * kLanes);
    }
    for (uint64_t close = comparer_.UnequalRows(tile, Tile(kMaybe)); close != 0;) {
      DivideClosePairs(tile, TakeLowestBit(close));
    }
    Sync<HardEvent::S_V>();
  }

 private:
  GEOMOPS_DEVICE static BinaryRepeatParams LanesByRows() {
    return Strides(Dense(), SameRow(), BlockPerRow(kRowPitch * kFloatBytes));
  }

  template <typename T = float>
  GEOMOPS_DEVICE LocalTensor<T> Lanes(uint32_t field) const {
    return memory_[kRows + field * kRowPitch + kRepeatFloats].ReinterpretCast<T>();
  }

  template <typename T = float>
  GEOMOPS_DEVICE LocalTensor<T> Rows(uint32_t field) const {
    return memory_[kRows + field * kBlockFloats].ReinterpretCast<T>();
  }

  GEOMOPS_DEVICE NmsTile Tile(uint32_t tile) const { return tiles_[tile * kNmsTileBytes]; }

  GEOMOPS_DEVICE void Measure(uint32_t rows) {
    const LocalTensor<float> width = memory_[kWidths];
    const LocalTensor<float> height = memory_[kHeights];
    const LocalTensor<float> left = memory_[kLefts];
    const LocalTensor<float> top = memory_[kTops];
    const auto pairs = static_cast<int32_t>(rows * kLanes);
    AscendC::Min(width, Lanes(kHighX), Rows(kHighX), kLanes, rows, LanesByRows());
    AscendC::Max(left, Lanes(kLowX), Rows(kLowX), kLanes, rows, LanesByRows());
    AscendC::Min(height, Lanes(kHighY), Rows(kHighY), kLanes, rows, LanesByRows());
    AscendC::Max(top, Lanes(kLowY), Rows(kLowY), kLanes, rows, LanesByRows());
    PipeBarrier<PIPE_V>();
    SubRelu(width, width, left, pairs);
    SubRelu(height, height, top, pairs);
    PipeBarrier<PIPE_V>();
    Mul(intersections_, width, height, pairs);
    Add(unions_, Lanes(kArea), Rows(kArea), kLanes, rows, LanesByRows());
    PipeBarrier<PIPE_V>();
    Sub(unions_, unions_, intersections_, pairs);
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE void CompareWithThreshold(const NmsTile& sure, uint32_t pairs) {
    const LocalTensor<float> sureAbove = memory_[kSureProducts];
    const LocalTensor<float> maybeFrom = memory_[kMaybeProducts];
    Muls(sureAbove, unions_, rule_.sureFactor, static_cast<int32_t>(pairs));
    Muls(maybeFrom, unions_, rule_.threshold, static_cast<int32_t>(pairs));
    PipeBarrier<PIPE_V>();
    Compare(sure, intersections_, sureAbove, CMPMODE::GT, pairs);
    // An exact product settles equality too. At threshold 0 that is every disjoint pair.
    Compare(Tile(kMaybe), intersections_, maybeFrom, rule_.exactProduct ? CMPMODE::GT : CMPMODE::GE, pairs);
  }

  GEOMOPS_DEVICE void DivideClosePairs(const NmsTile& tile, uint32_t row) const {
    uint64_t suppressed = RowOf(tile, row);
    for (uint64_t close = RowOf(Tile(kMaybe), row) & ~suppressed; close != 0;) {
      const uint32_t lane = TakeLowestBit(close);
      const uint32_t pair = row * kLanes + lane;
      if (intersections_.GetValue(pair) / unions_.GetValue(pair) > rule_.threshold) suppressed |= uint64_t{1} << lane;
    }
    tile.ReinterpretCast<uint64_t>().SetValue(row, suppressed);
  }

  const NmsRule& rule_;
  LocalTensor<float> memory_;
  LocalTensor<float> intersections_;
  LocalTensor<float> unions_;
  NmsGroupSplitter splitter_;
  NmsTile tiles_;
  IntegerComparer<kLanes> labels_;
  NmsTileComparer comparer_;
  NmsReach reach_;
  bool reachIsSet_ = false;
};

}  // namespace geomops::kernel
