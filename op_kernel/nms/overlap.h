// NMS: which of 64 candidates does each of up to 64 boxes suppress? Boxes are rows, one repeat each; candidates are
// lanes. So every row's answer is one 64-bit word.
//
// The rule is `intersection / union > threshold` with IEEE division, which the vector unit's is not. Two products
// decide nearly every pair instead. Rounding never moves a product past another float, so with a positive union:
//   sure:   intersection >  union * sureFactor  means that the quotient, even rounded, is at least sureFactor;
//   maybe:  intersection >= union * threshold   holds for every quotient above the threshold.
// A pair between the two is within a few ULP of the threshold, and gets the scalar unit's exact division.
#pragma once

#include "op_kernel/common/vector.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

GEOMOPS_DEVICE uint32_t LowestLane(uint64_t lanes) { return static_cast<uint32_t>(ScalarGetSFFValue<1>(lanes)); }

class NmsOverlap {
 public:
  static constexpr uint32_t kMaxRows = 64;

 private:
  static constexpr uint32_t kLanes = kNmsGroupBoxes;
  static_assert(kLanes == kRepeatFloats && kNmsFields == kRepeatBlocks);
  static constexpr uint32_t kWordBytes = sizeof(uint64_t);
  static constexpr uint32_t kBitBytes = kMaxRows * kWordBytes;
  static constexpr uint32_t kFoldedWords = kBlockBytes / kWordBytes;
  enum Bits : uint8_t { kSure, kMaybe, kSameLow, kSameHigh, kFoldedSure, kFoldedMaybe, kBitPlanes };

  // Offsets in floats, free of bank conflicts: each instruction on pairs takes one source from each of the first two
  // banks, a repeat out of step. In the third, rows fill the even repeats and the candidates' fields the odd ones.
  static constexpr uint32_t kPairs = kMaxRows * kLanes;
  static constexpr uint32_t kWidths = 0;
  static constexpr uint32_t kTops = kWidths + kPairs;
  static constexpr uint32_t kLefts = kBankFloats + kBankSkewFloats;
  static constexpr uint32_t kHeights = kLefts + kPairs;
  static constexpr uint32_t kMaybeProducts = kHeights + kPairs;
  static constexpr uint32_t kRows = 2 * kBankFloats;
  static constexpr uint32_t kRowPitch = 2 * kRepeatFloats;
  static constexpr uint32_t kFloats = kRows + kMaxRows * kRowPitch;
  static_assert(kMaybeProducts + kPairs <= kRows);

  // These take the place of a plane that Evaluate is done with.
  static constexpr uint32_t kIntersections = kWidths;
  static constexpr uint32_t kUnions = kLefts;
  static constexpr uint32_t kSureProducts = kHeights;

 public:
  static constexpr uint32_t kBytes = (kFloats + kLanes) * kFloatBytes + kBitPlanes * kBitBytes;

  GEOMOPS_DEVICE NmsOverlap(TPipe& pipe, const NmsRule& rule)
      : rule_(rule),
        memory_(AllocateFirst<float>(pipe, kFloats)),
        intersections_(memory_[kIntersections]),
        unions_(memory_[kUnions]),
        recordOffsets_(Allocate<int32_t>(pipe, kLanes)),
        bits_(Allocate<uint8_t>(pipe, kBitPlanes * kBitBytes)) {
    CreateVecIndex(recordOffsets_, 0, kLanes);
    PipeBarrier<PIPE_V>();
    Muls(recordOffsets_, recordOffsets_, static_cast<int32_t>(kNmsRecordBytes), kLanes);
  }

  // Takes 64 records apart into a repeat for each field. The queue that they come through orders this after the above.
  GEOMOPS_DEVICE void SetCandidates(const LocalTensor<int32_t>& records) {
    for (uint32_t field = 0; field < uint32_t{kLabelLow} + rule_.labelWords; ++field) {
      Gather(Lanes<int32_t>(field), records, recordOffsets_.ReinterpretCast<uint32_t>(), field * kFloatBytes, kLanes);
    }
  }

  // Spreads each field of each record over a block, which a block stride of 0 then spreads over the lanes.
  GEOMOPS_DEVICE void SetRows(const LocalTensor<int32_t>& records, uint32_t count) {
    rowCount_ = static_cast<uint8_t>(count);
    SpreadOverBlocks(Rows<int32_t>(0), records, count * kNmsFields, RowsApart(kRowPitch * kFloatBytes));
  }

  GEOMOPS_DEVICE void Evaluate() {
    const LocalTensor<float> width = memory_[kWidths];
    const LocalTensor<float> height = memory_[kHeights];
    const LocalTensor<float> left = memory_[kLefts];
    const LocalTensor<float> top = memory_[kTops];
    const auto pairs = static_cast<int32_t>(rowCount_ * kLanes);

    Sync<HardEvent::S_V>();                                      // the last answers have been read
    Duplicate(BitsOf<uint16_t>(kSure), uint16_t{0}, kBitBytes);  // and kMaybe: rows past the count suppress nothing
    PipeBarrier<PIPE_V>();
    AscendC::Min(width, Lanes(kHighX), Rows(kHighX), kLanes, rowCount_, LanesByRows());
    AscendC::Max(left, Lanes(kLowX), Rows(kLowX), kLanes, rowCount_, LanesByRows());
    AscendC::Min(height, Lanes(kHighY), Rows(kHighY), kLanes, rowCount_, LanesByRows());
    AscendC::Max(top, Lanes(kLowY), Rows(kLowY), kLanes, rowCount_, LanesByRows());
    PipeBarrier<PIPE_V>();
    SubRelu(width, width, left, pairs);
    SubRelu(height, height, top, pairs);
    PipeBarrier<PIPE_V>();
    Mul(intersections_, width, height, pairs);
    Add(unions_, Lanes(kArea), Rows(kArea), kLanes, rowCount_, LanesByRows());
    PipeBarrier<PIPE_V>();
    Sub(unions_, unions_, intersections_, pairs);
    PipeBarrier<PIPE_V>();
    CompareWithThreshold(pairs);
    if (rule_.labelWords > 0) ClearOtherLabels();
  }

