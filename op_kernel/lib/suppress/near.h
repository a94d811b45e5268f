// The near test, which is far cheaper than the exact one. Which of many boxes come near any of 64 candidates?
//
// If an IoU is above t, the intersection is wider than t / (1 + t) of the sum of the two widths, and likewise higher.
// So the boxes' cores meet, which are inset by that share on every side, and four comparisons rule out most pairs. In
// these bitmaps boxes are lanes and candidates are rows, so folding the rows leaves a bit for each box.
#pragma once

#include "op_kernel/lib/suppress/bitmap.h"
#include "op_kernel/lib/suppress/memory.h"

namespace geomops::kernel {

class NearFinder {
  static constexpr uint32_t kMostBoxes = PairMemory::kTileBoxes;
  static constexpr uint32_t kMostGroups = kMostBoxes / kGroupBoxes;
  static constexpr uint32_t kHitWords = kMostBoxes / 32;

  // A plane for each side, numbered as in a record, and one for the low word of the label.
  static constexpr uint32_t kSides = kHighY + 1;
  static constexpr uint32_t kLabel = kSides;
  static constexpr uint32_t kPlanes = kLabel + 1;
  static constexpr uint32_t kPlaneBitBytes = kMostGroups * kBitmapBytes;

  // The exact test's roundings move a share by less than this, unless the candidate's area is subnormal.
  static constexpr float kSlack = 0x1p-16F;
  static constexpr float kLeastNormal = 0x1p-126F;

  // The scratch, while the bounds are worked out. A plane is one repeat. Afterwards it holds bitmaps.
  struct BoundScratch {
    GEOMOPS_DEVICE LocalTensor<float> Bound(uint32_t side) const { return memory[side * kGroupBoxes]; }
    GEOMOPS_DEVICE LocalTensor<float> Inset(uint32_t axis) const { return memory[(kSides + axis) * kGroupBoxes]; }
    GEOMOPS_DEVICE LocalTensor<uint8_t> Bits(uint32_t plane) const {
      return memory[(kSides + 2 + plane) * kGroupBoxes].ReinterpretCast<uint8_t>();
    }

    LocalTensor<float> memory;
  };

 public:
  // Its own memory is 64 pairs of repeats, so that boxes and bounds never meet in a bank. The first of each pair is a
  // group of one of the boxes' planes, and the second has a block for each bound of one candidate.
  static constexpr uint32_t kPitch = 2 * kRepeatFloats;
  static constexpr uint32_t kPitchBytes = kPitch * kFloatBytes;
  static constexpr uint32_t kPlanePitch = kMostGroups * kPitch;
  static constexpr uint32_t kFloats = kGroupBoxes * kPitch;
  static constexpr uint32_t kScratchBytes = kPlanes * kPlaneBitBytes;
  static constexpr uint32_t kBytes = (kMostBoxes + kHitWords) * sizeof(uint32_t) + IntegerComparer<kGroupBoxes>::kBytes;

  // `memory` is its own. What it puts in `scratch` lasts for one call.
  GEOMOPS_DEVICE NearFinder(TPipe& pipe, const LocalTensor<float>& memory, const LocalTensor<float>& scratch,
                            float threshold, bool labelled)
      : share_(Max(threshold / (1 + threshold) - kSlack, 0.0F)),
        labelled_(labelled),
        memory_(memory),
        scratch_(scratch),
        recordOffsets_(Allocate<uint32_t>(pipe, kMostBoxes)),
        foldedOffsets_(Allocate<uint32_t>(pipe, kHitWords)),
        labels_(pipe) {
    FillOffsets(recordOffsets_, kRecordBytes, kMostBoxes);

    // The two words of each bitmap's first row: 0, 4, 512, 516, ...
    constexpr int32_t kHalfBitmap = kBitmapBytes / 2;
    const LocalTensor<int32_t> folded = foldedOffsets_.ReinterpretCast<int32_t>();
    uint64_t oddWords[2] = {0xAAAAAAAAAAAAAAAA & FirstLanes(kHitWords), 0};
    Muls(folded, recordOffsets_.ReinterpretCast<int32_t>(), kHalfBitmap / int32_t{kRecordBytes}, kHitWords);
    PipeBarrier<PIPE_V>();
    Adds(folded, folded, int32_t{kFloatBytes} - kHalfBitmap, oddWords, /*repeats=*/1, UnaryRepeatParams{});
  }

