// NMS: up to 64 consecutive candidates of a list on chip, with a bit for each that is still alive.
#pragma once

#include "op_kernel/common/copy.h"
#include "op_kernel/nms/overlap.h"

namespace geomops::kernel {

class NmsGroup {
  static constexpr uint32_t kGroupBytes = kNmsGroupBoxes * kNmsRecordBytes;
  static constexpr uint32_t kKeptBytes = NmsOverlap::kMaxRows * kNmsRecordBytes;

 public:
  static constexpr uint32_t kBytes = NmsOverlap::kBytes + 2 * kGroupBytes + kKeptBytes;

  GEOMOPS_DEVICE NmsGroup(TPipe& pipe, const NmsRule& rule) : overlap_(pipe, rule), outbox_(pipe, kGroupBytes) {
    pipe.InitBuffer(candidates_, 1, kGroupBytes);
    pipe.InitBuffer(kept_, 1, kKeptBytes);
    // The idle lanes of a short group are computed too, and land in the words that the scalar pipe reads.
    records_ = candidates_.AllocTensor<int32_t>();
    Duplicate(records_, 0, kNmsGroupBoxes * kNmsFields);
    candidates_.FreeTensor(records_);
  }

  GEOMOPS_DEVICE uint32_t Room() const { return kNmsGroupBoxes - size_; }

  GEOMOPS_DEVICE void Append(const GlobalTensor<int32_t>& records, uint32_t count) {
    if (size_ == 0) records_ = candidates_.AllocTensor<int32_t>();
    DataCopy(records_[size_ * kNmsFields], records, count * kNmsFields);
    size_ += count;
  }

  // Ends the appending, and drops the candidates that any of `count` kept boxes suppresses.
  GEOMOPS_DEVICE void DropSuppressedBy(const GlobalTensor<int32_t>& kept, uint32_t count) {
    candidates_.EnQue(records_);
    records_ = candidates_.DeQue<int32_t>();
    overlap_.SetCandidates(records_);
    alive_ = ~uint64_t{0} >> Room();

    uint32_t done = 0;
    for (uint32_t rows = FetchKept(kept, count); rows > 0;) {
      LocalTensor<int32_t> fetched = kept_.DeQue<int32_t>();
      overlap_.SetRows(fetched, rows);
      kept_.FreeTensor(fetched);
      done += rows;
      if (alive_ == 0) break;
      rows = FetchKept(kept[done * int64_t{kNmsFields}], count - done);
      overlap_.Evaluate();
      alive_ &= ~overlap_.SuppressedByAny(alive_);
    }
  }

  // Greedy NMS within the group, which leaves at most `most` alive.
  GEOMOPS_DEVICE void DropSuppressedByEachOther(uint32_t most) {
    if (alive_ == 0) return;
    overlap_.SetRows(records_, size_);
    overlap_.Evaluate();
    Sync<HardEvent::V_S>();
    uint64_t undecided = alive_;
    for (alive_ = 0; undecided != 0 && most > 0; --most) {
      const uint32_t best = LowestLane(undecided);
      alive_ |= uint64_t{1} << best;
      undecided &= undecided - 1;
      undecided &= ~overlap_.SuppressedBy(best, undecided);
    }
  }

  // Stores the records that are alive, returns their number, and empties the group.
  GEOMOPS_DEVICE uint32_t Flush(const GlobalTensor<int32_t>& to) {
    uint32_t count = 0;
    if (alive_ != 0) {
      const LocalTensor<int32_t> packed = outbox_.Acquire<int32_t>();
      for (; alive_ != 0; alive_ &= alive_ - 1) {
        DataCopy(packed[count++ * kNmsFields], records_[LowestLane(alive_) * kNmsFields], kNmsFields);
      }
      outbox_.Send(packed, to, count * kNmsFields);
    }
    candidates_.FreeTensor(records_);
    size_ = 0;
    return count;
  }

 private:
  GEOMOPS_DEVICE uint32_t FetchKept(const GlobalTensor<int32_t>& kept, uint32_t left) {
    const uint32_t rows = Min(left, NmsOverlap::kMaxRows);
    if (rows > 0) {
      const LocalTensor<int32_t> fetched = kept_.AllocTensor<int32_t>();
      DataCopy(fetched, kept, rows * kNmsFields);
      kept_.EnQue(fetched);
    }
    return rows;
  }

  NmsOverlap overlap_;
  Outbox outbox_;
  TQue<TPosition::VECIN, 1> candidates_;
  TQue<TPosition::VECIN, 1> kept_;
  LocalTensor<int32_t> records_;
  uint32_t size_ = 0;
  uint64_t alive_ = 0;
};

// How many of a list's ranked candidates the window holds. A list that has reached its limit needs none.
GEOMOPS_DEVICE uint32_t CandidatesInWindow(const NmsWindowTiling& tiling, uint32_t ranked, uint32_t kept) {
  if (kept == tiling.limit || ranked <= tiling.begin) return 0;
  return Min(ranked - tiling.begin, tiling.length);
}

GEOMOPS_DEVICE GlobalTensor<int32_t> RecordAt(GM_ADDR records, int64_t index) {
  return GlobalAt<int32_t>(records + index * kNmsRecordBytes);
}

}  // namespace geomops::kernel
