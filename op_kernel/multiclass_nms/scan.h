// Multiclass NMS: the one pass over all scores. It leaves each anchor's best score, and the lowest class that has it.
// Max lets a NaN win, so an anchor with one is never above a threshold.
//
// A core takes a piece of an image's anchors through all classes, a tile at a time. Anchors are lanes, and each class
// of a tile is a row.
#pragma once

#include "op_kernel/multiclass_nms/scores.h"

namespace geomops::kernel {

class ScoreScanner {
  static constexpr uint32_t kPlaneBytes = kScanAnchors * kFloatBytes;
  static constexpr uint32_t kFoldFloats = (kScanScores + kScanAnchors) / 2;
  static constexpr uint32_t kBitBytes = (kScanScores / kRepeatFloats + 1) * kBlockBytes;  // each row's start on a block
  // Classes are floats here, so that Select and Min take them.
  static constexpr float kNoClass = 0x1p22F;
  static constexpr float kRefused = 0.5F;  // added to a class
  static_assert(2 * kScoreTileBytes + (kScanScores + kFoldFloats) * kFloatBytes + 7 * kPlaneBytes + kBitBytes <=
                kUbBytes);
  static_assert(kScanAnchors + kScanScores / kRepeatFloats * kBlockFloats <= kFoldFloats, "room for the codes");

 public:
  GEOMOPS_DEVICE ScoreScanner(TPipe& pipe, const MulticlassScanTiling& tiling, GM_ADDR workspace)
      : tiling_(tiling),
        scores_(tiling.scores),
        workspace_(workspace),
        pitch_(tiling.tile.anchors),
        pieces_(CeilDiv(scores_.anchors, pitch_)),
        rows_(Allocate<float>(pipe, kScanScores)),
        tiles_(pipe, kScoreTileBytes, 2),
        best_(Allocate<float>(pipe, kScanAnchors)),
        labels_(Allocate<float>(pipe, kScanAnchors)),
        noClass_(Allocate<float>(pipe, kScanAnchors)),
        offsets_(Allocate<uint32_t>(pipe, kScanAnchors)),
        anchorIds_(Allocate<int32_t>(pipe, kScanAnchors)),
        folded_(Allocate<float>(pipe, kFoldFloats)),
        bits_(Allocate<uint8_t>(pipe, kBitBytes)),
        outbox_(pipe, kPlaneBytes, 2),
        picker_(scores_.layout.type, rows_, folded_.ReinterpretCast<half>()) {}

  GEOMOPS_DEVICE void Process(GM_ADDR scores) {
    const int64_t end = int64_t{scores_.images} * pieces_;
    if (GetBlockIdx() >= end) return;
    Fetch(scores, GetBlockIdx(), 0);
    const LocalTensor<int32_t> ramp = FillRamp(labels_.ReinterpretCast<int32_t>(), pitch_);
    Muls(offsets_.ReinterpretCast<int32_t>(), ramp, static_cast<int32_t>(tiling_.tile.anchorPitch), pitch_);
    Muls(anchorIds_, ramp, 1 << scores_.classBits, pitch_);
    Duplicate(noClass_, kNoClass, static_cast<int32_t>(pitch_));
    for (int64_t piece = GetBlockIdx(); piece < end; piece += GetBlockNum()) {
      PipeBarrier<PIPE_V>();
      Duplicate(best_, -kLargest, static_cast<int32_t>(pitch_));
      Duplicate(labels_, 0.0F, static_cast<int32_t>(pitch_));
      for (uint32_t label = 0; label < scores_.classes; label += tiling_.tile.classes) {
        const ScoreTile tile = TileOf(piece, label);
        const LocalTensor<uint8_t> staged = tiles_.Take<uint8_t>();
        if (label + tile.classes < scores_.classes) {
          Fetch(scores, piece, label + tile.classes);
        } else if (piece + GetBlockNum() < end) {
          Fetch(scores, piece + GetBlockNum(), 0);
        }
        Unpack(staged, tile);
        tiles_.Release(staged);
        Challenge(tile);
      }
      Store(TileOf(piece, 0));
    }
  }

