// Ball query's second kernel: fills the rows of a group of centres, in one pass over the points of its batch.
//
// The centres lie near each other, so few points are in the box around their balls. Those are kept as candidates, and
// only candidates are tested against each centre. A centre is open until its row is full. The box shrinks as centres
// close, and the pass ends when none is open.
#pragma once

#include "op_kernel/common/counts.h"
#include "op_kernel/stack_ball_query/candidates.h"
#include "op_kernel/stack_ball_query/rows.h"

namespace geomops::kernel {

class BallSearch {
  static constexpr uint32_t kGroup = kBallGroupCenters;
  static constexpr uint32_t kTile = 2048;
  using Filter = BoundsFilter<kTile>;
  static_assert(kGroup == kRepeatFloats && kTile + kBlockFloats <= BallCandidates::kCapacity);

  // The ramp, the picked positions and two tiles fill the first bank.
  static constexpr uint32_t kTileBytes = kAxes * kTile * kFloatBytes;
  static constexpr uint32_t kGroupBytes = (kAxes + 1) * kGroup * kFloatBytes;
  static constexpr uint32_t kEndBytes = 2 * kAxes * kBlockBytes;
  static_assert(2 * kTile * kFloatBytes + 2 * kTileBytes == kBankBytes);
  static_assert(kBankBytes + BallCandidates::kBytes + Appender::kBytes + Filter::kBytes + kGroupBytes + kEndBytes +
                    BallRows::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE BallSearch(TPipe& pipe, GM_ADDR workspace, GM_ADDR indices, const BallSearchTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        ramp_(FillRamp(AllocateFirst<int32_t>(pipe, kTile), kTile)),
        picked_(Allocate<int32_t>(pipe, kTile)),
        tiles_(pipe, kTileBytes, 2),
        candidates_(pipe),
        appender_(pipe, ramp_),
        filter_(pipe),
        groups_(pipe, kGroupBytes),
        ends_(Allocate<float>(pipe, kEndBytes / kFloatBytes)),
        rows_(pipe, indices, tiling, appender_) {}

  // Groups are dealt to the cores in turn, which spreads the costly ones: they tend to be neighbours.
  GEOMOPS_DEVICE void Run() {
    const BallWorkspace& at = tiling_.workspace;
    const uint32_t groups = ReadCount(workspace_ + at.groupTotal, 0);
    GM_ADDR table = workspace_ + at.groupTable;
    for (int64_t group = GetBlockIdx(); group < groups; group += GetBlockNum()) {
      const GlobalTensor<float> centers = GlobalAt<float>(workspace_ + at.groups)[group * (kAxes + 1) * at.groupPitch];
      FetchPlanes(groups_, kGroup, centers, at.groupPitch, kAxes + 1, at.groupPitch);
      firstPoint_ = ReadCount(table, group, kGroupFirstPoint);
      pointCount_ = ReadCount(table, group, kGroupPoints);
      FetchTile(0);
      OpenGroup(ReadCount(table, group, kGroupCenters));
      ScanPoints();
      rows_.Pad(open_);
      groups_.Release(centers_.planes);
    }
  }

 private:
  GEOMOPS_DEVICE static void FetchPlanes(Inbox& inbox, uint32_t pitch, const GlobalTensor<float>& from,
                                         int64_t fromPitch, uint32_t planes, uint32_t count) {
    const LocalTensor<float> to = inbox.Acquire<float>();
    for (uint32_t plane = 0; plane < planes; ++plane) CopyIn(to[plane * pitch], from[plane * fromPitch], count);
    inbox.Post(to);
  }

  // The tile from the batch's point `first` on, if there is one.
  GEOMOPS_DEVICE void FetchTile(uint32_t first) {
    if (first >= pointCount_) return;
    FetchPlanes(tiles_, kTile, GlobalAt<float>(workspace_)[firstPoint_ + first], tiling_.workspace.pointPitch, kAxes,
                Min(pointCount_ - first, kTile));
  }

  GEOMOPS_DEVICE void OpenGroup(uint32_t count) {
    centers_ = {groups_.Take<float>(), kGroup};
    open_ = FirstLanes(count);
    if (count < kGroup) FillLanes(centers_.planes, 0.0F, ~open_, kAxes);  // the filter takes a whole repeat
    FitBox();
    for (uint32_t slot = 0; slot < count; ++slot) rows_.Start(slot, centers_.Indices().GetValue(slot));
  }

  GEOMOPS_DEVICE void FitBox() { box_ = BoundsOfLanes(centers_, centers_, open_, ends_).Grown(tiling_.reach); }

  GEOMOPS_DEVICE void ScanPoints() {
    uint32_t first = 0;
    for (; first < pointCount_ && open_ != 0; first += kTile) {
      const Points tile{tiles_.Take<float>(), kTile};
      FetchTile(first + kTile);
      const uint32_t picked = Pick(tile, Min(pointCount_ - first, kTile));
      if (candidates_.Count() + picked > BallCandidates::kCapacity) {
        TestCandidates();
        if (open_ != 0) FitBox();
      }
      if (picked > 0 && open_ != 0) candidates_.Add(appender_, tile, static_cast<int32_t>(first), picked_, picked);
      tiles_.Release(tile.planes);
    }
    if (first < pointCount_) tiles_.Release(tiles_.Take<float>());  // fetched in vain
    if (candidates_.Count() > 0) TestCandidates();
  }

  // Lists the positions of the tile's points that lie in the box. Returns how many there are.
  GEOMOPS_DEVICE uint32_t Pick(const Points& tile, uint32_t count) {
    const LocalTensor<uint8_t> within = filter_.Within(tile, count, box_);
    PipeBarrier<PIPE_V>();
    const uint32_t picked = Compact(picked_, ramp_, within, count);
    PipeBarrier<PIPE_V>();
    return picked;
  }

  // Adds the hits among the candidates to the open rows, and drops the candidates.
  GEOMOPS_DEVICE void TestCandidates() {
    for (uint64_t near = open_ & CentersNearCandidates(); near != 0;) {
      const uint32_t slot = TakeLowestBit(near);
      const uint32_t hits = candidates_.FindHits(centers_.At(slot), tiling_);
      if (hits == 0) continue;
      if (rows_.Add(slot, candidates_.Hits(), hits)) open_ ^= uint64_t{1} << slot;
      PipeBarrier<PIPE_V>();  // the hits are about to be overwritten
    }
    candidates_.Clear();
  }

  // A scanner emits neighbours together, so the candidates often fill only a corner of the box.
  GEOMOPS_DEVICE uint64_t CentersNearCandidates() const {
    const LocalTensor<uint8_t> within = filter_.Within(centers_, kGroup, candidates_.Box().Grown(tiling_.reach));
    Sync<HardEvent::V_S>();
    return within.ReinterpretCast<uint64_t>().GetValue(0);  // FitBox or Pad sets a flag before the next tile's bits
  }

  const BallSearchTiling& tiling_;
  GM_ADDR workspace_;
  LocalTensor<int32_t> ramp_;    // 0, 1, 2, ...
  LocalTensor<int32_t> picked_;  // positions in the tile
  Inbox tiles_;
  BallCandidates candidates_;
  Appender appender_;
  Filter filter_;
  Inbox groups_;
  LocalTensor<float> ends_;  // of the box, on their way to the scalar pipe
  BallRows rows_;

  // The group in hand.
  int64_t firstPoint_ = 0;
  uint32_t pointCount_ = 0;
  Points centers_{};
  uint64_t open_ = 0;  // a bit for each centre
  Bounds box_{};       // around the open balls
};

}  // namespace geomops::kernel
