// Tests a group of candidates against any number of boxes in the workspace, a tile at a time. Only the boxes that pass
// the near test get the exact one, unless most turn out to be near.
#pragma once

#include "op_kernel/lib/suppress/bitmap.h"
#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/memory.h"
#include "op_kernel/lib/suppress/records.h"

namespace geomops::kernel {

template <typename PairTest>
class GroupTester {
  static constexpr uint32_t kTileBoxes = PairMemory::kTileBoxes;
  static constexpr uint32_t kFewestForNearTest = 2 * kGroupBoxes;  // the exact test of fewer takes no longer
  static constexpr uint32_t kLongestPause = 16;  // tiles without the near test, after one in which all boxes were near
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

  // The candidates that none of `count` boxes suppresses. If there are any and `alsoOwn`, it then tests the candidates
  // against themselves. All tests are one call, since each is many KiB of code.
  GEOMOPS_DEVICE uint64_t Survivors(const BoxGroup& candidates, const GlobalTensor<int32_t>& records, uint32_t count,
                                    bool alsoOwn = false) {
    pairs_.SetCandidates(candidates);
    Sync<HardEvent::S_V>();
    if (count > 0) ClearBitmaps(suppressed_, 1);
    records_ = records;
    untaken_ = count;
    Fetch();
    for (uint64_t alive = candidates.All();;) {
      const BoxGroup boxes = NextBoxes();
      if (boxes.size == 0 && count > 0) alive &= ~AnyRow(suppressed_);
      if (boxes.size == 0 && (alive == 0 || !alsoOwn)) return alive;
      PipeBarrier<PIPE_V>();
      pairs_.Test(bitmap_, boxes.size > 0 ? boxes : candidates);
      if (boxes.size == 0) return alive;
      OrBits(suppressed_, bitmap_, kBitmapBits);
    }
  }

  GEOMOPS_DEVICE const Bitmap& OwnBitmap() const { return bitmap_; }

 private:
  GEOMOPS_DEVICE void Fetch() {
    if (untaken_ == 0) return;
    tiles_.Fetch(records_, Min(untaken_, kTileBoxes) * kRecordWords);
    if (untaken_ > kTileBoxes) records_ = records_[kTileBoxes * kRecordWords];
  }

  // For the exact test; none after the last. Near boxes wait for more: a test of a few takes a third as long as one of
  // 64.
  GEOMOPS_DEVICE BoxGroup NextBoxes() {
    while (done_ < tile_.size || NextTile()) {
      const uint32_t first = done_;
      const uint32_t room =
          kGroupBoxes - (nearOnly_ ? RoundUp(near_.size, kBlockFloats) : 0);  // keeps `first` on a block
      if (room == 0) break;
      const uint32_t count = Min(tile_.size - first, room);
      done_ += count;
      if (!nearOnly_) return {tile_.records[first * kRecordWords], count};
      if (count > 0) Collect(tile_.records, nearOffsets_[first], count);
    }
    const BoxGroup near = near_;
    near_.size = 0;
    return near;
  }

  GEOMOPS_DEVICE bool NextTile() {
    if (holdsTile_) tiles_.Release(tile_.records);
    holdsTile_ = untaken_ > 0;
    if (!holdsTile_) return false;
    const uint32_t count = Min(untaken_, kTileBoxes);
    tile_ = {tiles_.Take<int32_t>(), count};
    done_ = 0;
    untaken_ -= count;
    Fetch();
    nearOnly_ = PairTest::kNearTestAlwaysPays || (count >= kFewestForNearTest && pause_-- == 0);
    if (nearOnly_) {
      tile_.size = pairs_.FindNear(nearOffsets_, tile_.records, count);
      pause_ = kLongestPause * (Max(2 * tile_.size, count) - count) / count;  // it pays until half are near
    }
    return true;
  }

  GEOMOPS_DEVICE void Collect(const LocalTensor<int32_t>& boxes, const LocalTensor<uint32_t>& offsets, uint32_t count) {
    FillRecordOffsets(wordOffsets_, offsets.ReinterpretCast<int32_t>(), fieldOffsets_.ReinterpretCast<int32_t>(),
                      count);
    Gather(near_.records[near_.size * kRecordWords], boxes, wordOffsets_.ReinterpretCast<uint32_t>(), 0,
           count * kRecordWords);
    near_.size += count;
  }

  Inbox& tiles_;
  PairTest pairs_;
  Bitmap bitmap_;
  Bitmap suppressed_;
  LocalTensor<uint32_t> nearOffsets_;
  LocalTensor<int32_t> wordOffsets_;
  LocalTensor<uint32_t> fieldOffsets_;
  BoxGroup near_;
  uint32_t pause_ = 0;

  GlobalTensor<int32_t> records_;  // of the next tile to fetch
  uint32_t untaken_ = 0;
  BoxGroup tile_{};  // its size counts the boxes that are to get the exact test
  uint32_t done_ = 0;
  bool holdsTile_ = false;
  bool nearOnly_ = false;
};

}  // namespace geomops::kernel