  // The candidates among `alive` that any row suppresses.
  GEOMOPS_DEVICE uint64_t SuppressedByAny(uint64_t alive) {
    FoldRows();
    Sync<HardEvent::V_S>();
    uint64_t suppressed = Folded(kFoldedSure) & alive;
    if (suppressed == alive || (Folded(kFoldedMaybe) & alive) == suppressed) return suppressed;
    for (uint32_t row = 0; row < rowCount_; ++row) suppressed |= SuppressedBy(row, alive & ~suppressed);
    return suppressed;
  }

  // The candidates among `alive` that one row suppresses. The scalar pipe must have waited for Evaluate.
  GEOMOPS_DEVICE uint64_t SuppressedBy(uint32_t row, uint64_t alive) const {
    const uint64_t maybe = BitsOf<uint64_t>(kMaybe).GetValue(row) & alive;
    if (maybe == 0) return 0;
    uint64_t suppressed = BitsOf<uint64_t>(kSure).GetValue(row) & alive;
    for (uint64_t close = maybe & ~suppressed; close != 0; close &= close - 1) {
      const uint32_t lane = LowestLane(close);
      const uint32_t pair = row * kLanes + lane;
      if (intersections_.GetValue(pair) / unions_.GetValue(pair) > rule_.threshold) suppressed |= uint64_t{1} << lane;
    }
    return suppressed;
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

  template <typename T>
  GEOMOPS_DEVICE LocalTensor<T> BitsOf(uint32_t plane) const {
    return bits_[plane * kBitBytes].ReinterpretCast<T>();
  }

  GEOMOPS_DEVICE void CompareWithThreshold(int32_t pairs) {
    const LocalTensor<float> sureAbove = memory_[kSureProducts];
    const LocalTensor<float> maybeFrom = memory_[kMaybeProducts];
    Muls(sureAbove, unions_, rule_.sureFactor, pairs);
    Muls(maybeFrom, unions_, rule_.threshold, pairs);
    PipeBarrier<PIPE_V>();
    Compare(BitsOf<uint8_t>(kSure), intersections_, sureAbove, CMPMODE::GT, pairs);
    // An exact product settles equality too. At threshold 0 that is every disjoint pair.
    Compare(BitsOf<uint8_t>(kMaybe), intersections_, maybeFrom, rule_.exactProduct ? CMPMODE::GT : CMPMODE::GE, pairs);
  }

  GEOMOPS_DEVICE void ClearOtherLabels() {
    const auto halfWords = static_cast<int32_t>(rowCount_ * kWordBytes / sizeof(uint16_t));
    for (uint32_t word = 0; word < rule_.labelWords; ++word) {
      Compare(BitsOf<uint8_t>(kSameLow + word), Lanes<int32_t>(kLabelLow + word), Rows<int32_t>(kLabelLow + word),
              CMPMODE::EQ, kLanes, rowCount_, LanesByRows());
      PipeBarrier<PIPE_V>();
      And(BitsOf<uint16_t>(kSure), BitsOf<uint16_t>(kSure), BitsOf<uint16_t>(kSameLow + word), halfWords);
      And(BitsOf<uint16_t>(kMaybe), BitsOf<uint16_t>(kMaybe), BitsOf<uint16_t>(kSameLow + word), halfWords);
    }
  }

  // Ors the upper half of the rows into the lower half until one block is left, in both planes at once.
  GEOMOPS_DEVICE void FoldRows() {
    const Walk planes = RowsApart(kBitBytes);
    const LocalTensor<uint16_t> folded = BitsOf<uint16_t>(kFoldedSure);
    LocalTensor<uint16_t> from = BitsOf<uint16_t>(kSure);
    for (uint32_t words = kMaxRows / 2; words >= kFoldedWords; words /= 2) {
      const uint32_t halfWords = words * kWordBytes / sizeof(uint16_t);
      PipeBarrier<PIPE_V>();
      Or(folded, from, from[halfWords], halfWords, /*repeats=*/2, Strides(planes, planes, planes));
      from = folded;
    }
  }

  GEOMOPS_DEVICE uint64_t Folded(Bits plane) const {
    uint64_t lanes = 0;
    for (uint32_t word = 0; word < kFoldedWords; ++word) lanes |= BitsOf<uint64_t>(plane).GetValue(word);
    return lanes;
  }

  const NmsRule& rule_;
  LocalTensor<float> memory_;
  LocalTensor<float> intersections_;
  LocalTensor<float> unions_;
  LocalTensor<int32_t> recordOffsets_;
  LocalTensor<uint8_t> bits_;
  uint8_t rowCount_ = 0;
};

}  // namespace geomops::kernel
