// The pair test of the rotated rule, with the public part of UprightTest.
//
// A record holds a box's five columns as they were given, since its six fields would not fit. So boxes get their sines
// and cosines when they come to be tested, and the near test does without them.
//
// A box's core is the box shrunk about its centre to 1 - threshold of its size. If more than that threshold of a box is
// shared, the shared part's centroid lies in the core. So boxes are near only if squares around their cores meet.
// Few pairs do, and only those go through the formula. For ProbIoU, the core is as many standard deviations wide as the
// threshold allows.
#pragma once

#include "op_kernel/lib/formula/rotated_planes.h"
#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/near.h"
#include "op_kernel/nms/rotated/rotated_rule.h"

namespace geomops::kernel {

class RotatedTest {
  static constexpr uint32_t kLanes = kGroupBoxes;
  static constexpr uint32_t kSpreadPitch = kLanes * kBlockFloats;
  static constexpr uint32_t kMostListed = 1024;  // near pairs of a bitmap; with more, all pairs go through the formula
  // The formula's rounding could mislead about the core of a box whose sides differ by more than twice this factor.
  // Its square holds all of it, and also any box that is small enough to be suppressed by it and touches it.
  static constexpr float kSlimness = 512;
  static constexpr float kSlimShare = 2.5F;
  // Too little to change the sides of a box. It turns the square of a row of zeros inside out, so padding meets no
  // padding.
  static constexpr float kHair = 0x1p-60F;
  static constexpr float kShortSideShare = 0.42F;  // a diagonal is at most the long side and so much of the short one
  static_assert(kFlatColumns == kLabelLow);

  // These two and the near test take turns in the pool.
  using BoxPlanes = PoolPlanes<kRotatedRulePools.perBox.pitchRepeats>;
  using PairPlanes = RotatedPairPlanes<kRotatedRulePools.perPair.planes, kRotatedRulePools.perPair.pitchRepeats>;
  static_assert(NearFinder::kFloats + NearFinder::kScratchBytes / kFloatBytes <= PairPlanes::kFloats);

  // While pairs are listed, the pool's planes have room for these after the repeats that the formula uses.
  static constexpr uint32_t kPlanePitch = PoolPlanes<kRotatedRulePools.perPair.pitchRepeats>::kPitch;
  static constexpr uint32_t kListedRows = kMostListed;                               // their fields, a plane for each
  static constexpr uint32_t kListedLanes = kListedRows + kFlatFields * kPlanePitch;  // likewise
  // Before that it holds, for every pair, the byte offset of its row and of its lane.
  static constexpr uint32_t kRowOfPair = 9 * kPlanePitch;
  static constexpr uint32_t kLaneOfPair = kRowOfPair + kBitmapBits;
  static_assert(kLaneOfPair + kBitmapBits <= PairPlanes::kFloats && kListedRows + kMostListed <= kPlanePitch);

  using Words = PlaneSet<float, kRecordWords, 2 * kLanes>;  // records taken apart: the candidates', then the rows'
  using Candidates = PlaneSet<float, kRecordWords, kLanes>;
  using Rows = PlaneSet<float, kFlatFields, kSpreadPitch>;
  // While pairs are listed, the list takes the first planes of the rows, and these take the last two.
  static constexpr uint32_t kSpreadRowOffsets = 2 * kMostListed / kSpreadPitch;
  static constexpr uint32_t kPlainRows = kSpreadRowOffsets + 1;
  static_assert(kPlainRows < kFlatFields);

 public:
  using Rule = RotatedRule;
  static constexpr bool kNearTestAlwaysPays = true;
  static constexpr uint32_t kPlaneFloats = PairPlanes::kFloats;
  static constexpr uint32_t kBytes = GroupSplitter::kBytes + Words::kBytes + Candidates::kBytes + Rows::kBytes +
                                     IntegerComparer<kLanes>::kBytes + NearFinder::kBytes + kBitmapBytes + kRepeatBytes;

