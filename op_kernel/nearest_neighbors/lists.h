// The nearest points so far of each centre of a group, and how candidates join them.
//
// A centre has a limit: no point at that squared distance or more can join its list any longer. Candidates come in the
// order of their indices and sorts are stable, so the lower index wins a tie.
//
// A step takes longer to start than to run, so several centres go through each step together, as rows.
#pragma once

#include "op_kernel/arch/sort.h"
#include "op_kernel/lib/clouds/candidates.h"
#include "op_kernel/lib/io/copy.h"
#include "op_kernel/nearest_neighbors/tiling.h"

namespace geomops::kernel {

class NeighborLists {
  static constexpr uint32_t kSorted = 2 * kMostNeighbors;  // entries of all rows
  static constexpr uint32_t kMostRows = kSorted / kSortStep;

  struct Row {
    uint32_t slot;   // in the group
    uint32_t first;  // where its distances and their indices lie
    uint32_t count;
    float limit;
  };

 public:
  static constexpr uint32_t kBytes = 2 * (kSorted * kEntryBytes + kGroupNeighbors * kFloatBytes) + kRepeatBytes;

  // Must start on a repeat.
  GEOMOPS_DEVICE NeighborLists(TPipe& pipe, const Candidates& candidates, const FoundNeighbors& found)
      : found_(found),
        candidates_(candidates),
        width_(found.k <= kBlockFloats ? kSortStep : Min(RoundUp(5 * found.pitch / 2, kRepeatFloats), kSorted)),
        sorted_(Allocate<float>(pipe, kSorted * kEntryWords)),
        scratch_(Allocate<float>(pipe, kSorted * kEntryWords)),
        keys_(Allocate<float>(pipe, kGroupNeighbors)),
        indices_(Allocate<int32_t>(pipe, kGroupNeighbors)),
        limits_(Allocate<float>(pipe, kMostGroupCenters)),
        distances_(candidates.Deltas()[0]),
        hits_(candidates.Deltas()[1].ReinterpretCast<int32_t>()),
        rowKeys_(candidates.Deltas()[2]),
        rowIndices_(rowKeys_[kSorted].ReinterpretCast<int32_t>()),
        bits_(rowKeys_[2 * kSorted].ReinterpretCast<uint8_t>()) {}

  GEOMOPS_DEVICE const LocalTensor<float>& Limits() const { return limits_; }

  GEOMOPS_DEVICE void Clear() {
    Duplicate(keys_, -kBeyondNeighbors, kGroupNeighbors);
    Duplicate(indices_, -1, kGroupNeighbors);
    Duplicate(limits_, kBeyondNeighbors, kMostGroupCenters);
  }

  // Lowers the limits of the centres in `slots`, which are finite. With `join`, also adds candidates to their lists.
  GEOMOPS_DEVICE void Test(const Points& centers, uint64_t slots, bool join) {
    const uint32_t count = candidates_.Count();
    lanes_ = RoundUp(count, kRepeatFloats);
    for (uint32_t axis = 0; axis < kAxes && count < lanes_; ++axis) {
      FillLanes(candidates_.List()[axis][lanes_ - kRepeatFloats], kLargest, ~FirstLanes(count % kRepeatFloats), 1);
    }
    const uint32_t mostRows = Min(Candidates::kCapacity / lanes_, kSorted / width_);
    while (slots != 0) {
      PipeBarrier<PIPE_V>();
      for (rowCount_ = 0; rowCount_ < mostRows && slots != 0; ++rowCount_) {
        const uint32_t slot = TakeLowestBit(slots);
        candidates_.Deltas().Subtract(rowCount_ * lanes_, candidates_.List(), lanes_, centers.At(slot));
        rows_[rowCount_] = {slot, rowCount_ * lanes_, count, limits_.GetValue(slot)};
      }
      candidates_.Deltas().SumSquares(rowCount_ * lanes_);
      if (count > Room()) Tighten();
      for (bool first = true; join && rowCount_ > 0; first = false) {
        Sift(first);
        if (rowCount_ > 0) Merge();
      }
    }
  }

  // The scalar pipe reads the centres' numbers, which are their rows. The caller has waited for the vector pipe since
  // the lists last changed, as GroupScan's Around and Meeting do. A centre in `copies` takes the list of the one
  // before.
  GEOMOPS_DEVICE void Store(GM_ADDR workspace, const LocalTensor<int32_t>& numbers, uint64_t slots,
                            uint64_t copies) const {
    for (uint32_t list = 0; slots != 0;) {
      const uint32_t slot = TakeLowestBit(slots);
      if ((copies >> slot & 1) == 0) list = slot * found_.pitch;
      const int64_t row = int64_t{numbers.GetValue(slot)} * found_.pitch;
      CopyOut(GlobalAt<float>(workspace + found_.keys)[row], keys_[list], found_.pitch);
      CopyOut(GlobalAt<int32_t>(workspace + found_.indices)[row], indices_[list], found_.pitch);
    }
    Sync<HardEvent::S_V>();
    Sync<HardEvent::MTE3_V>();
  }

 private:
  // For new points, beside a list in a row that is sorted.
  GEOMOPS_DEVICE uint32_t Room() const { return width_ - found_.pitch; }

