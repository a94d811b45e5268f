// The pair test of the upright rule. Which of 64 candidates does each of up to 64 boxes suppress? Boxes are rows, one
// repeat each, and candidates are lanes. The kernels need no more of a pair test than the public part of this class.
//
// The rule is `intersection / union > threshold` with IEEE division, which the vector pipe's is not. Two products
// decide nearly every pair instead. Rounding never moves a product past another float, so with a positive union:
//   sure:   intersection >  union * sureFactor  means that the quotient, even rounded, is at least sureFactor;
//   maybe:  intersection >= union * threshold   holds for every quotient above the threshold.
// A pair between the two is within a few ULP of the threshold, and gets the scalar pipe's exact division.
#pragma once

#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/near.h"
#include "op_kernel/lib/suppress/upright_rule.h"

namespace geomops::kernel {

// Where the test's planes lie, in floats from kPairPlanesStart. Each pass over pairs takes one source from each of the
// first two banks, a repeat out of step, and so runs at full speed:
//
//   first bank    ...      | widths | tops |
//   second bank   | lefts  | heights | the near test's own memory |
//   third bank    | rows in the even repeats, and the candidates' fields in the odd ones |
struct UprightPlanes {
  static constexpr uint32_t kPairs = kGroupBoxes * kGroupBoxes;
  static constexpr uint32_t kRowPitch = 2 * kRepeatFloats;

  static constexpr uint32_t kWidths = 0;
  static constexpr uint32_t kTops = kWidths + kPairs;
  static constexpr uint32_t kLefts = kTops + kPairs + kBankSkewFloats;
  static constexpr uint32_t kHeights = kLefts + kPairs;
  static constexpr uint32_t kNear = kHeights + kPairs;
  static constexpr uint32_t kRows = kNear + NearFinder::kFloats;
  static constexpr uint32_t kEnd = kRows + kGroupBoxes * kRowPitch;

  // These take the place of planes that are done with.
  static constexpr uint32_t kIntersections = kWidths;
  static constexpr uint32_t kUnions = kLefts;
  static constexpr uint32_t kSureProducts = kHeights;
  static constexpr uint32_t kMaybeProducts = kTops + kBankSkewFloats;
  static constexpr uint32_t kNearScratch = kWidths;

  static_assert(kPairPlanesStart / kFloatBytes + kTops + kPairs == kBankFloats);
  static_assert(kPairPlanesStart / kFloatBytes + kRows >= 2 * kBankFloats);
  static_assert(kNearScratch + NearFinder::kScratchBytes / kFloatBytes <= kNear);
};

class UprightTest {
  using At = UprightPlanes;
  static constexpr uint32_t kLanes = kGroupBoxes;
  static constexpr uint32_t kRowPitch = At::kRowPitch;
  static_assert(kRecordWords == kRepeatBlocks);
  enum OwnBitmap : uint8_t { kMaybe, kSameLow, kSameHigh, kBitmaps };

 public:
  using Rule = UprightRule;
  static constexpr bool kNearTestAlwaysPays = false;
  static constexpr uint32_t kPlaneFloats = At::kEnd;
  static constexpr uint32_t kBytes = GroupSplitter::kBytes + kBitmaps * kBitmapBytes +  // besides the planes
                                     IntegerComparer<kLanes>::kBytes + RowComparer::kBytes + NearFinder::kBytes;

  // `planes` are those of PairMemory.
  GEOMOPS_DEVICE UprightTest(TPipe& pipe, const LocalTensor<float>& planes, const Rule& rule)
      : rule_(rule),
        planes_(planes),
        intersections_(planes[At::kIntersections]),
        unions_(planes[At::kUnions]),
        splitter_(pipe),
        bitmaps_(Allocate<uint8_t>(pipe, kBitmaps * kBitmapBytes)),
        labels_(pipe),
        comparer_(pipe),
        near_(pipe, planes[At::kNear], planes[At::kNearScratch], rule.threshold, rule.labelWords > 0) {}

  GEOMOPS_DEVICE void SetCandidates(const BoxGroup& group) { SetLanes(group, rule_.labelWords); }

  // Of a tile of records, gives the byte offsets of those that may suppress a candidate. Returns their number.
  GEOMOPS_DEVICE uint32_t FindNear(const LocalTensor<uint32_t>& near, const LocalTensor<int32_t>& records,
                                   uint32_t count) {
    if (!nearIsSet_) near_.SetCandidates(Lanes(0), kRowPitch);
    nearIsSet_ = true;
    near_.Load(records, count);
    near_.Shrink(count);
    return near_.Find(near, count);
  }

