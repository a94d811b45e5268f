// Multiclass NMS: the caller's scores, a tile at a time, in whatever layout they have.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/lib/vector.h"
#include "op_kernel/multiclass_nms/tiling.h"

namespace geomops::kernel {

GEOMOPS_DEVICE GM_ADDR ScoreAt(GM_ADDR data, const MulticlassScores& scores, int64_t image, uint32_t anchor,
                               uint32_t label) {
  return AddressOf(data + image * scores.imageStride * BytesOf(scores.layout.type), scores.layout, anchor, label);
}

// A bit for each class of the word that holds `label`'s.
GEOMOPS_DEVICE uint64_t AllowedAround(GM_ADDR workspace, const MulticlassScores& scores, uint32_t label) {
  if (scores.allowed < 0) return ~uint64_t{0};
  return GlobalAt<uint64_t>(workspace + scores.allowed).GetValue(label / kAllowedWordClasses);
}

GEOMOPS_DEVICE bool IsAllowed(GM_ADDR workspace, const MulticlassScores& scores, uint32_t label) {
  return (AllowedAround(workspace, scores, label) >> label % kAllowedWordClasses & 1) != 0;
}

// Picks elements of the caller's type from what a copy brought. 16-bit ones wait in `halves`, at the same index as they
// will have among the floats, until they are widened.
class ElementPicker {
 public:
  GEOMOPS_DEVICE ElementPicker(ElementType type, const LocalTensor<float>& floats, const LocalTensor<half>& halves)
      : type_(type), floats_(floats), halves_(halves) {}

  GEOMOPS_DEVICE void Pick(uint32_t at, const LocalTensor<uint8_t>& from, const LocalTensor<uint32_t>& offsets,
                           uint32_t baseBytes, uint32_t count) const {
    if (type_ == ElementType::kFloat32) {
      Gather(floats_[at], from.ReinterpretCast<float>(), offsets, baseBytes, count);
    } else {
      Gather(halves_[at], from.ReinterpretCast<half>(), offsets, baseBytes, count);
    }
  }

  // Of `rows` runs that start `pitch` apart.
  GEOMOPS_DEVICE void Widen(uint32_t count, uint32_t rows = 1, uint32_t pitch = 0) const {
    if (type_ == ElementType::kFloat32) return;
    PipeBarrier<PIPE_V>();
    for (uint32_t row = 0; row < rows; ++row) WidenHalves(floats_[row * pitch], halves_[row * pitch], type_, count);
  }

 private:
  ElementType type_;
  LocalTensor<float> floats_;
  LocalTensor<half> halves_;
};

// Some anchors and classes of an image.
struct ScoreTile {
  int64_t image;
  uint32_t firstAnchor;
  uint32_t anchors;
  uint32_t firstClass;
  uint32_t classes;
};

// Starts to copy a tile to a buffer of kScoreTileBytes. There its scores lie as `shape` says.
GEOMOPS_DEVICE void FetchScores(Inbox& inbox, GM_ADDR data, const MulticlassScores& scores, const ScoreTileShape& shape,
                                const ScoreTile& tile) {
  struct Axis {
    uint32_t count;
    uint32_t pitch;
    int64_t stride;
  };
  const uint32_t bytes = BytesOf(scores.layout.type);
  const Axis anchors{tile.anchors, shape.anchorPitch, scores.layout.rowStride * bytes};
  const Axis classes{tile.classes, shape.classPitch, scores.layout.columnStride * bytes};
  const Axis inner = shape.alongClasses ? classes : anchors;
  const Axis outer = shape.alongClasses ? anchors : classes;
  const uint32_t rowBytes = (inner.count - 1) * inner.pitch + bytes;

  GM_ADDR from = ScoreAt(data, scores, tile.image, tile.firstAnchor, tile.firstClass);
  const LocalTensor<uint8_t> to = inbox.Acquire<uint8_t>();
  if (inner.pitch != inner.stride) {
    for (uint32_t row = 0; row < outer.count; ++row) {
      LoadRows(to[row * outer.pitch], from + row * outer.stride, inner.stride, inner.count, bytes);
    }
  } else if (outer.pitch != outer.stride) {
    LoadRows(to, from, outer.stride, outer.count, rowBytes, outer.pitch);
  } else {
    LoadRun(to, from, (outer.count - 1) * outer.pitch + rowBytes);
  }
  inbox.Post(to);
}

}  // namespace geomops::kernel
