// Takes the groups that GroupMaker left, and for each passes once over the points of its batch.
//
// A group's centres lie near each other, so few points are in a box around them. Those are collected as candidates.
// The caller tests them whenever the list is full, and may shrink the box each time.
#pragma once

#include "op_kernel/lib/clouds/candidates.h"
#include "op_kernel/lib/clouds/group_tiling.h"
#include "op_kernel/lib/io/counts.h"

namespace geomops::kernel {

class GroupScan {
  static constexpr uint32_t kGroup = kMostGroupCenters;
  static constexpr uint32_t kTile = 2048;
  using Filter = BoundsFilter<Candidates::kCapacity>;
  static_assert(kGroup == kRepeatFloats && kTile + kBlockFloats <= Candidates::kCapacity);

  // The ramp, the picked positions and two tiles fill the first bank.
  static constexpr uint32_t kTileBytes = kAxes * kTile * kFloatBytes;
  static constexpr uint32_t kGroupBytes = (kAxes + 1) * kGroup * kFloatBytes;
  static constexpr uint32_t kEndFloats = 2 * kAxes * kBlockFloats;
  static_assert(2 * kTile * kFloatBytes + 2 * kTileBytes == kBankBytes);

 public:
  // What is allocated next starts on a repeat.
  static constexpr uint32_t kBytes =
      kBankBytes + Candidates::kBytes + Appender::kBytes + Filter::kBytes + kGroupBytes + kRepeatBytes;
  static_assert(kBytes % kRepeatBytes == 0 && kEndFloats <= kRepeatFloats);

  GEOMOPS_DEVICE GroupScan(TPipe& pipe, GM_ADDR workspace, const GroupWorkspace& at)
      : at_(at),
        workspace_(workspace),
        ramp_(FillRamp(AllocateFirst<int32_t>(pipe, kTile), kTile)),
        picked_(Allocate<int32_t>(pipe, kTile)),
        tiles_(pipe, kTileBytes, 2),
        candidates_(pipe),
        appender_(pipe, ramp_),
        filter_(pipe),
        groups_(pipe, kGroupBytes),
        ends_(Allocate<float>(pipe, kRepeatFloats)),
        groupCount_(ReadCount(workspace + at.groupTotal, 0)) {}

  // Opens this core's next group. Returns a bit for each of its centres, and 0 after the last group. The caller waits
  // for the vector pipe before it reads them.
  //
  // Groups are dealt to the cores in turn, which spreads the costly ones: they tend to be neighbours. Each round starts
  // a core further on, or one core might get the same leaf of every batch, and like scans are costly in like places.
  GEOMOPS_DEVICE uint64_t OpenNext() {
    GM_ADDR table = workspace_ + at_.groupTable;
    int64_t group = 0;
    uint32_t count = 0;
    for (; count == 0; ++round_) {
      group = round_ * GetBlockNum() + (GetBlockIdx() + GetBlockNum() - round_ % GetBlockNum()) % GetBlockNum();
      if (group >= groupCount_) return 0;
      count = ReadCount(table, group, kGroupCenters);
    }
    const GlobalTensor<float> centers = GlobalAt<float>(workspace_ + at_.groups)[group * (kAxes + 1) * at_.groupPitch];
    FetchPlanes(groups_, kGroup, centers, at_.groupPitch, kAxes + 1, at_.groupPitch);
    points_ = GlobalAt<float>(workspace_)[ReadCount(table, group, kGroupFirstPoint)];
    pointCount_ = ReadCount(table, group, kGroupPoints);
    Rewind();
    const uint64_t slots = FirstLanes(count);
    centers_ = {groups_.Take<float>(), kGroup};
    if (~slots != 0) FillLanes(centers_.planes, 0.0F, ~slots, kAxes);  // comparisons take a whole repeat
    return slots;
  }

  // For a further pass, once the last has come to its end.
  GEOMOPS_DEVICE void Rewind() {
    next_ = 0;
    FetchTile();
  }

  // The pass may end early.
  GEOMOPS_DEVICE void Close() {
    if (pickedCount_ > 0) tiles_.Release(tile_.planes);
    pickedCount_ = 0;
    if (next_ < pointCount_) tiles_.Release(tiles_.Take<float>());  // fetched in vain
    groups_.Release(centers_.planes);
  }