  // Field f of the candidates is the repeat at `fields[f * pitch]`. Each side of their cores bounds the opposite side
  // of a box's. A candidate of subnormal area sets no bounds.
  GEOMOPS_DEVICE void SetCandidates(const LocalTensor<float>& fields, uint32_t pitch) {
    const BoundScratch at{scratch_};
    PipeBarrier<PIPE_V>();
    CompareScalar(at.Bits(0), fields[kArea * pitch], kLeastNormal, CMPMODE::GE, kGroupBoxes);
    CompareScalar(at.Bits(1), fields[kArea * pitch], 0.0F, CMPMODE::LE, kGroupBoxes);
    for (uint32_t axis = 0; axis < 2; ++axis) {
      Sub(at.Inset(axis), fields[(kHighX + axis) * pitch], fields[(kLowX + axis) * pitch], kGroupBoxes);
    }
    PipeBarrier<PIPE_V>();
    Muls(at.Inset(0), at.Inset(0), share_, 2 * kGroupBoxes);
    OrBits(at.Bits(0), at.Bits(1), kGroupBoxes);
    PipeBarrier<PIPE_V>();
    Select(at.Inset(0), at.Bits(0), at.Inset(0), -FLT_MAX, SELMODE::VSEL_TENSOR_SCALAR_MODE, kGroupBoxes);
    Select(at.Inset(1), at.Bits(0), at.Inset(1), -FLT_MAX, SELMODE::VSEL_TENSOR_SCALAR_MODE, kGroupBoxes);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < 2; ++axis) {
      Sub(at.Bound(kLowX + axis), fields[(kHighX + axis) * pitch], at.Inset(axis), kGroupBoxes);
      Add(at.Bound(kHighX + axis), fields[(kLowX + axis) * pitch], at.Inset(axis), kGroupBoxes);
    }
    PipeBarrier<PIPE_V>();
    const Walk blockPerCandidate{kPitchBytes / kBlockBytes, kRepeatBlocks * kPitchBytes / kBlockBytes};
    for (uint32_t side = 0; side < kSides; ++side) {
      SpreadOverBlocks(Bounds(side), at.Bound(side), kGroupBoxes, blockPerCandidate);
    }
    if (labelled_) SpreadOverBlocks(Bounds(kLabel), fields[kLabelLow * pitch], kGroupBoxes, blockPerCandidate);
  }

  // Takes the first four words of `count` records to the first planes of the memory.
  GEOMOPS_DEVICE void Load(const LocalTensor<int32_t>& records, uint32_t count) {
    const uint32_t groups = CeilDiv(count, kGroupBoxes);
    LocalTensor<uint32_t> offsets = recordOffsets_;
    if constexpr (kTraits.saturates) {  // any bits may follow the records, so the idle lanes repeat the last
      offsets = scratch_.ReinterpretCast<uint32_t>();
      PipeBarrier<PIPE_V>();
      Mins(offsets.ReinterpretCast<int32_t>(), recordOffsets_.ReinterpretCast<int32_t>(),
           static_cast<int32_t>((count - 1) * kRecordBytes), kMostBoxes);
      PipeBarrier<PIPE_V>();
    }
    for (uint32_t side = 0; side < kSides; ++side) GatherPlane(side, side, records, offsets, groups);
    if (labelled_) GatherPlane(kLabel, kLabelLow, records, offsets, groups);
  }

