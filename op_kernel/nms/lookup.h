// NMS: the keys by which a partition splits one ranking into lists by label, or picks boxes from it by their marks.
#pragma once

#include "op_kernel/nms/marks.h"
#include "op_kernel/nms/tiling.h"

namespace geomops::kernel {

// Gives each ranked candidate a key from its record, and its box index as the value.
class NmsLookup {
  // 2^32 over the golden ratio: the products of any evenly spaced labels spread evenly over all int32.
  static constexpr int32_t kHashFactor = -0x61C88647;
  static constexpr uint32_t kPlaneBytes = kGroupBoxes * kFloatBytes;

 public:
  GEOMOPS_DEVICE NmsLookup(TPipe& pipe, const NmsLookupTiling& tiling)
      : tiling_(tiling),
        offsets_(Allocate<uint32_t>(pipe, kGroupBoxes)),
        hashes_(Allocate<int32_t>(pipe, kGroupBoxes)),
        lowWords_(Allocate<int32_t>(pipe, kGroupBoxes)),
        groups_(pipe),
        outbox_(pipe, kPlaneBytes, 2) {
    FillOffsets(offsets_, kRecordBytes, kGroupBoxes);
  }

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    const uint32_t length = ReadCount(workspace + tiling_.to.table, 0, kListLength);
    for (int64_t first = GetBlockIdx() * kGroupBoxes; first < length; first += GetBlockNum() * kGroupBoxes) {
      const BoxGroup group = groups_.Take(workspace + tiling_.records, ItemAt(workspace, tiling_.ranking, 0, first),
                                          tiling_.ranking.words, NextPiece(length - first, kGroupBoxes));
      const LocalTensor<float> keys = outbox_.Acquire<float>();
      const LocalTensor<int32_t> boxes = outbox_.Acquire<int32_t>();
      Field(boxes, group, kBoxIndex);
      if (tiling_.goal == LookupGoal::kSplit) Hash(group);
      PipeBarrier<PIPE_V>();
      if (first < tiling_.firstRank) {
        Duplicate(keys, 0.0F, kGroupBoxes);
      } else {
        IntegersToFloats(keys, tiling_.goal == LookupGoal::kSplit ? hashes_ : boxes, group.size);
      }
      PipeBarrier<PIPE_V>();
      if (tiling_.goal == LookupGoal::kKept) Invert(boxes, boxes, group.size);
      groups_.Release(group);
      outbox_.Send(keys, GlobalAt<float>(workspace + tiling_.to.keys)[first], group.size);
      outbox_.Send(boxes, GlobalAt<int32_t>(workspace + tiling_.to.values)[first], group.size);
    }
  }

 private:
  GEOMOPS_DEVICE void Field(const LocalTensor<int32_t>& to, const BoxGroup& group, RecordField field) const {
    Gather(to, group.records, offsets_, field * kFloatBytes, group.size);
  }

  GEOMOPS_DEVICE void Hash(const BoxGroup& group) const {
    const auto count = static_cast<int32_t>(group.size);
    Field(hashes_, group, kLabelHigh);
    Field(lowWords_, group, kLabelLow);
    PipeBarrier<PIPE_V>();
    Muls(hashes_, hashes_, kHashFactor, count);
    PipeBarrier<PIPE_V>();
    Add(hashes_, hashes_, lowWords_, count);
    PipeBarrier<PIPE_V>();
    Muls(hashes_, hashes_, kHashFactor, count);
  }

  const NmsLookupTiling& tiling_;
  LocalTensor<uint32_t> offsets_;
  LocalTensor<int32_t> hashes_;
  LocalTensor<int32_t> lowWords_;
  RankedGroups groups_;
  Outbox outbox_;
};

}  // namespace geomops::kernel