  // Fills the bitmap, with zeros after the last row. The vector pipe may use it at once.
  GEOMOPS_DEVICE void Test(const Bitmap& bitmap, const BoxGroup& rows) {
    // A block for each field of each row, which a block stride of 0 then spreads over the lanes.
    SpreadOverBlocks(Rows<int32_t>(0), rows.records, rows.size * kRecordWords, RowsApart(kRowPitch * kFloatBytes));
    ClearBitmaps(bitmap, 1);
    ClearBitmaps(Own(kMaybe), 1);
    PipeBarrier<PIPE_V>();
    Measure(rows.size);
    CompareWithThreshold(bitmap, rows.size * kLanes);
    for (uint32_t word = 0; word < rule_.labelWords; ++word) {
      FindEqual(Own(kSameLow + word), kLabelLow + word, rows.size);
      PipeBarrier<PIPE_V>();
      AndBits(bitmap, Own(kSameLow + word), rows.size * kLanes);
      AndBits(Own(kMaybe), Own(kSameLow + word), rows.size * kLanes);
    }
    for (uint64_t close = comparer_.UnequalRows(bitmap, Own(kMaybe)); close != 0;) {
      DivideClosePairs(bitmap, TakeLowestBit(close));
    }
    Sync<HardEvent::S_V>();
  }

 protected:
  // With so many words of each record after its first five.
  GEOMOPS_DEVICE void SetLanes(const BoxGroup& group, uint32_t furtherWords) {
    splitter_.Split(Lanes(0), kRowPitch, group, furtherWords);
    nearIsSet_ = false;
  }

  GEOMOPS_DEVICE static BinaryRepeatParams LanesByRows() {
    return Strides(Dense(), SameRow(), BlockPerRow(kRowPitch * kFloatBytes));
  }

  template <typename T = float>
  GEOMOPS_DEVICE LocalTensor<T> Lanes(uint32_t field) const {
    return planes_[At::kRows + field * kRowPitch + kRepeatFloats].ReinterpretCast<T>();
  }

  template <typename T = float>
  GEOMOPS_DEVICE LocalTensor<T> Rows(uint32_t field) const {
    return planes_[At::kRows + field * kBlockFloats].ReinterpretCast<T>();
  }

  // After a test: the pairs whose records have the same word there.
  GEOMOPS_DEVICE void FindEqual(const Bitmap& equal, uint32_t word, uint32_t rows) const {
    labels_.Equal(equal, Lanes<int32_t>(word), Rows<int32_t>(word), rows, LanesByRows());
  }

 private:
  GEOMOPS_DEVICE Bitmap Own(uint32_t bitmap) const { return bitmaps_[bitmap * kBitmapBytes]; }

  GEOMOPS_DEVICE void Measure(uint32_t rows) {
    const LocalTensor<float> width = planes_[At::kWidths];
    const LocalTensor<float> height = planes_[At::kHeights];
    const LocalTensor<float> left = planes_[At::kLefts];
    const LocalTensor<float> top = planes_[At::kTops];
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

  GEOMOPS_DEVICE void CompareWithThreshold(const Bitmap& sure, uint32_t pairs) {
    const LocalTensor<float> sureAbove = planes_[At::kSureProducts];
    const LocalTensor<float> maybeFrom = planes_[At::kMaybeProducts];
    Muls(sureAbove, unions_, rule_.sureFactor, static_cast<int32_t>(pairs));
    Muls(maybeFrom, unions_, rule_.threshold, static_cast<int32_t>(pairs));
    PipeBarrier<PIPE_V>();
    Compare(sure, intersections_, sureAbove, CMPMODE::GT, pairs);
    // An exact product settles equality too. At threshold 0 that is every disjoint pair.
    Compare(Own(kMaybe), intersections_, maybeFrom, rule_.exactProduct ? CMPMODE::GT : CMPMODE::GE, pairs);
  }

  GEOMOPS_DEVICE void DivideClosePairs(const Bitmap& bitmap, uint32_t row) const {
    uint64_t suppressed = RowOf(bitmap, row);
    for (uint64_t close = RowOf(Own(kMaybe), row) & ~suppressed; close != 0;) {
      const uint32_t lane = TakeLowestBit(close);
      const uint32_t pair = row * kLanes + lane;
      if (intersections_.GetValue(pair) / unions_.GetValue(pair) > rule_.threshold) suppressed |= uint64_t{1} << lane;
    }
    bitmap.ReinterpretCast<uint64_t>().SetValue(row, suppressed);
  }

  const UprightRule& rule_;
  LocalTensor<float> planes_;
  LocalTensor<float> intersections_;
  LocalTensor<float> unions_;
  GroupSplitter splitter_;
  Bitmap bitmaps_;
  IntegerComparer<kLanes> labels_;
  RowComparer comparer_;
  NearFinder near_;
  bool nearIsSet_ = false;
};

}  // namespace geomops::kernel
