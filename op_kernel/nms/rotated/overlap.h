// The pair test for rotated boxes, with the public part of NmsOverlap.
//
// A record holds a box's five columns as they were given, since its six fields would not fit. So boxes get their sines
// and cosines when they come to be tested, and the search for near boxes does without them.
#pragma once

#include "op_kernel/lib/formula/rotated_planes.h"
#include "op_kernel/lib/suppress/reach.h"
#include "op_kernel/nms/rotated/tiling.h"

namespace geomops::kernel {

class RotatedOverlap {
  static constexpr uint32_t kLanes = kNmsGroupBoxes;
  static constexpr uint32_t kSpreadPitch = kLanes * kBlockFloats;
  static constexpr float kHalfAndSlack = 0.5005F;  // of a box's two sides: more than it reaches from its centre
  static_assert(kFlatColumns == kLabelLow);

  // These two and the search take turns in the pool.
  using BoxPlanes = PoolPlanes<kRotatedNmsPools.perBox.pitchRepeats>;
  using PairPlanes = RotatedPairPlanes<kRotatedNmsPools.perPair.planes, kRotatedNmsPools.perPair.pitchRepeats>;
  static_assert(NmsReach::kFloats + NmsReach::kScratchBytes / kFloatBytes <= PairPlanes::kFloats);

  using Words = PlaneSet<float, kNmsFields, 2 * kLanes>;  // records taken apart: the candidates', then the rows'
  using Candidates = PlaneSet<float, kNmsFields, kLanes>;
  using Rows = PlaneSet<float, kFlatFields, kSpreadPitch>;

 public:
  using Rule = RotatedNmsRule;
  static constexpr bool kAlwaysSearch = true;
  static constexpr uint32_t kMostNear = NmsReach::kMostBoxes;
  static constexpr uint32_t kBytes = PairPlanes::kFloats * kFloatBytes + NmsGroupSplitter::kBytes + Words::kBytes +
                                     Candidates::kBytes + Rows::kBytes + IntegerComparer<kLanes>::kBytes +
                                     NmsReach::kBytes;

  GEOMOPS_DEVICE RotatedOverlap(TPipe& pipe, const Rule& rule)
      : rule_(rule),
        pool_(Allocate<float>(pipe, PairPlanes::kFloats)),
        words_(pipe),
        candidates_(pipe),
        rows_(pipe),
        splitter_(pipe),
        labels_(pipe),
        reach_(pipe, pool_, pool_[NmsReach::kFloats], /*threshold=*/0.0F, rule.labelWords > 0) {
    ASSERT(StartsAt(pool_, kBytesBeforePairTest));
  }

  GEOMOPS_DEVICE void SetCandidates(const NmsGroup& group) { TakeApart(group, 0); }

  GEOMOPS_DEVICE uint32_t FindNear(const LocalTensor<uint32_t>& near, const LocalTensor<int32_t>& records,
                                   uint32_t count) {
    PipeBarrier<PIPE_V>();
    for (uint32_t word = 0; word < kFlatColumns + rule_.labelWords; ++word)
      CopyBlocks(candidates_[word], words_[word], kLanes);
    reach_.Load(records, count);
    Surround(candidates_.All(), kLanes, Dense(), 1);
    Surround(pool_, NmsReach::kPlanePitch, RowsApart(NmsReach::kPitchBytes), CeilDiv(count, kLanes));
    reach_.SetCandidates(candidates_.All(), kLanes);
    return reach_.Find(near, count);
  }

  GEOMOPS_DEVICE void Test(const NmsTile& tile, const NmsGroup& rows) {
    TakeApart(rows, kLanes);
    MakeFields(rows.size);
    ClearTiles(tile, 1);
    for (uint32_t row = 0; row < rows.size; row += kRotatedNmsRows) {
      const uint32_t count = Min(rows.size - row, kRotatedNmsRows);
      const PairPlanes planes{{pool_},
                              {rows_.All()[row * kBlockFloats], kSpreadPitch, BlockPerRow()},
                              {candidates_.All(), kLanes, SameRow()}};
      RunProgram(rule_.programs.perPair, planes, count);
      PipeBarrier<PIPE_V>();
      OrBits(tile[row * kTileRowBytes], planes[rule_.programs.perPair.results[0]].memory.ReinterpretCast<uint8_t>(),
             count * kLanes);
    }
    for (uint32_t word = kLabelLow; word < kFlatColumns + rule_.labelWords; ++word) KeepEqual(tile, word, rows.size);
    PipeBarrier<PIPE_V>();
  }

 private:
  GEOMOPS_DEVICE void TakeApart(const NmsGroup& group, uint32_t start) const {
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
  GEOMOPS_DEVICE void KeepEqual(const NmsTile& tile, uint32_t word, uint32_t rows) const {
    const LocalTensor<int32_t> values = words_[word].ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> spread = rows_.All().ReinterpretCast<int32_t>();
    const LocalTensor<uint8_t> equal = pool_.ReinterpretCast<uint8_t>();
    SpreadOverBlocks(spread, values[kLanes], rows);
    PipeBarrier<PIPE_V>();
    labels_.Equal(equal, values, spread, rows, Strides(Dense(), SameRow(), BlockPerRow()));
    PipeBarrier<PIPE_V>();
    AndBits(tile, equal, rows * kLanes);
  }

  // Turns planes of centres and sides into the corners of squares that hold the boxes at any angle.
  GEOMOPS_DEVICE static void Surround(const LocalTensor<float>& planes, uint32_t pitch, Walk walk, uint32_t repeats) {
    const BinaryRepeatParams strides = Strides(walk, walk, walk);
    const LocalTensor<float> reach = planes[kBoxIndex * pitch];  // that plane is spare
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
  Candidates candidates_;  // their fields, or in a search their squares
  Rows rows_;              // their fields, a block for each
  NmsGroupSplitter splitter_;
  IntegerComparer<kLanes> labels_;
  NmsReach reach_;
};

}  // namespace geomops::kernel