 private:
  GEOMOPS_DEVICE ScoreTile TileOf(int64_t piece, uint32_t label) const {
    const uint32_t first = static_cast<uint32_t>(piece % pieces_) * pitch_;
    return {piece / pieces_, first, Min(scores_.anchors - first, pitch_), label,
            Min(scores_.classes - label, tiling_.tile.classes)};
  }

  GEOMOPS_DEVICE void Fetch(GM_ADDR scores, int64_t piece, uint32_t label) {
    FetchScores(tiles_, scores, scores_, tiling_.tile, TileOf(piece, label));
  }

  GEOMOPS_DEVICE void Unpack(const LocalTensor<uint8_t>& staged, const ScoreTile& tile) const {
    const ElementType type = scores_.layout.type;
    const uint32_t classPitch = tiling_.tile.classPitch;
    const bool dense = tiling_.tile.anchorPitch == BytesOf(type) && classPitch % kBlockBytes == 0;
    PipeBarrier<PIPE_V>();
    for (uint32_t row = 0; row < tile.classes; ++row) {
      if (!dense) {
        picker_.Pick(row * pitch_, staged, offsets_, row * classPitch, tile.anchors);
      } else if (type == ElementType::kFloat32) {
        Adds(rows_[row * pitch_], staged[row * classPitch].ReinterpretCast<float>(), 0.0F, tile.anchors);
      } else {
        WidenHalves(rows_[row * pitch_], staged[row * classPitch].ReinterpretCast<half>(), type, tile.anchors);
      }
    }
    if (!dense) picker_.Widen(tile.anchors, tile.classes, pitch_);
  }

  // Lets the tile's best score take the place of the best so far, where it is higher.
  GEOMOPS_DEVICE void Challenge(const ScoreTile& tile) const {
    const uint32_t pairs = CeilDiv(tile.classes, 2U);  // a row in the middle meets itself
    PipeBarrier<PIPE_V>();
    AscendC::Max(folded_, rows_, rows_[(tile.classes - pairs) * pitch_], pairs * pitch_);
    Fold</*kHighest=*/true>(folded_, pairs);
    if (!scores_.multiLabel) Label(tile);
    AscendC::Max(best_, best_, folded_, pitch_);
  }

  // The tile's own best class is the lowest whose score is not below its best. So that score becomes its class, and any
  // other kNoClass. Each Select drains the vector pipe, so they go along the longer side of the tile.
  GEOMOPS_DEVICE void Label(const ScoreTile& tile) const {
    const LocalTensor<uint8_t> unbeaten = bits_;
    const LocalTensor<uint8_t> below = bits_[BitBytes(1, pitch_)];
    Compare(unbeaten, best_, folded_, CMPMODE::GE, pitch_);
    if (tile.classes * kRepeatFloats > pitch_) {
      LabelColumns(tile, below);
    } else {
      LabelRows(tile, below);
    }
    Fold</*kHighest=*/false>(rows_, tile.classes);
    Select(labels_, unbeaten, labels_, rows_, SELMODE::VSEL_TENSOR_TENSOR_MODE, pitch_);
  }

  GEOMOPS_DEVICE void LabelRows(const ScoreTile& tile, const LocalTensor<uint8_t>& below) const {
    for (uint32_t row = 0; row < tile.classes; ++row) {
      Compare(below[BitBytes(row, pitch_)], rows_[row * pitch_], folded_, CMPMODE::LT, pitch_);
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t row = 0; row < tile.classes; ++row) {
      Select(rows_[row * pitch_], below[BitBytes(row, pitch_)], noClass_, CodeOf(tile.firstClass + row),
             SELMODE::VSEL_TENSOR_SCALAR_MODE, pitch_);
    }
  }

