// NMS: the cheap test before the exact one. Which of many boxes come near any of 64 candidates?
//
// A box that suppresses a candidate covers more than `threshold` of its width, and of its height. So it reaches that
// far in from each of the candidate's four sides, and four comparisons rule out most pairs. Boxes are lanes here and
// candidates are rows, so a folded tile has a bit for each box.
#pragma once

#include "op_kernel/lib/suppress/group.h"

namespace geomops::kernel {

class NmsReach {
 public:
  static constexpr uint32_t kMostBoxes = 512;

 private:
  static constexpr uint32_t kMostTiles = kMostBoxes / kNmsGroupBoxes;
  static constexpr uint32_t kSides = kHighY + 1;
  static constexpr uint32_t kLabel = kSides;  // the fifth plane; equal labels have equal low words
  // The exact test's roundings move a share by less than this, unless the candidate's area is subnormal.
  static constexpr float kSlack = 0x1p-16F;
  static constexpr float kLeastNormal = 0x1p-126F;
  static constexpr uint32_t kPlaneBitBytes = kMostTiles * kNmsTileBytes;
  static constexpr uint32_t kHitWords = kMostBoxes / 32;

 public:
  // Against bank conflicts, the boxes' planes fill the even repeats and the candidates' bounds the odd ones.
  static constexpr uint32_t kPitch = 2 * kRepeatFloats;
  static constexpr uint32_t kPitchBytes = kPitch * kFloatBytes;
  static constexpr uint32_t kPlanePitch = kMostTiles * kPitch;
  static constexpr uint32_t kFloats = kNmsGroupBoxes * kPitch;
  static constexpr uint32_t kScratchBytes = (kLabel + 1) * kPlaneBitBytes;
  static constexpr uint32_t kBytes =
      (kMostBoxes + kHitWords) * sizeof(uint32_t) + IntegerComparer<kNmsGroupBoxes>::kBytes;

  // `memory` is its own. What it puts in `scratch` lasts for one call.
  GEOMOPS_DEVICE NmsReach(TPipe& pipe, const LocalTensor<float>& memory, const LocalTensor<float>& scratch,
                          float threshold, bool labelled)
      : share_(Max(threshold - kSlack, 0.0F)),
        labelled_(labelled),
        memory_(memory),
        scratch_(scratch),
        recordOffsets_(Allocate<uint32_t>(pipe, kMostBoxes)),
        foldedOffsets_(Allocate<uint32_t>(pipe, kHitWords)),
        labels_(pipe) {
    FillOffsets(recordOffsets_, kNmsRecordBytes, kMostBoxes);

    // The two words of each tile's first row: 0, 4, 512, 516, ...
    constexpr int32_t kHalfTile = kNmsTileBytes / 2;
    const LocalTensor<int32_t> folded = foldedOffsets_.ReinterpretCast<int32_t>();
    uint64_t oddWords[2] = {0xAAAAAAAAAAAAAAAA & FirstLanes(kHitWords), 0};
    Muls(folded, recordOffsets_.ReinterpretCast<int32_t>(), kHalfTile / int32_t{kNmsRecordBytes}, kHitWords);
    PipeBarrier<PIPE_V>();
    Adds(folded, folded, int32_t{kFloatBytes} - kHalfTile, oddWords, /*repeats=*/1, UnaryRepeatParams{});
  }

  // Field f of the candidates is the repeat at `fields[f * pitch]`.
  GEOMOPS_DEVICE void SetCandidates(const LocalTensor<float>& fields, uint32_t pitch) {
    const LocalTensor<uint8_t> normal = Plane(kSides + 2).ReinterpretCast<uint8_t>();
    PipeBarrier<PIPE_V>();
    CompareScalar(normal, fields[kArea * pitch], kLeastNormal, CMPMODE::GE, kNmsGroupBoxes);
    for (uint32_t axis = 0; axis < 2; ++axis) {
      Sub(Plane(kSides + axis), fields[(kHighX + axis) * pitch], fields[(kLowX + axis) * pitch], kNmsGroupBoxes);
    }
    PipeBarrier<PIPE_V>();
    Muls(Plane(kSides), Plane(kSides), share_, 2 * kNmsGroupBoxes);
    PipeBarrier<PIPE_V>();
    Select(Plane(kSides), normal, Plane(kSides), 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, kNmsGroupBoxes);
    Select(Plane(kSides + 1), normal, Plane(kSides + 1), 0.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, kNmsGroupBoxes);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < 2; ++axis) {
      Sub(Plane(kLowX + axis), fields[(kHighX + axis) * pitch], Plane(kSides + axis), kNmsGroupBoxes);
      Add(Plane(kHighX + axis), fields[(kLowX + axis) * pitch], Plane(kSides + axis), kNmsGroupBoxes);
    }
    PipeBarrier<PIPE_V>();
    const Walk blockPerCandidate{kPitchBytes / kBlockBytes, kRepeatBlocks * kPitchBytes / kBlockBytes};
    for (uint32_t side = 0; side < kSides; ++side) {
      SpreadOverBlocks(Bounds(side), Plane(side), kNmsGroupBoxes, blockPerCandidate);
    }
    if (labelled_) SpreadOverBlocks(Bounds(kLabel), fields[kLabelLow * pitch], kNmsGroupBoxes, blockPerCandidate);
  }