  // Replaces the candidates with the next points that lie in the box. False if there is none.
  GEOMOPS_DEVICE bool CollectWithin(const Bounds& box) {
    candidates_.Clear();
    if (pickedCount_ > 0) TakePicked();
    while (next_ < pointCount_) {
      tile_ = {tiles_.Take<float>(), kTile};
      const uint32_t count = Min(pointCount_ - next_, kTile);
      next_ += kTile;
      FetchTile();
      const LocalTensor<uint8_t> within = filter_.Meeting(tile_, tile_, count, box);
      PipeBarrier<PIPE_V>();
      pickedCount_ = Compact(picked_, ramp_, within, count);
      PipeBarrier<PIPE_V>();
      if (candidates_.Count() + pickedCount_ > Candidates::kCapacity) break;
      TakePicked();
    }
    return candidates_.Count() > 0;
  }

  // Makes candidates of `runs` blocks of points from all over the batch, without their indices.
  // The caller has waited for the vector pipe, as Meeting does, so the last candidates are no longer being read.
  GEOMOPS_DEVICE void CollectSample(uint32_t runs) {
    // An odd step sees every beam of a scanner that cycles through them.
    const uint32_t gap = Min<uint32_t>(pointCount_ / kBlockFloats / runs - 1, UINT16_MAX) & ~1U;
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      DataCopy(candidates_.List()[axis], points_[axis * at_.pointPitch], DataCopyParams(runs, 1, gap, 0));
    }
    Sync<HardEvent::MTE2_V>();
    candidates_.Clear(runs * kBlockFloats);
  }

  // In these three, each centre has a box of its own. The first gives the box around those in `slots`.
  GEOMOPS_DEVICE Bounds Around(const Points& lows, const Points& highs, uint64_t slots) const {
    return BoundsOfLanes(lows, highs, slots, ends_);
  }

  // A bit for each that meets `box`. The caller sets an S_V flag before it collects again, as Around does.
  GEOMOPS_DEVICE uint64_t Meeting(const Points& lows, const Points& highs, const Bounds& box) const {
    const LocalTensor<uint8_t> bits = filter_.Meeting(lows, highs, kGroup, box);
    Sync<HardEvent::V_S>();
    return bits.ReinterpretCast<uint64_t>().GetValue(0);
  }

  GEOMOPS_DEVICE Candidates CollectedWithin(const Bounds& box) const {
    return candidates_.Part(filter_.Meeting(candidates_.List(), candidates_.List(), candidates_.Count(), box));
  }

  GEOMOPS_DEVICE const Points& Centers() const { return centers_; }
  GEOMOPS_DEVICE const LocalTensor<int32_t>& Ramp() const { return ramp_; }
  GEOMOPS_DEVICE uint32_t PointCount() const { return pointCount_; }
  GEOMOPS_DEVICE const Candidates& Collected() const { return candidates_; }
  GEOMOPS_DEVICE const Appender& Appending() const { return appender_; }

 private:
  GEOMOPS_DEVICE static void FetchPlanes(Inbox& inbox, uint32_t pitch, const GlobalTensor<float>& from,
                                         int64_t fromPitch, uint32_t planes, uint32_t count) {
    const LocalTensor<float> to = inbox.Acquire<float>();
    CopyPlanesIn({to, pitch}, from, fromPitch, planes, count);
    inbox.Post(to);
  }

  GEOMOPS_DEVICE void FetchTile() {
    if (next_ >= pointCount_) return;
    FetchPlanes(tiles_, kTile, points_[next_], at_.pointPitch, kAxes, Min(pointCount_ - next_, kTile));
  }

  GEOMOPS_DEVICE void TakePicked() {
    const auto first = static_cast<int32_t>(next_ - kTile);
    if (pickedCount_ == kTile && candidates_.Count() % kBlockFloats == 0) {
      candidates_.AddAll(tile_, first, ramp_, kTile);
    } else if (pickedCount_ > 0) {
      candidates_.Add(appender_, tile_, first, picked_, pickedCount_);
    }
    pickedCount_ = 0;
    tiles_.Release(tile_.planes);
  }

  const GroupWorkspace& at_;
  GM_ADDR workspace_;
  LocalTensor<int32_t> ramp_;    // 0, 1, 2, ...
  LocalTensor<int32_t> picked_;  // positions in the tile
  Inbox tiles_;
  Candidates candidates_;
  Appender appender_;
  Filter filter_;
  Inbox groups_;
  LocalTensor<float> ends_;  // of a box, on their way to the scalar pipe
  uint32_t groupCount_;
  int64_t round_ = 0;

  // The group in hand.
  Points centers_{};
  GlobalTensor<float> points_;
  uint32_t pointCount_ = 0;
  uint32_t next_ = 0;  // the first point of the tile that is on its way
  Points tile_{};
  uint32_t pickedCount_ = 0;  // of that tile's points, those that wait for room among the candidates
};

}  // namespace geomops::kernel
