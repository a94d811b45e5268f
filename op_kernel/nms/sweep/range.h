// Sweep: finds the range of the order of x that holds every box that could suppress one of a group.
//
// The order is by the caller's first column, which in any format lies within the box. A box that suppresses a candidate
// has more than the threshold's share of its own width inside it, so the candidate's width bounds how far it sticks
// out.
#pragma once

#include "op_kernel/lib/rank/merge.h"
#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/nms/sweep/tiling.h"

namespace geomops::kernel {

struct SweepRange {
  uint32_t begin;
  uint32_t end;
  bool whole;  // not cut short at the farthest
};

class RangeFinder {
  static constexpr uint32_t kStep = 128;            // ranges end on multiples of it, so few keys are ever read
  static constexpr float kLeastNormal = 0x1p-126F;  // the IoU of a smaller area may be anything
  using Fields = PlaneSet<float, kArea + 1, kGroupBoxes>;

 public:
  static constexpr uint32_t kBytes = GroupSplitter::kBytes + Fields::kBytes + 5 * kBlockBytes;

  GEOMOPS_DEVICE RangeFinder(TPipe& pipe, const SweepTiling& tiling, GM_ADDR workspace)
      : tiling_(tiling),
        order_(GlobalAt<float>(workspace + tiling.order)),
        length_(ReadCount(workspace + tiling.orderTable, 0, kListLength)),
        splitter_(pipe),
        fields_(pipe),
        extremes_(Allocate<float>(pipe, 4 * kBlockFloats)),
        normal_(Allocate<uint8_t>(pipe, kBlockBytes)) {}

  GEOMOPS_DEVICE uint32_t Length() const { return length_; }

  // The group's boxes are from the tile that starts at `tile`. The range is cut short beyond the `farthest` from that.
  GEOMOPS_DEVICE SweepRange Find(const BoxGroup& group, uint32_t tile) const {
    Measure(group);
    const float lowest = extremes_.GetValue(2 * kBlockFloats);
    const float highest = extremes_.GetValue(3 * kBlockFloats);
    Sync<HardEvent::S_V>();

    const uint32_t first = tile - Min(tile, tiling_.farthest);
    const uint32_t last = Min(tile + kSweepTileBoxes + tiling_.farthest, length_);
    uint32_t begin = Min(tile + kSweepTileBoxes, RoundUp(length_, kStep)) - kStep;
    while (begin > first && !(KeyOf(order_, begin) > highest)) begin -= kStep;  // with a NaN, these go on
    uint32_t end = tile;
    while (end < last && !(KeyOf(order_, end) < lowest)) end += kStep;
    return {begin, Max(Min(end, last), begin), (begin > first || first == 0) && (end < last || last == length_)};
  }

 private:
  GEOMOPS_DEVICE void Measure(const BoxGroup& group) const {
    const LocalTensor<float> reach = fields_[kLowY];
    splitter_.Split(fields_.All(), kGroupBoxes, group, /*labelWords=*/0);
    PipeBarrier<PIPE_V>();
    SubRelu(reach, fields_[kHighX], fields_[kLowX], kGroupBoxes);
    CompareScalar(normal_, fields_[kArea], kLeastNormal, CMPMODE::GE, kGroupBoxes);
    PipeBarrier<PIPE_V>();
    Muls(reach, reach, tiling_.reach, kGroupBoxes);
    PipeBarrier<PIPE_V>();
    Select(reach, normal_, reach, kLargest, SELMODE::VSEL_TENSOR_SCALAR_MODE, kGroupBoxes);
    PipeBarrier<PIPE_V>();
    Sub(fields_[kLowX], fields_[kLowX], reach, kGroupBoxes);
    Add(fields_[kHighX], fields_[kHighX], reach, kGroupBoxes);
    PipeBarrier<PIPE_V>();
    BlockExtremes(extremes_, extremes_[kBlockFloats], fields_[kLowX], fields_[kHighX], kGroupBoxes);
    PipeBarrier<PIPE_V>();
    BlockExtremes(extremes_[2 * kBlockFloats], extremes_[3 * kBlockFloats], extremes_, extremes_[kBlockFloats],
                  kBlockFloats);
    Sync<HardEvent::V_S>();
  }

  const SweepTiling& tiling_;
  GlobalTensor<float> order_;
  uint32_t length_;
  GroupSplitter splitter_;
  Fields fields_;
  LocalTensor<float> extremes_;  // blocks: the lowest and highest of each 8, and then of all
  LocalTensor<uint8_t> normal_;
};

}  // namespace geomops::kernel
