// Fills the rows of a group of centres, in one pass over the points of its batch.
//
// A scan, BoxScan or DirectScan, collects the points that may lie in the open balls, and only those are
// tested against each centre. A centre is open until its row is full, and the pass ends when none is.
#pragma once

#include "op_kernel/lib/clouds/candidates.h"
#include "op_kernel/stack_ball_query/rows.h"

namespace geomops::kernel {

template <class Scan>
class BallSearch {
  static constexpr uint32_t kFewCenters = 8;  // in neighbouring slots, for which a scan may narrow the candidates
  static constexpr uint32_t kBitBytes = Candidates::kCapacity / 8;
  static_assert(Scan::kBytes + 3 * kBitBytes + BallRows::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE BallSearch(TPipe& pipe, Scan& scan, GM_ADDR indices, const BallSearchTiling& tiling)
      : tiling_(tiling),
        scan_(scan),
        inside_(Allocate<uint8_t>(pipe, kBitBytes)),
        beyondHollow_(Allocate<uint8_t>(pipe, kBitBytes)),
        onCenter_(Allocate<uint8_t>(pipe, kBitBytes)),
        rows_(pipe, indices, tiling, scan_.Appending()) {}

  // Collect waits for the vector pipe, so that the scalar pipe may read the hits so far.
  GEOMOPS_DEVICE void Run() {
    for (open_ = scan_.OpenNext(); open_ != 0; open_ = scan_.OpenNext()) {
      Sync<HardEvent::V_S>();
      for (uint64_t slots = open_; slots != 0;) {
        const uint32_t slot = TakeLowestBit(slots);
        rows_.Start(slot, scan_.RowOf(slot));
      }
      while (scan_.Collect(open_)) TestCandidates();
      rows_.Pad(open_);
      scan_.Close();
    }
  }

 private:
  GEOMOPS_DEVICE void TestCandidates() {
    for (uint64_t near = open_ & scan_.NearCandidates(); near != 0;) {
      const uint64_t few = near & FirstLanes(kFewCenters) << LowestBit(near);
      near ^= few;
      Test(few, scan_.CandidatesOf(few));
    }
  }

  // Adds the hits among the candidates to these rows.
  GEOMOPS_DEVICE void Test(uint64_t slots, const Candidates& candidates) {
    const LocalTensor<int32_t> hits = candidates.Deltas()[1].ReinterpretCast<int32_t>();
    while (slots != 0 && candidates.Count() > 0) {
      const uint32_t slot = TakeLowestBit(slots);
      const uint32_t count = FindHits(hits, candidates, scan_.Centers().At(slot));
      if (count == 0) continue;
      if (rows_.Add(slot, hits, count)) open_ ^= uint64_t{1} << slot;
      PipeBarrier<PIPE_V>();  // the hits are about to be overwritten
    }
  }

  // Lists the indices of the candidates that lie in a ball. Returns how many there are.
  GEOMOPS_DEVICE uint32_t FindHits(const LocalTensor<int32_t>& hits, const Candidates& candidates,
                                   const Point& center) const {
    const LocalTensor<float> distances = candidates.Deltas()[0];
    const uint32_t lanes = RoundUp(candidates.Count(), kRepeatFloats);
    candidates.Deltas().Subtract(0, candidates.List(), lanes, center);
    candidates.Deltas().SumSquares(lanes);
    CompareScalar(inside_, distances, tiling_.radiusSquared, CMPMODE::LT, lanes);
    if (tiling_.hollowSquared > 0) {
      CompareScalar(beyondHollow_, distances, tiling_.hollowSquared, CMPMODE::GE, lanes);
      CompareScalar(onCenter_, distances, 0.0F, CMPMODE::EQ, lanes);
      PipeBarrier<PIPE_V>();
      OrBits(beyondHollow_, onCenter_, lanes);
      PipeBarrier<PIPE_V>();
      AndBits(inside_, beyondHollow_, lanes);
    }
    PipeBarrier<PIPE_V>();
    const uint32_t count = Compact(hits, candidates.List().Indices(), inside_, candidates.Count());
    PipeBarrier<PIPE_V>();
    return count;
  }

  const BallSearchTiling& tiling_;
  Scan& scan_;
  LocalTensor<uint8_t> inside_;  // a bit for each candidate
  LocalTensor<uint8_t> beyondHollow_;
  LocalTensor<uint8_t> onCenter_;
  BallRows rows_;
  uint64_t open_ = 0;  // a bit for each centre of the group in hand
};

}  // namespace geomops::kernel
