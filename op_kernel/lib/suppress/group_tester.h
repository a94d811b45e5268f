// Tests a group of candidates against any number of boxes in the workspace, a tile at a time. Only the boxes that pass
// the near test get the exact one, unless most turn out to be near.
#pragma once

#include "op_kernel/lib/suppress/bitmap.h"
#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/memory.h"

namespace geomops::kernel {

template <typename PairTest>
class GroupTester {
  static constexpr uint32_t kTileBoxes = PairMemory::kTileBoxes;
  static constexpr uint32_t kFewestForNearTest = 3 * kGroupBoxes;  // the exact test of fewer takes no longer
  static constexpr uint32_t kTilesWithoutNearTest = 16;            // after one that did not pay
  static constexpr uint32_t kGroupWords = kGroupBoxes * kRecordWords;

 public:
  static constexpr uint32_t kBytes = PairMemory::Bytes(PairTest::kPlaneFloats) + PairTest::kBytes + 2 * kBitmapBytes +
                                     2 * kGroupBytes + (kTileBoxes + kRecordWords) * sizeof(uint32_t);

  GEOMOPS_DEVICE GroupTester(TPipe& pipe, PairMemory& memory, const typename PairTest::Rule& rule)
      : tiles_(memory.records),
        pairs_(pipe, memory.planes, rule),
        bitmap_(Allocate<uint8_t>(pipe, kBitmapBytes)),
        suppressed_(Allocate<uint8_t>(pipe, kBitmapBytes)),
        nearOffsets_(Allocate<uint32_t>(pipe, kTileBoxes)),
        wordOffsets_(Allocate<int32_t>(pipe, kGroupWords)),
        fieldOffsets_(Allocate<uint32_t>(pipe, kRecordWords)),
        near_{Allocate<int32_t>(pipe, kGroupWords), 0} {
    FillOffsets(fieldOffsets_, kFloatBytes, kRecordWords);
  }

  // The candidates that none of `count` boxes suppresses.
  GEOMOPS_DEVICE uint64_t Survivors(const BoxGroup& candidates, const GlobalTensor<int32_t>& records, uint32_t count) {
    pairs_.SetCandidates(candidates);
    if (count == 0) return candidates.All();
    Sync<HardEvent::S_V>();
    ClearBitmaps(suppressed_, 1);
    Fetch(records, 0, count);
    for (uint32_t done = 0; done < count; done += kTileBoxes) {
      const LocalTensor<int32_t> boxes = tiles_.Take<int32_t>();
      Fetch(records, done + kTileBoxes, count);
      TestTile(boxes, Min(count - done, kTileBoxes));
      tiles_.Release(boxes);
    }
    TestNear();
    return candidates.All() & ~AnyRow(suppressed_);
  }

  // The bitmap of the last candidates against themselves.
  GEOMOPS_DEVICE Bitmap AmongThemselves(const BoxGroup& candidates) {
    pairs_.Test(bitmap_, candidates);
    return bitmap_;
  }

 private:
  GEOMOPS_DEVICE void Fetch(const GlobalTensor<int32_t>& records, uint32_t done, uint32_t count) {
    if (done < count) tiles_.Fetch(records[int64_t{done} * kRecordWords], Min(count - done, kTileBoxes) * kRecordWords);
  }

  GEOMOPS_DEVICE void TestTile(const LocalTensor<int32_t>& boxes, uint32_t count) {
    if (PairTest::kNearTestAlwaysPays || (count >= kFewestForNearTest && ++tilesSinceWaste_ > kTilesWithoutNearTest)) {
      const uint32_t near = pairs_.FindNear(nearOffsets_, boxes, count);
      if (2 * near > count) tilesSinceWaste_ = 0;
      for (uint32_t done = 0; done < near; done += kGroupBoxes) {
        Collect(boxes, nearOffsets_[done], Min(near - done, kGroupBoxes));
      }
      return;
    }
    for (uint32_t done = 0; done < count; done += kGroupBoxes) {
      Test({boxes[done * kRecordWords], Min(count - done, kGroupBoxes)});
    }
  }

  // Near boxes wait for more: a test of a few takes a third as long as one of 64.
  GEOMOPS_DEVICE void Collect(const LocalTensor<int32_t>& boxes, const LocalTensor<uint32_t>& offsets, uint32_t count) {
    if (near_.size + count > kGroupBoxes) TestNear();
    PipeBarrier<PIPE_V>();
    SpreadOverBlocks(wordOffsets_, offsets.ReinterpretCast<int32_t>(), count);
    PipeBarrier<PIPE_V>();
    Add(wordOffsets_, wordOffsets_, fieldOffsets_.ReinterpretCast<int32_t>(), kRepeatFloats,
        CeilDiv(count, kRepeatBlocks), Strides(Dense(), Dense(), SameBlock()));
    PipeBarrier<PIPE_V>();
    Gather(near_.records[near_.size * kRecordWords], boxes, wordOffsets_.ReinterpretCast<uint32_t>(), 0,
           count * kRecordWords);
    near_.size += count;
  }

  GEOMOPS_DEVICE void TestNear() {
    if (near_.size == 0) return;
    Test(near_);
    near_.size = 0;
  }

  GEOMOPS_DEVICE void Test(const BoxGroup& boxes) {
    PipeBarrier<PIPE_V>();
    pairs_.Test(bitmap_, boxes);
    OrBits(suppressed_, bitmap_, kBitmapBits);
  }

  Inbox& tiles_;
  PairTest pairs_;
  Bitmap bitmap_;
  Bitmap suppressed_;
  LocalTensor<uint32_t> nearOffsets_;
  LocalTensor<int32_t> wordOffsets_;
  LocalTensor<uint32_t> fieldOffsets_;
  BoxGroup near_;
  uint32_t tilesSinceWaste_ = kTilesWithoutNearTest;
};

}  // namespace geomops::kernel
