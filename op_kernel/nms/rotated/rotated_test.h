// The pair test of the rotated rule, with the public part of UprightTest.
//
// A record holds a box's five columns as they were given, since its six fields would not fit. So boxes get their sines
// and cosines when they come to be tested, and the near test does without them.
#pragma once

#include "op_kernel/lib/formula/rotated_planes.h"
#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/near.h"
#include "op_kernel/nms/rotated/rotated_rule.h"

namespace geomops::kernel {

class RotatedTest {
  static constexpr uint32_t kLanes = kGroupBoxes;
  static constexpr uint32_t kSpreadPitch = kLanes * kBlockFloats;
  static constexpr float kHalfAndSlack = 0.5005F;     // of a box's two sides: more than it reaches from its centre
  static constexpr uint32_t kSparePlane = kBoxIndex;  // the near test needs no indices
  static_assert(kFlatColumns == kLabelLow);

  // These two and the near test take turns in the pool.
  using BoxPlanes = PoolPlanes<kRotatedRulePools.perBox.pitchRepeats>;
  using PairPlanes = RotatedPairPlanes<kRotatedRulePools.perPair.planes, kRotatedRulePools.perPair.pitchRepeats>;
  static_assert(NearFinder::kFloats + NearFinder::kScratchBytes / kFloatBytes <= PairPlanes::kFloats);

  using Words = PlaneSet<float, kRecordWords, 2 * kLanes>;  // records taken apart: the candidates', then the rows'
  using Candidates = PlaneSet<float, kRecordWords, kLanes>;
  using Rows = PlaneSet<float, kFlatFields, kSpreadPitch>;

 public:
  using Rule = RotatedRule;
  static constexpr bool kNearTestAlwaysPays = true;
  static constexpr uint32_t kPlaneFloats = PairPlanes::kFloats;
  static constexpr uint32_t kBytes = GroupSplitter::kBytes + Words::kBytes + Candidates::kBytes + Rows::kBytes +
                                     IntegerComparer<kLanes>::kBytes + NearFinder::kBytes;

  GEOMOPS_DEVICE RotatedTest(TPipe& pipe, const LocalTensor<float>& planes, const Rule& rule)
      : rule_(rule),
        pool_(planes),
        words_(pipe),
        candidates_(pipe),
        rows_(pipe),
        splitter_(pipe),
        labels_(pipe),
        near_(pipe, pool_, pool_[NearFinder::kFloats], /*threshold=*/0.0F, rule.labelWords > 0) {}

  GEOMOPS_DEVICE void SetCandidates(const BoxGroup& group) { TakeApart(group, 0); }

  GEOMOPS_DEVICE uint32_t FindNear(const LocalTensor<uint32_t>& near, const LocalTensor<int32_t>& records,
                                   uint32_t count) {
    PipeBarrier<PIPE_V>();
    for (uint32_t word = 0; word < kFlatColumns + rule_.labelWords; ++word)
      CopyBlocks(candidates_[word], words_[word], kLanes);
    near_.Load(records, count);
    Surround(candidates_.All(), kLanes, Dense(), 1);
    Surround(pool_, NearFinder::kPlanePitch, RowsApart(NearFinder::kPitchBytes), CeilDiv(count, kLanes));
    near_.SetCandidates(candidates_.All(), kLanes);
    return near_.Find(near, count);
  }

  GEOMOPS_DEVICE void Test(const Bitmap& bitmap, const BoxGroup& rows) {
    TakeApart(rows, kLanes);
    MakeFields(rows.size);
    ClearBitmaps(bitmap, 1);
    for (uint32_t row = 0; row < rows.size; row += kRotatedRuleRows) {
      const uint32_t count = Min(rows.size - row, kRotatedRuleRows);
      const PairPlanes planes{{pool_},
                              {rows_.All()[row * kBlockFloats], kSpreadPitch, BlockPerRow()},
                              {candidates_.All(), kLanes, SameRow()}};
      RunProgram(rule_.programs.perPair, planes, count);
      PipeBarrier<PIPE_V>();
      OrBits(bitmap[row * kBitmapRowBytes], planes[rule_.programs.perPair.results[0]].memory.ReinterpretCast<uint8_t>(),
             count * kLanes);
    }
    for (uint32_t word = kLabelLow; word < kFlatColumns + rule_.labelWords; ++word) KeepEqual(bitmap, word, rows.size);
    PipeBarrier<PIPE_V>();
  }

 private:
  GEOMOPS_DEVICE void TakeApart(const BoxGroup& group, uint32_t start) const {
    PipeBarrier<PIPE_V>();
    splitter_.Split(words_.All()[start], 2 * kLanes, group, rule_.labelWords);
  }

  // The candidates' too, each time: a second repeat costs next to nothing.
  GEOMOPS_DEVICE void MakeFields(uint32_t rows) const {
    const BoxPlanes planes{pool_};
    PipeBarrier<PIPE_V>();
    for (uint32_t column = 0; column < kFlatColumns; ++column)
      CopyBlocks(planes[column].memory, words_[column], 2 * kLanes);
    RunProgram(rule_.programs.perBox, planes, 2);
    PipeBarrier<PIPE_V>();
    for (uint32_t field = 0; field < kFlatFields; ++field) {
      const LocalTensor<float> values = planes[rule_.programs.perBox.results[field]].memory;
      CopyBlocks(candidates_[field], values, kLanes);
      SpreadOverBlocks(rows_[field], values[kLanes], rows);
    }
  }

  // Clears the bits of the pairs whose records differ in this word.
  GEOMOPS_DEVICE void KeepEqual(const Bitmap& bitmap, uint32_t word, uint32_t rows) const {
    const LocalTensor<int32_t> values = words_[word].ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> spread = rows_.All().ReinterpretCast<int32_t>();
    const LocalTensor<uint8_t> equal = pool_.ReinterpretCast<uint8_t>();
    SpreadOverBlocks(spread, values[kLanes], rows);
    PipeBarrier<PIPE_V>();
    labels_.Equal(equal, values, spread, rows, Strides(Dense(), SameRow(), BlockPerRow()));
    PipeBarrier<PIPE_V>();
    AndBits(bitmap, equal, rows * kLanes);
  }

  // Turns planes of centres and sides into the corners of squares that hold the boxes at any angle.
  GEOMOPS_DEVICE static void Surround(const LocalTensor<float>& planes, uint32_t pitch, Walk walk, uint32_t repeats) {
    const BinaryRepeatParams strides = Strides(walk, walk, walk);
    const LocalTensor<float> reach = planes[kSparePlane * pitch];
    PipeBarrier<PIPE_V>();
    Add(reach, planes[kHighX * pitch], planes[kHighY * pitch], kLanes, repeats, strides);
    PipeBarrier<PIPE_V>();
    Muls(reach, reach, kHalfAndSlack, kLanes, repeats, Strides(walk, walk));
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < 2; ++axis)
      Add(planes[(kHighX + axis) * pitch], planes[axis * pitch], reach, kLanes, repeats, strides);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < 2; ++axis)
      Sub(planes[(kLowX + axis) * pitch], planes[axis * pitch], reach, kLanes, repeats, strides);
  }

  const Rule& rule_;
  LocalTensor<float> pool_;
  Words words_;
  Candidates candidates_;  // their fields, or in the near test their squares
  Rows rows_;              // their fields, a block for each
  GroupSplitter splitter_;
  IntegerComparer<kLanes> labels_;
  NearFinder near_;
};

}  // namespace geomops::kernel