  // Folds the distances of a row into as many minima as are sorted. Each is another point, so the k-th smallest bounds
  // the k-th nearest; and few more than k points are within it.
  GEOMOPS_DEVICE void Tighten() {
    Duplicate(rowKeys_, kBeyondNeighbors, static_cast<int32_t>(rowCount_ * width_));
    PipeBarrier<PIPE_V>();
    const BinaryRepeatParams folding = Strides(SameRow(), RowsApart(width_ * kFloatBytes), SameRow());
    for (uint32_t row = 0; row < rowCount_; ++row) {
      for (uint32_t column = 0; column < Min(width_, lanes_); column += kRepeatFloats) {
        const LocalTensor<float> minima = rowKeys_[row * width_ + column];
        AscendC::Min(minima, distances_[rows_[row].first + column], minima, Min(width_, kRepeatFloats),
                     CeilDiv(lanes_ - column, width_), folding);
      }
    }
    PipeBarrier<PIPE_V>();
    Muls(rowKeys_, rowKeys_, -1.0F, static_cast<int32_t>(rowCount_ * width_));
    SortRows();
    Sync<HardEvent::V_S>();
    for (uint32_t row = 0; row < rowCount_; ++row) Lower(rows_[row], KthOf(row) * (1 + 2 * FLT_EPSILON) + FLT_MIN);
    Sync<HardEvent::S_V>();
  }

  // Keeps those of a row's points that are below its limit, and the rows that have some.
  GEOMOPS_DEVICE void Sift(bool first) {
    const uint32_t bitPitch = RoundUp(lanes_ / 8, kBlockBytes);
    for (uint32_t row = 0; row < rowCount_; ++row) {
      CompareScalar(bits_[row * bitPitch], distances_[rows_[row].first], rows_[row].limit, CMPMODE::LT,
                    RoundUp(rows_[row].count, kRepeatFloats));
    }
    PipeBarrier<PIPE_V>();
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rowCount_; ++row) {
      Row& hit = rows_[kept] = rows_[row];
      const LocalTensor<uint8_t> bits = bits_[row * bitPitch];
      if (Compact(distances_[hit.first], distances_[hit.first], bits, hit.count) == 0) continue;
      hit.count = Compact(hits_[hit.first], first ? candidates_.List().Indices() : hits_[hit.first], bits, hit.count);
      ++kept;
    }
    rowCount_ = kept;
  }

  // Sorts each list together with as many of its row's points as there is room for. Keeps the rows that have more.
  GEOMOPS_DEVICE void Merge() {
    const uint32_t pitch = found_.pitch;
    Duplicate(rowKeys_, -kBeyondNeighbors, static_cast<int32_t>(rowCount_ * width_));
    PipeBarrier<PIPE_V>();
    for (uint32_t row = 0; row < rowCount_; ++row) {
      const Row& hit = rows_[row];
      const auto count = static_cast<int32_t>(Min(hit.count, Room()));
      CopyBlocks(rowKeys_[row * width_], keys_[hit.slot * pitch], pitch);
      CopyBlocks(rowIndices_[row * width_], indices_[hit.slot * pitch], pitch);
      Muls(rowKeys_[row * width_ + pitch], distances_[hit.first], -1.0F, count);
      Adds(rowIndices_[row * width_ + pitch], hits_[hit.first], 0, count);
    }
    SortRows();
    Sync<HardEvent::V_S>();
    SplitEntries(rowKeys_, rowIndices_, sorted_, rowCount_ * width_);
    PipeBarrier<PIPE_V>();
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rowCount_; ++row) {
      Row hit = rows_[row];
      CopyBlocks(keys_[hit.slot * pitch], rowKeys_[row * width_], pitch);
      CopyBlocks(indices_[hit.slot * pitch], rowIndices_[row * width_], pitch);
      Lower(hit, KthOf(row));
      if (hit.count > Room()) rows_[kept++] = {hit.slot, hit.first + Room(), hit.count - Room(), hit.limit};
    }
    rowCount_ = kept;
    Sync<HardEvent::S_V>();
  }

  // Up to 8 neighbours, a row is one step of a sort, and one call sorts them all.
  GEOMOPS_DEVICE void SortRows() const {
    if (width_ == kSortStep) return SortEntries<false>(sorted_, rowKeys_, rowIndices_, scratch_, rowCount_ * width_);
    for (uint32_t first = 0; first < rowCount_ * width_; first += width_) {
      SortEntries(sorted_[first * kEntryWords], rowKeys_[first], rowIndices_[first], scratch_, width_);
    }
  }

  GEOMOPS_DEVICE float KthOf(uint32_t row) const { return -KeyOf(sorted_, row * width_ + found_.k - 1); }

  GEOMOPS_DEVICE void Lower(Row& row, float limit) const {
    row.limit = Min(row.limit, limit);
    limits_.SetValue(row.slot, row.limit);
  }

  const FoundNeighbors& found_;
  const Candidates& candidates_;
  uint32_t width_;  // of a row that is sorted
  LocalTensor<float> sorted_;
  LocalTensor<float> scratch_;
  LocalTensor<float> keys_;  // the lists. Sorts put the largest key first, so these are squared distances, negated
  LocalTensor<int32_t> indices_;
  LocalTensor<float> limits_;

  // The rows in hand. Their tensors lie in the candidates' room for distances.
  LocalTensor<float> distances_;
  LocalTensor<int32_t> hits_;
  LocalTensor<float> rowKeys_;
  LocalTensor<int32_t> rowIndices_;
  LocalTensor<uint8_t> bits_;
  Row rows_[kMostRows];
  uint32_t rowCount_ = 0;
  uint32_t lanes_ = 0;  // of each
};

}  // namespace geomops::kernel