  // A call takes a repeat of every row.
  GEOMOPS_DEVICE void LabelColumns(const ScoreTile& tile, const LocalTensor<uint8_t>& below) const {
    const LocalTensor<float> codes = folded_[kScanAnchors];  // a block for each row
    const Walk down = RowsApart(pitch_ * kFloatBytes);
    const uint64_t lanes = kRepeatFloats;
    const auto rows = static_cast<uint8_t>(tile.classes);
    for (uint32_t row = 0; row < rows; ++row) {
      Duplicate(codes[row * kBlockFloats], CodeOf(tile.firstClass + row), kBlockFloats);
    }
    for (uint32_t column = 0; column < pitch_ / kRepeatFloats; ++column) {
      Compare(below[BitBytes(column, rows * kRepeatFloats)], rows_[column * kRepeatFloats],
              folded_[column * kRepeatFloats], CMPMODE::LT, lanes, rows, Strides(Dense(), down, SameRow()));
    }
    PipeBarrier<PIPE_V>();
    for (uint32_t column = 0; column < pitch_ / kRepeatFloats; ++column) {
      Select(rows_[column * kRepeatFloats], below[BitBytes(column, rows * kRepeatFloats)], noClass_, codes,
             SELMODE::VSEL_TENSOR_TENSOR_MODE, lanes, rows, Strides(down, SameRow(), BlockPerRow()));
    }
  }

  GEOMOPS_DEVICE float CodeOf(uint32_t label) const {
    return static_cast<float>(static_cast<int32_t>(label)) + (IsAllowed(workspace_, scores_, label) ? 0 : kRefused);
  }

  // That so many runs of bits take, if each starts on a block.
  GEOMOPS_DEVICE static uint32_t BitBytes(uint32_t runs, uint32_t bits) {
    return runs * RoundUp(bits / 8, kBlockBytes);
  }

  // Leaves the highest or the lowest of each lane in the first row.
  template <bool kHighest>
  GEOMOPS_DEVICE void Fold(const LocalTensor<float>& rows, uint32_t count) const {
    for (;; count -= count / 2) {
      PipeBarrier<PIPE_V>();
      if (count == 1) return;
      const LocalTensor<float> upper = rows[(count - count / 2) * pitch_];
      kHighest ? AscendC::Max(rows, rows, upper, count / 2 * pitch_)
               : AscendC::Min(rows, rows, upper, count / 2 * pitch_);
    }
  }

  GEOMOPS_DEVICE void Store(const ScoreTile& piece) {
    const int64_t place = piece.image * tiling_.best.pitch + piece.firstAnchor;
    if (!scores_.multiLabel) StoreIds(piece, GlobalAt<int32_t>(workspace_ + tiling_.best.ids)[place]);
    const LocalTensor<float> best = outbox_.Acquire<float>();
    PipeBarrier<PIPE_V>();
    CopyBlocks(best, best_, pitch_);
    outbox_.Send(best, GlobalAt<float>(workspace_ + tiling_.best.scores)[place], piece.anchors);
  }

  // An anchor whose best class is refused loses its score.
  GEOMOPS_DEVICE void StoreIds(const ScoreTile& piece, const GlobalTensor<int32_t>& to) {
    const LocalTensor<int32_t> ids = outbox_.Acquire<int32_t>();
    PipeBarrier<PIPE_V>();
    Cast(ids, labels_, RoundMode::CAST_FLOOR, pitch_);
    PipeBarrier<PIPE_V>();
    if (scores_.allowed >= 0) {
      IntegersToFloats(folded_, ids, pitch_);
      PipeBarrier<PIPE_V>();
      Compare(bits_, folded_, labels_, CMPMODE::EQ, pitch_);
      PipeBarrier<PIPE_V>();
      Select(best_, bits_, best_, -kLargest, SELMODE::VSEL_TENSOR_SCALAR_MODE, pitch_);
    }
    Adds(ids, ids, static_cast<int32_t>(piece.firstAnchor << scores_.classBits), piece.anchors);
    PipeBarrier<PIPE_V>();
    Add(ids, ids, anchorIds_, piece.anchors);
    outbox_.Send(ids, to, piece.anchors);
  }

  const MulticlassScanTiling& tiling_;
  const MulticlassScores& scores_;
  GM_ADDR workspace_;
  uint32_t pitch_;   // of rows: whole repeats
  uint32_t pieces_;  // of an image
  LocalTensor<float> rows_;
  Inbox tiles_;
  LocalTensor<float> best_;
  LocalTensor<float> labels_;
  LocalTensor<float> noClass_;
  LocalTensor<uint32_t> offsets_;
  LocalTensor<int32_t> anchorIds_;
  LocalTensor<float> folded_;
  LocalTensor<uint8_t> bits_;
  Outbox outbox_;
  ElementPicker picker_;
};

}  // namespace geomops::kernel