  // Takes the corners of `count` records to the first planes of the memory.
  GEOMOPS_DEVICE void Load(const LocalTensor<int32_t>& records, uint32_t count) {
    const uint32_t tiles = CeilDiv(count, kNmsGroupBoxes);
    for (uint32_t side = 0; side < kSides; ++side) GatherPlane(side, side, records, tiles);
    if (labelled_) GatherPlane(kLabel, kLabelLow, records, tiles);
  }

  // Gives the byte offsets of those of the loaded records that are near, and returns their number.
  GEOMOPS_DEVICE uint32_t Find(const LocalTensor<uint32_t>& near, uint32_t count) {
    const uint32_t tiles = CeilDiv(count, kNmsGroupBoxes);
    PipeBarrier<PIPE_V>();
    const BinaryRepeatParams boxesByCandidates = Strides(Dense(), SameRow(), BlockPerRow(kPitchBytes));
    for (uint32_t tile = 0; tile < tiles; ++tile) {
      for (uint32_t side = 0; side < kSides; ++side) {
        Compare(Bits(side, tile), Boxes(side, tile), Bounds(side), side < kHighX ? CMPMODE::LE : CMPMODE::GE,
                kRepeatFloats, kNmsGroupBoxes, boxesByCandidates);
      }
      if (labelled_) {
        labels_.Equal(Bits(kLabel, tile), Boxes(kLabel, tile).ReinterpretCast<int32_t>(),
                      Bounds(kLabel).ReinterpretCast<int32_t>(), kNmsGroupBoxes, boxesByCandidates);
      }
    }
    for (uint32_t plane = 1; plane < kSides + (labelled_ ? 1 : 0); ++plane) {
      PipeBarrier<PIPE_V>();
      AndBits(Bits(0), Bits(plane), tiles * kTileBits);
    }
    const LocalTensor<uint8_t> hits = FoldToWords(tiles);
    PipeBarrier<PIPE_V>();
    return Compact(near, recordOffsets_, hits, count);
  }

 private:
  GEOMOPS_DEVICE LocalTensor<float> Plane(uint32_t plane) const { return scratch_[plane * kNmsGroupBoxes]; }
  GEOMOPS_DEVICE LocalTensor<float> Bounds(uint32_t plane) const {
    return memory_[kRepeatFloats + plane * kBlockFloats];
  }

  GEOMOPS_DEVICE LocalTensor<float> Boxes(uint32_t plane, uint32_t tile = 0) const {
    return memory_[plane * kPlanePitch + tile * kPitch];
  }

  GEOMOPS_DEVICE NmsTile Bits(uint32_t plane, uint32_t tile = 0) const {
    return scratch_.ReinterpretCast<uint8_t>()[plane * kPlaneBitBytes + tile * kNmsTileBytes];
  }

  GEOMOPS_DEVICE void GatherPlane(uint32_t plane, uint32_t field, const LocalTensor<int32_t>& records, uint32_t tiles) {
    Gather(Boxes(plane).ReinterpretCast<int32_t>(), records, recordOffsets_, field * kFloatBytes,
           uint64_t{kRepeatFloats}, tiles, kPitchBytes / kBlockBytes);
  }

  // One word for each tile of the first plane. Operands start on blocks, so the last four rows have to be gathered.
  GEOMOPS_DEVICE LocalTensor<uint8_t> FoldToWords(uint32_t tiles) const {
    FoldTiles(Bits(0), tiles);
    PipeBarrier<PIPE_V>();
    const LocalTensor<uint32_t> rows = Bits(1).ReinterpretCast<uint32_t>();
    for (uint32_t row = 0; row < kRowsPerBlock; ++row) {
      Gather(rows[row * kHitWords], Bits(0).ReinterpretCast<uint32_t>(), foldedOffsets_, row * kTileRowBytes,
             kHitWords);
    }
    const LocalTensor<uint16_t> words = rows.ReinterpretCast<uint16_t>();
    for (uint32_t lanes = kRowsPerBlock * kHitWords; lanes > kHitWords; lanes /= 2) {
      PipeBarrier<PIPE_V>();
      Or(words, words, words[lanes], static_cast<int32_t>(lanes));
    }
    return Bits(1);
  }

  float share_;
  bool labelled_;
  LocalTensor<float> memory_;
  LocalTensor<float> scratch_;
  LocalTensor<uint32_t> recordOffsets_;
  LocalTensor<uint32_t> foldedOffsets_;
  IntegerComparer<kNmsGroupBoxes> labels_;
};

}  // namespace geomops::kernel
