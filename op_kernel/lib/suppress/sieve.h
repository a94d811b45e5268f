// NMS: tests a group of candidates against the boxes that a list has kept. Of those, only the near ones get the exact
// test, unless most turn out to be near.
#pragma once

#include "op_kernel/lib/suppress/group.h"

namespace geomops::kernel {

template <typename PairTest>
class NmsSieve {
  static constexpr uint32_t kStepBoxes = PairTest::kMostNear;
  static constexpr uint32_t kFewestToSearch = 3 * kNmsGroupBoxes;  // testing fewer takes no longer than a search
  static constexpr uint32_t kStepsWithoutSearch = 16;              // after a search that did not pay
  static constexpr uint32_t kGroupWords = kNmsGroupBoxes * kNmsFields;
  static_assert(2 * kStepBoxes * kNmsRecordBytes == kBytesBeforePairTest);

 public:
  static constexpr uint32_t kBytes = kBytesBeforePairTest + PairTest::kBytes + 2 * kNmsTileBytes + 2 * kGroupBytes +
                                     (kStepBoxes + kNmsFields) * sizeof(uint32_t);

  GEOMOPS_DEVICE NmsSieve(TPipe& pipe, const typename PairTest::Rule& rule)
      : steps_(pipe, kStepBoxes * kNmsRecordBytes, 2),
        pairs_(pipe, rule),
        tile_(Allocate<uint8_t>(pipe, kNmsTileBytes)),
        suppressed_(Allocate<uint8_t>(pipe, kNmsTileBytes)),
        nearOffsets_(Allocate<uint32_t>(pipe, kStepBoxes)),
        wordOffsets_(Allocate<int32_t>(pipe, kGroupWords)),
        fieldOffsets_(Allocate<uint32_t>(pipe, kNmsFields)),
        near_{Allocate<int32_t>(pipe, kGroupWords), 0} {
    FillOffsets(fieldOffsets_, kFloatBytes, kNmsFields);
  }

  // The candidates that none of `count` kept boxes suppresses.
  GEOMOPS_DEVICE uint64_t Survivors(const NmsGroup& candidates, const GlobalTensor<int32_t>& kept, uint32_t count) {
    pairs_.SetCandidates(candidates);
    if (count == 0) return candidates.All();
    Sync<HardEvent::S_V>();
    ClearTiles(suppressed_, 1);
    Fetch(kept, 0, count);
    for (uint32_t done = 0; done < count; done += kStepBoxes) {
      const LocalTensor<int32_t> boxes = steps_.Take<int32_t>();
      Fetch(kept, done + kStepBoxes, count);
      Step(boxes, Min(count - done, kStepBoxes));
      steps_.Release(boxes);
    }
    TestNear();
    return candidates.All() & ~AnyRow(suppressed_);
  }

  // The tile of the last candidates against themselves.
  GEOMOPS_DEVICE NmsTile AmongThemselves(const NmsGroup& candidates) {
    pairs_.Test(tile_, candidates);
    return tile_;
  }

 private:
  GEOMOPS_DEVICE void Fetch(const GlobalTensor<int32_t>& kept, uint32_t done, uint32_t count) {
    if (done < count) steps_.Fetch(kept[int64_t{done} * kNmsFields], Min(count - done, kStepBoxes) * kNmsFields);
  }

  GEOMOPS_DEVICE void Step(const LocalTensor<int32_t>& boxes, uint32_t count) {
    if (PairTest::kAlwaysSearch || (count >= kFewestToSearch && ++stepsSinceWaste_ > kStepsWithoutSearch)) {
      const uint32_t near = pairs_.FindNear(nearOffsets_, boxes, count);
      if (2 * near > count) stepsSinceWaste_ = 0;
      for (uint32_t done = 0; done < near; done += kNmsGroupBoxes) {
        Collect(boxes, nearOffsets_[done], Min(near - done, kNmsGroupBoxes));
      }
      return;
    }
    for (uint32_t done = 0; done < count; done += kNmsGroupBoxes) {
      Test({boxes[done * kNmsFields], Min(count - done, kNmsGroupBoxes)});
    }
  }

  // Near boxes wait for more: a test of a few takes a third as long as one of 64.
  GEOMOPS_DEVICE void Collect(const LocalTensor<int32_t>& boxes, const LocalTensor<uint32_t>& offsets, uint32_t count) {
    if (near_.size + count > kNmsGroupBoxes) TestNear();
    PipeBarrier<PIPE_V>();
    SpreadOverBlocks(wordOffsets_, offsets.ReinterpretCast<int32_t>(), count);
    PipeBarrier<PIPE_V>();
    Add(wordOffsets_, wordOffsets_, fieldOffsets_.ReinterpretCast<int32_t>(), kRepeatFloats,
        CeilDiv(count, kRepeatBlocks), Strides(Dense(), Dense(), SameBlock()));
    PipeBarrier<PIPE_V>();
    Gather(near_.records[near_.size * kNmsFields], boxes, wordOffsets_.ReinterpretCast<uint32_t>(), 0,
           count * kNmsFields);
    near_.size += count;
  }

  GEOMOPS_DEVICE void TestNear() {
    if (near_.size == 0) return;
    Test(near_);
    near_.size = 0;
  }

  GEOMOPS_DEVICE void Test(const NmsGroup& boxes) {
    PipeBarrier<PIPE_V>();
    pairs_.Test(tile_, boxes);
    OrBits(suppressed_, tile_, kTileBits);
  }

  Inbox steps_;
  PairTest pairs_;
  NmsTile tile_;
  NmsTile suppressed_;
  LocalTensor<uint32_t> nearOffsets_;
  LocalTensor<int32_t> wordOffsets_;
  LocalTensor<uint32_t> fieldOffsets_;
  NmsGroup near_;
  uint32_t stepsSinceWaste_ = kStepsWithoutSearch;
};

}  // namespace geomops::kernel