  GEOMOPS_DEVICE RotatedTest(TPipe& pipe, const LocalTensor<float>& planes, const Rule& rule)
      : rule_(rule),
        pool_(planes),
        words_(pipe),
        candidates_(pipe),
        rows_(pipe),
        splitter_(pipe),
        labels_(pipe),
        near_(pipe, pool_, pool_[NearFinder::kFloats], /*threshold=*/0.0F, rule.labelWords > 0),
        nearPairs_(Allocate<uint8_t>(pipe, kBitmapBytes)),
        listed_(rows_.All().ReinterpretCast<uint32_t>()),
        laneOffsets_(Allocate<uint32_t>(pipe, kLanes)) {
    FillOffsets(laneOffsets_, kFloatBytes, kLanes);
  }

  GEOMOPS_DEVICE void SetCandidates(const BoxGroup& group) { TakeApart(group, 0); }

  GEOMOPS_DEVICE uint32_t FindNear(const LocalTensor<uint32_t>& near, const LocalTensor<int32_t>& records,
                                   uint32_t count) {
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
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
    ClearBitmaps(bitmap, 1);
    FindNearPairs(rows.size);
    const uint32_t near = ListNearPairs(rows.size);
    if (near == 0) return;

    const bool listed = near <= kMostListed;
    MakeFields(rows.size, listed ? near : 0);
    for (uint32_t row = 0; row < (listed ? 1 : rows.size); row += kRotatedRuleRows) {
      const uint32_t repeats = listed ? CeilDiv(near, kLanes) : Min(rows.size - row, kRotatedRuleRows);
      const PairPlanes planes = listed ? ListedPairs() : AllPairsFrom(row);
      RunProgram(rule_.programs.perPair, planes, repeats);
      const Bitmap result = planes[rule_.programs.perPair.results[0]].memory.ReinterpretCast<uint8_t>();
      if (listed) {
        SetListedBits(bitmap, result, near);
      } else {
        PipeBarrier<PIPE_V>();
        OrBits(bitmap[row * kBitmapRowBytes], result, repeats * kLanes);
      }
    }
    PipeBarrier<PIPE_V>();
    AndBits(bitmap, nearPairs_, rows.size * kLanes);
    PipeBarrier<PIPE_V>();
  }

 private:
  GEOMOPS_DEVICE LocalTensor<float> PlainRows(uint32_t field) const { return rows_[kPlainRows][field * kLanes]; }

  GEOMOPS_DEVICE PairPlanes AllPairsFrom(uint32_t row) const {
    return {{pool_},
            {rows_.All()[row * kBlockFloats], kSpreadPitch, BlockPerRow()},
            {candidates_.All(), kLanes, SameRow()}};
  }

  GEOMOPS_DEVICE PairPlanes ListedPairs() const {
    return {{pool_}, {pool_[kListedRows], kPlanePitch, Dense()}, {pool_[kListedLanes], kPlanePitch, Dense()}};
  }