  // Leaves only the cores of the loaded boxes.
  GEOMOPS_DEVICE void Shrink(uint32_t count) {
    const uint32_t groups = CeilDiv(count, kGroupBoxes);
    const Walk walk = RowsApart(kPitchBytes);
    const BinaryRepeatParams strides = Strides(walk, walk, walk);
    const LocalTensor<float> insets[2] = {scratch_[kRepeatFloats], scratch_[kRepeatFloats + kPlanePitch]};
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < 2; ++axis) {
      Sub(insets[axis], Boxes(kHighX + axis), Boxes(axis), kRepeatFloats, groups, strides);
    }
    PipeBarrier<PIPE_V>();
    for (const LocalTensor<float>& inset : insets)
      Muls(inset, inset, share_, kRepeatFloats, groups, Strides(walk, walk));
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < 2; ++axis) {
      Add(Boxes(axis), Boxes(axis), insets[axis], kRepeatFloats, groups, strides);
      Sub(Boxes(kHighX + axis), Boxes(kHighX + axis), insets[axis], kRepeatFloats, groups, strides);
    }
  }

  // Gives the byte offsets of those of the loaded records that are near, and returns their number.
  GEOMOPS_DEVICE uint32_t Find(const LocalTensor<uint32_t>& near, uint32_t count) {
    const uint32_t groups = CeilDiv(count, kGroupBoxes);
    PipeBarrier<PIPE_V>();
    const BinaryRepeatParams boxesByCandidates = Strides(Dense(), SameRow(), BlockPerRow(kPitchBytes));
    for (uint32_t group = 0; group < groups; ++group) {
      for (uint32_t side = 0; side < kSides; ++side) {
        Compare(Bits(side, group), Boxes(side, group), Bounds(side), side < kHighX ? CMPMODE::LE : CMPMODE::GE,
                kRepeatFloats, kGroupBoxes, boxesByCandidates);
      }
      if (labelled_) {
        labels_.Equal(Bits(kLabel, group), Boxes(kLabel, group).ReinterpretCast<int32_t>(),
                      Bounds(kLabel).ReinterpretCast<int32_t>(), kGroupBoxes, boxesByCandidates);
      }
    }
    for (uint32_t plane = 1; plane < (labelled_ ? kPlanes : kSides); ++plane) {
      PipeBarrier<PIPE_V>();
      AndBits(Bits(0), Bits(plane), groups * kBitmapBits);
    }
    const LocalTensor<uint8_t> hits = FoldToWords(Bits(0), /*to=*/Bits(1), groups);
    PipeBarrier<PIPE_V>();
    return Compact(near, recordOffsets_, hits, count);
  }

 private:
  GEOMOPS_DEVICE LocalTensor<float> Bounds(uint32_t plane) const {
    return memory_[kRepeatFloats + plane * kBlockFloats];
  }

  GEOMOPS_DEVICE LocalTensor<float> Boxes(uint32_t plane, uint32_t group = 0) const {
    return memory_[plane * kPlanePitch + group * kPitch];
  }

  GEOMOPS_DEVICE Bitmap Bits(uint32_t plane, uint32_t group = 0) const {
    return scratch_.ReinterpretCast<uint8_t>()[plane * kPlaneBitBytes + group * kBitmapBytes];
  }

  GEOMOPS_DEVICE void GatherPlane(uint32_t plane, uint32_t field, const LocalTensor<int32_t>& records,
                                  const LocalTensor<uint32_t>& offsets, uint32_t groups) {
    Gather(Boxes(plane).ReinterpretCast<int32_t>(), records, offsets, field * kFloatBytes, uint64_t{kRepeatFloats},
           groups, kPitchBytes / kBlockBytes);
  }

  // Ors the rows of each bitmap into one. Operands start on blocks, so the last four rows have to be gathered.
  GEOMOPS_DEVICE LocalTensor<uint8_t> FoldToWords(const Bitmap& bitmaps, const LocalTensor<uint8_t>& to,
                                                  uint32_t count) const {
    FoldBitmaps(bitmaps, count);
    PipeBarrier<PIPE_V>();
    const LocalTensor<uint32_t> rows = to.ReinterpretCast<uint32_t>();
#pragma GCC unroll 1
    for (uint32_t row = 0; row < kRowsPerBlock; ++row) {
      Gather(rows[row * kHitWords], bitmaps.ReinterpretCast<uint32_t>(), foldedOffsets_, row * kBitmapRowBytes,
             kHitWords);
    }
    const LocalTensor<uint16_t> words = rows.ReinterpretCast<uint16_t>();
    for (uint32_t lanes = kRowsPerBlock * kHitWords; lanes > kHitWords; lanes /= 2) {
      PipeBarrier<PIPE_V>();
      Or(words, words, words[lanes], static_cast<int32_t>(lanes));
    }
    return to;
  }

  float share_;
  bool labelled_;
  LocalTensor<float> memory_;
  LocalTensor<float> scratch_;
  LocalTensor<uint32_t> recordOffsets_;
  LocalTensor<uint32_t> foldedOffsets_;
  IntegerComparer<kGroupBoxes> labels_;
};

}  // namespace geomops::kernel
