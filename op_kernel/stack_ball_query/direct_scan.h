// Finds candidates straight from the caller's tensors, for groups of consecutive centres that may lie anywhere.
#pragma once

#include "op_kernel/lib/clouds/batch_cursor.h"
#include "op_kernel/lib/clouds/candidates.h"
#include "op_kernel/lib/io/plane_reader.h"
#include "op_kernel/stack_ball_query/cells.h"
#include "op_kernel/stack_ball_query/tiling.h"

namespace geomops::kernel {

class DirectScan {
  static constexpr uint32_t kGroup = kMostGroupCenters;
  static constexpr uint32_t kTile = 1024;
  using Filter = BoundsFilter<kRepeatBytes>;
  static constexpr uint32_t kHalf = kTile / 2;  // has a reader of its own, so that one loads while the other unpacks
  using PointReader = PlaneReader<kAxes, kAxes * kHalf * kFloatBytes>;
  using CenterReader = PlaneReader<kAxes, kGroup * kBlockBytes>;
  static_assert(kAxes * kTile <= Candidates::kCapacity);

 public:
  static constexpr uint32_t kBytes = Candidates::kBytes + ((kAxes + 2) * kTile + kAxes * kGroup) * kFloatBytes +
                                     kRepeatBytes + Filter::kBytes + Appender::kBytes + CellTable::kBytes +
                                     2 * PointReader::kBytes + CenterReader::kBytes;

  GEOMOPS_DEVICE DirectScan(TPipe& pipe, GM_ADDR points, GM_ADDR centers, const BatchCursor& cursor,
                            const DirectBallTiling& tiling)
      : tiling_(tiling),
        allPoints_(points),
        allCenters_(centers),
        cursor_(cursor),
        candidates_(pipe),
        ramp_(FillRamp(Allocate<int32_t>(pipe, kTile), kTile)),
        picked_(Allocate<int32_t>(pipe, kTile)),
        tile_{Allocate<float>(pipe, kAxes * kTile), kTile},
        centers_{Allocate<float>(pipe, kAxes * kGroup), kGroup},
        marked_(Allocate<uint8_t>(pipe, kRepeatBytes)),
        appender_(pipe, ramp_),
        cells_(pipe, tiling.search.reach, tiling.cellsPerUnit),
        filter_(pipe),
        pointReaders_{{pipe, tiling.stacks.points.rows}, {pipe, tiling.stacks.points.rows}},
        centerReader_(pipe, tiling.stacks.centers.rows),
        group_(GetBlockIdx()) {}

  // The groups of all batches are dealt to the cores in turn.
  GEOMOPS_DEVICE uint64_t OpenNext() {
    const Batch& batch = cursor_.Current();
    while (group_ >= groups_) {
      group_ -= groups_;
      if (!cursor_.Next()) return 0;
      groups_ = Max(Min<int64_t>(batch.centers.count, tiling_.fewestGroups), CeilDiv(batch.centers.count, kGroup));
    }
    firstRow_ = batch.centers.first + batch.centers.count * group_ / groups_;
    const int64_t end = batch.centers.first + batch.centers.count * (group_ + 1) / groups_;
    const auto count = static_cast<uint32_t>(end - firstRow_);
    group_ += GetBlockNum();
    next_ = 0;
    markedSlots_ = 0;
    centerReader_.Fetch(AddressOf(allCenters_, tiling_.stacks.centers.rows, firstRow_), count);
    FetchTile();
    Duplicate(centers_.planes, 0.0F, kAxes * kGroup);  // comparisons take a whole repeat
    PipeBarrier<PIPE_V>();
    centerReader_.Unpack(centers_.planes, kGroup);
    return FirstLanes(count);
  }