  // Those whose squares meet, and whose labels are equal.
  GEOMOPS_DEVICE void FindNearPairs(uint32_t rows) const {
    constexpr uint32_t kPitch = 2 * kLanes;
    const Bitmap meet = pool_[kRecordWords * kPitch].ReinterpretCast<uint8_t>();  // one for each side
    PipeBarrier<PIPE_V>();
    CopyBlocks(pool_, words_.All(), kArea * kPitch);
    Surround(pool_, kPitch, Dense(), 2);
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t side = kLowX; side <= kHighY; ++side)
      SpreadOverBlocks(rows_[side], pool_[side * kPitch + kLanes], rows);
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t side = kLowX; side <= kHighY; ++side) {
      Compare(side == kLowX ? nearPairs_ : meet[side * kBitmapBytes], pool_[side * kPitch], rows_[side ^ kHighX],
              side < kHighX ? CMPMODE::LE : CMPMODE::GE, kRepeatFloats, rows,
              Strides(Dense(), SameRow(), BlockPerRow()));
    }
#pragma GCC unroll 1
    for (uint32_t side = kLowY; side <= kHighY; ++side) {
      PipeBarrier<PIPE_V>();
      AndBits(nearPairs_, meet[side * kBitmapBytes], rows * kLanes);
    }
#pragma GCC unroll 1
    for (uint32_t word = kLabelLow; word < kFlatColumns + rule_.labelWords; ++word) KeepEqual(nearPairs_, word, rows);
  }

  // Returns their number. If they are few enough, the list gets their rows' offsets, and then their lanes'.
  GEOMOPS_DEVICE uint32_t ListNearPairs(uint32_t rows) const {
    const LocalTensor<int32_t> offsets = laneOffsets_.ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> spread = rows_[kSpreadRowOffsets].ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> pool = pool_.ReinterpretCast<int32_t>();
    const LocalTensor<int32_t> listed = listed_.ReinterpretCast<int32_t>();
    Adds(pool[kLaneOfPair], offsets, 0, kLanes, rows, Strides(Dense(), SameRow()));
    SpreadOverBlocks(spread, offsets, rows);
    PipeBarrier<PIPE_V>();
    const uint32_t near = Compact(pool, pool[kLaneOfPair], nearPairs_, rows * kLanes);
    if (near == 0 || near > kMostListed) return near;
    Adds(pool[kRowOfPair], spread, 0, kLanes, rows, Strides(Dense(), BlockPerRow()));
    for (uint32_t list = 0; list < 2; ++list) {  // the formula takes whole repeats
      Duplicate(listed[list * kMostListed], 0, static_cast<int32_t>(RoundUp(near, kLanes)));
    }
    PipeBarrier<PIPE_V>();
    Adds(listed[kMostListed], pool, 0, static_cast<int32_t>(near));
    Compact(pool[kBitmapBits], pool[kRowOfPair], nearPairs_, rows * kLanes);
    PipeBarrier<PIPE_V>();
    Adds(listed, pool[kBitmapBits], 0, static_cast<int32_t>(near));
    return near;
  }

  // Pairs are listed row by row, so the scalar pipe stores each row once.
  GEOMOPS_DEVICE void SetListedBits(const Bitmap& bitmap, const Bitmap& result, uint32_t near) const {
    const LocalTensor<int32_t> pairs = listed_.ReinterpretCast<int32_t>();  // become their bits' numbers, times 4
    Muls(pairs, pairs, int32_t{kLanes}, static_cast<int32_t>(near));
    PipeBarrier<PIPE_V>();
    Add(pairs, pairs, pairs[kMostListed], static_cast<int32_t>(near));
    Sync<HardEvent::V_S>();
    const LocalTensor<uint64_t> words = bitmap.ReinterpretCast<uint64_t>();
    uint32_t row = 0;
    uint64_t word = 0;
    for (uint32_t first = 0; first < near; first += kLanes) {
      for (uint64_t bits = RowOf(result, first / kLanes) & FirstLanes(Min(near - first, kLanes)); bits != 0;) {
        const uint32_t bit = listed_.GetValue(first + TakeLowestBit(bits)) / kFloatBytes;
        if (bit / kLanes != row) {
          words.SetValue(row, word);
          row = bit / kLanes;
          word = 0;
        }
        word |= uint64_t{1} << bit % kLanes;
      }
    }
    words.SetValue(row, word);
    Sync<HardEvent::S_V>();
  }

  GEOMOPS_DEVICE void TakeApart(const BoxGroup& group, uint32_t start) const {
    PipeBarrier<PIPE_V>();
    splitter_.Split(words_.All()[start], 2 * kLanes, group, rule_.labelWords);
  }

  // The candidates' too, each time: a second repeat costs next to nothing.
  GEOMOPS_DEVICE void MakeFields(uint32_t rows, uint32_t listed) const {
    const BoxPlanes planes{pool_};
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t column = 0; column < kFlatColumns; ++column)
      CopyBlocks(planes[column].memory, words_[column], 2 * kLanes);
    RunProgram(rule_.programs.perBox, planes, 2);
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t field = 0; field < kFlatFields; ++field) {
      const LocalTensor<float> values = planes[rule_.programs.perBox.results[field]].memory;
      CopyBlocks(candidates_[field], values, kLanes);
      if (listed > 0) {
        CopyBlocks(PlainRows(field), values[kLanes], kLanes);
      } else {
        SpreadOverBlocks(rows_[field], values[kLanes], rows);
      }
    }
    if (listed == 0) return;
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t field = 0; field < kFlatFields; ++field) {
      const uint32_t count = RoundUp(listed, kLanes);
      Gather(pool_[kListedRows + field * kPlanePitch], PlainRows(field), listed_, 0, count);
      Gather(pool_[kListedLanes + field * kPlanePitch], candidates_[field], listed_[kMostListed], 0, count);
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

  // Turns planes of centres and sides into the corners of squares that hold the cores at any angle.
  // The last two of the eight planes are its scratch.
  GEOMOPS_DEVICE void Surround(const LocalTensor<float>& planes, uint32_t pitch, Walk walk, uint32_t repeats) const {
    const BinaryRepeatParams strides = Strides(walk, walk, walk);
    const LocalTensor<float> reach = planes[kBoxIndex * pitch];
    const LocalTensor<float> excess = planes[kLabelHigh * pitch];  // of a slim box's sides
    PipeBarrier<PIPE_V>();
    AscendC::Max(reach, planes[kHighX * pitch], planes[kHighY * pitch], kLanes, repeats, strides);
    AscendC::Min(excess, planes[kHighX * pitch], planes[kHighY * pitch], kLanes, repeats, strides);
    PipeBarrier<PIPE_V>();
    Adds(reach, reach, -kHair, kLanes, repeats, Strides(walk, walk));
    Muls(planes[kHighX * pitch], excess, kShortSideShare, kLanes, repeats, Strides(walk, walk));
    PipeBarrier<PIPE_V>();
    Add(reach, reach, planes[kHighX * pitch], kLanes, repeats, strides);
    Maxs(excess, excess, rule_.smallSide, kLanes, repeats, Strides(walk, walk));
    PipeBarrier<PIPE_V>();
    if (rule_.smallSide > 0) {
      Adds(excess, excess, -rule_.smallSide, kLanes, repeats, Strides(walk, walk));
      PipeBarrier<PIPE_V>();
    }
    Muls(excess, excess, kSlimness, kLanes, repeats, Strides(walk, walk));
    PipeBarrier<PIPE_V>();
    SubRelu(excess, reach, excess, kLanes, repeats, strides);
    PipeBarrier<PIPE_V>();
    Muls(excess, excess, kSlimShare, kLanes, repeats, Strides(walk, walk));
    Muls(reach, reach, rule_.coreShare, kLanes, repeats, Strides(walk, walk));
    PipeBarrier<PIPE_V>();
    Add(reach, reach, excess, kLanes, repeats, strides);
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t axis = 0; axis < 2; ++axis)
      Add(planes[(kHighX + axis) * pitch], planes[axis * pitch], reach, kLanes, repeats, strides);
    PipeBarrier<PIPE_V>();
#pragma GCC unroll 1
    for (uint32_t axis = 0; axis < 2; ++axis)
      Sub(planes[(kLowX + axis) * pitch], planes[axis * pitch], reach, kLanes, repeats, strides);
  }

  const Rule& rule_;
  LocalTensor<float> pool_;
  Words words_;
  Candidates candidates_;  // their fields, or in the near test their squares
  Rows rows_;              // likewise; a block for each
  GroupSplitter splitter_;
  IntegerComparer<kLanes> labels_;
  NearFinder near_;
  Bitmap nearPairs_;
  LocalTensor<uint32_t> listed_;
  LocalTensor<uint32_t> laneOffsets_;
};

}  // namespace geomops::kernel
