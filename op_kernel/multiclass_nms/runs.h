// Multiclass NMS: gathers the candidates that pass a bound, and sorts them into runs in the workspace. Sorting is
// stable, so ties stay in the order in which they were added.
#pragma once

#include "op_kernel/arch/floats.h"
#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/multiclass_nms/tiling.h"

namespace geomops::kernel {

struct ScoreBound {
  // Of whole repeats.
  GEOMOPS_DEVICE void Test(const LocalTensor<uint8_t>& passed, const LocalTensor<float>& scores, uint32_t count) const {
    CompareScalar(passed, scores, score, inclusive ? CMPMODE::GE : CMPMODE::GT, RoundUp(count, kRepeatFloats));
  }

  float score;
  bool inclusive;
};

class CandidateRuns {
 public:
  static constexpr uint32_t kLength = SortCapacity(kFamily, kRunCandidates);  // of every run but the last
  static constexpr uint32_t kBytes = 4 * kLength * kFloatBytes + 2 * kLength * kEntryBytes + 2 * kLength / 8;

  // Only the best `most` are wanted. Sort's operands come first, which aligns them to 256 bytes.
  GEOMOPS_DEVICE CandidateRuns(TPipe& pipe, const GlobalTensor<float>& runs, ScoreBound bound, uint32_t most)
      : runs_(runs),
        bound_(bound),
        most_(most),
        scores_(Allocate<float>(pipe, 2 * kLength)),
        ids_(Allocate<int32_t>(pipe, 2 * kLength)),
        scratch_(Allocate<float>(pipe, kLength * kEntryWords)),
        outbox_(pipe, kLength * kEntryBytes),
        passed_(Allocate<uint8_t>(pipe, kLength / 8)),
        named_(Allocate<uint8_t>(pipe, kLength / 8)) {}

  // At most kLength. A negative id is no candidate's.
  GEOMOPS_DEVICE void Add(const LocalTensor<float>& scores, const LocalTensor<int32_t>& ids, uint32_t count) {
    PipeBarrier<PIPE_V>();
    Adds(scores, scores, 0.0F, static_cast<int32_t>(count));  // -0 ties with +0, which Sort does not promise
    IntegersToFloats(scratch_, ids, count);
    PipeBarrier<PIPE_V>();
    bound_.Test(passed_, scores, count);
    ScoreBound{0, /*inclusive=*/true}.Test(named_, scratch_, count);
    PipeBarrier<PIPE_V>();
    AndBits(passed_, named_, count);
    PipeBarrier<PIPE_V>();
    Compact(scores_[held_], scores, passed_, count);
    const uint32_t passed = Compact(ids_[held_], ids, passed_, count);
    PipeBarrier<PIPE_V>();

    // The next ones must start on a block. The fillers before it sort last, as no candidate's score is that low.
    if (const uint32_t ragged = passed % kBlockFloats; ragged > 0) {
      FillLanes(scores_[held_ + passed - ragged], -kLargest, FirstLanes(kBlockFloats) & ~FirstLanes(ragged), 1);
    }
    held_ += RoundUp(passed, kBlockFloats);
    found_ += passed;
    if (found_ >= most_) bound_.inclusive = false;  // a later tie would lose to all of these
    if (held_ > kLength) StoreFullRun();
  }

  // If all make one run, the best of it go to `only`, and no runs are left to merge.
  GEOMOPS_DEVICE void Finish(const GlobalTensor<float>& only) {
    if (stored_ > 0) {
      Store(runs_[stored_ * kEntryWords], held_, held_);
      stored_ += held_;
    } else if (held_ > 0) {
      Store(only, held_, Wanted());
    }
  }

  GEOMOPS_DEVICE uint32_t Wanted() const { return Min(found_, most_); }
  GEOMOPS_DEVICE int64_t Stored() const { return stored_; }  // entries, fillers included

 private:
  GEOMOPS_DEVICE void StoreFullRun() {
    Store(runs_[stored_ * kEntryWords], kLength, kLength);
    stored_ += kLength;
    held_ -= kLength;
    CopyBlocks(scores_, scores_[kLength], held_);
    CopyBlocks(ids_, ids_[kLength], held_);
  }

  GEOMOPS_DEVICE void Store(const GlobalTensor<float>& to, uint32_t count, uint32_t best) {
    const LocalTensor<float> sorted = outbox_.Acquire<float>();
    SortEntries(sorted, scores_, ids_, scratch_, count);
    outbox_.Send(sorted, to, best * kEntryWords);
  }

  GlobalTensor<float> runs_;
  ScoreBound bound_;
  uint32_t most_;
  LocalTensor<float> scores_;
  LocalTensor<int32_t> ids_;
  LocalTensor<float> scratch_;
  Outbox outbox_;
  LocalTensor<uint8_t> passed_;
  LocalTensor<uint8_t> named_;
  uint32_t held_ = 0;
  uint32_t found_ = 0;
  int64_t stored_ = 0;
};

}  // namespace geomops::kernel