  // A cloud of one tile is tested whole. Without any slot, this only takes the tile that was fetched in vain.
  GEOMOPS_DEVICE bool Collect(uint64_t slots) {
    Sync<HardEvent::V_S>();
    candidates_.Clear();
    if (!OneTile() && Left() > 0 && slots != 0 && slots != markedSlots_) {
      cells_.Mark(centers_, slots, candidates_.Deltas()[0]);
      markedSlots_ = slots;
    }
    while (Left() > 0 && candidates_.Count() + kTile <= Candidates::kCapacity) {
      const auto first = static_cast<int32_t>(next_);
      const uint32_t count = NextPiece(Left(), kTile);
#pragma GCC unroll 1
      for (uint32_t at = 0; at < count; at += kHalf) pointReaders_[at / kHalf].Unpack(tile_.planes[at], kTile);
      if (slots == 0) break;
      next_ += count;
      FetchTile();
      AddCandidates(first, count);
    }
    return candidates_.Count() > 0;
  }

  GEOMOPS_DEVICE static void Close() {}

  // A scanner emits neighbours together, so the candidates often miss many balls. One with a NaN spoils their box.
  GEOMOPS_DEVICE uint64_t NearCandidates() const {
    if (OneTile()) return ~uint64_t{0};
    const Bounds box = candidates_.Box().Grown(tiling_.search.reach);
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      if (!(box.low.at[axis] <= box.high.at[axis])) return ~uint64_t{0};
    }
    const LocalTensor<uint8_t> bits = filter_.Meeting(centers_, centers_, kGroup, box);
    Sync<HardEvent::V_S>();
    return bits.ReinterpretCast<uint64_t>().GetValue(0);
  }

  GEOMOPS_DEVICE int64_t RowOf(uint32_t slot) const { return firstRow_ + slot; }
  GEOMOPS_DEVICE const Points& Centers() const { return centers_; }
  GEOMOPS_DEVICE const Candidates& CandidatesOf(uint64_t /*slots*/) const { return candidates_; }
  GEOMOPS_DEVICE const Appender& Appending() const { return appender_; }

 private:
  GEOMOPS_DEVICE const Span& Cloud() const { return cursor_.Current().points; }
  GEOMOPS_DEVICE bool OneTile() const { return Cloud().count <= kTile; }
  GEOMOPS_DEVICE int64_t Left() const { return Cloud().count - next_; }

  GEOMOPS_DEVICE void FetchTile() {
#pragma GCC unroll 1
    for (uint32_t at = 0; at < NextPiece(Left(), kTile); at += kHalf) {
      pointReaders_[at / kHalf].Fetch(AddressOf(allPoints_, tiling_.stacks.points.rows, Cloud().first + next_ + at),
                                      NextPiece(Left() - at, kHalf));
    }
  }

  GEOMOPS_DEVICE void AddCandidates(int32_t first, uint32_t count) {
    if (OneTile()) {
      PipeBarrier<PIPE_V>();
      candidates_.AddAll(tile_, first, ramp_, count);
    } else {
      cells_.Find(marked_, tile_, count, candidates_.Deltas()[0]);
      PipeBarrier<PIPE_V>();
      const uint32_t picked = Compact(picked_, ramp_, marked_, count);
      PipeBarrier<PIPE_V>();
      if (picked > 0) candidates_.Add(appender_, tile_, first, picked_, picked);
    }
    PipeBarrier<PIPE_V>();
  }

  const DirectBallTiling& tiling_;
  GM_ADDR allPoints_;
  GM_ADDR allCenters_;
  BatchCursor cursor_;
  Candidates candidates_;
  LocalTensor<int32_t> ramp_;    // 0, 1, 2, ...
  LocalTensor<int32_t> picked_;  // positions in the tile
  Points tile_;
  Points centers_;
  LocalTensor<uint8_t> marked_;  // a bit for each point of the tile
  Appender appender_;
  CellTable cells_;
  Filter filter_;
  PointReader pointReaders_[2];
  CenterReader centerReader_;
  int64_t groups_ = 0;  // of the current batch
  int64_t group_;       // this core's next, counted from that batch's first

  // The group in hand.
  int64_t firstRow_ = 0;
  int64_t next_ = 0;  // the first point of the tile that is on its way
  uint64_t markedSlots_ = 0;
};

}  // namespace geomops::kernel
