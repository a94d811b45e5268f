// Sorts a list of cells, and finds the runs of equal ones.
#pragma once

#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/rank/run_maker.h"
#include "op_kernel/voxels/cells.h"

namespace geomops::kernel {

// One pass, up to the merges. A key is the float whose bits are the largest float's less the digit.
class CellSorter {
  static constexpr uint32_t kPiece = CellReader::kFetched;
  static constexpr int32_t kLargestBits = 0x7F7FFFFF;

 public:
  GEOMOPS_DEVICE CellSorter(TPipe& pipe, GM_ADDR workspace, const CellSortTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        maker_(pipe),
        keys_(Allocate<int32_t>(pipe, kSortedKeys)),
        rows_(Allocate<int32_t>(pipe, kSortedKeys)),
        planes_(pipe),
        signs_(Allocate<int32_t>(pipe, kPiece)),
        reader_(pipe),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Run() {
    const Digits digits = ReadDigits(workspace_, tiling_.list, planes_.All());
    uint32_t length = tiling_.list.rows;
    if (tiling_.pass > 0) length = tiling_.pass < digits.Count() ? ReadCount(workspace_ + tiling_.length, 0) : 0;

    for (int64_t run = GetBlockIdx(); run * kSortedKeys < tiling_.list.rows; run += GetBlockNum()) {
      const auto first = static_cast<uint32_t>(run * kSortedKeys);
      uint32_t passed = 0;
      if (first < length) {
        const uint32_t count = Min(length - first, kSortedKeys);
        MakeKeys(digits, first, count);
        maker_.Test(keys_.ReinterpretCast<float>(), count, {0, /*inclusive=*/false});
        passed = maker_.Hold(0, rows_, count);
      }
      if (passed > 0)
        maker_.Store(GlobalAt<float>(workspace_ + tiling_.to.entries)[first * kEntryWords], passed, passed);
      counts_.Write(workspace_ + tiling_.to.table, run, passed);
    }
  }

 private:
  GEOMOPS_DEVICE void MakeKeys(const Digits& digits, uint32_t first, uint32_t count) const {
    GM_ADDR cells = workspace_ + tiling_.list.cells;
    uint32_t column = kCellColumns - 1;
    for (uint32_t passes = 0; passes < tiling_.pass;) passes += digits.Ends() >> --column & 1U;
    if (tiling_.pass == 0) {
      Drain();
      FillRamp(rows_, count);
      Adds(rows_, rows_, static_cast<int32_t>(first), Chain(count).Next());
    }
    for (uint32_t done = 0; done < count; done += kPiece) {
      const uint32_t piece = Min(count - done, kPiece);
      if (tiling_.pass == 0) {
        reader_.Read(planes_.All(), kPiece, cells, first + done, piece);
      } else {
        reader_.FetchRanked(rows_[done], cells, workspace_ + tiling_.previous, first + done, piece);
        reader_.SplitBlocks(planes_.All(), kPiece, reader_.Blocks(), piece);
      }
      const Chain chain(piece);
      Adds(signs_, planes_[0], 0, chain.Next());
      PackDigits(chain, planes_.All(), kPiece, digits);
      chain.Affine(keys_[done], planes_[column], -1, kLargestBits);
      chain.VoidWhereNegative(keys_[done], signs_);  // a NaN, which does not pass
    }
  }

  const CellSortTiling& tiling_;
  GM_ADDR workspace_;
  RunMaker<kSortedKeys> maker_;
  Words keys_;
  Words rows_;
  PlaneSet<int32_t, kCellColumns, kPiece> planes_;
  Words signs_;
  CellReader reader_;
  CountWriter counts_;
};

class RunFinder {
  static constexpr uint32_t kPiece = CellReader::kFetched;

 public:
  GEOMOPS_DEVICE RunFinder(TPipe& pipe, GM_ADDR workspace, const CellRunTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        reader_(pipe),
        planes_(pipe),
        blocks_(Allocate<int32_t>(pipe, kPiece * kBlockFloats)),
        offsets_(Allocate<int32_t>(pipe, kPiece * kCellColumns)),
        ramp_(FillRamp(Allocate<int32_t>(pipe, kPiece), kPiece)),
        rows_(Allocate<int32_t>(pipe, kPiece)),
        starts_(Allocate<int32_t>(pipe, kPiece)),
        firstRows_(Allocate<int32_t>(pipe, kPiece)),
        isFirst_(Allocate<uint8_t>(pipe, kPiece / 8)) {
    FillRowOffsets(offsets_, kPiece * kCellColumns, kCellColumnBits, kBlockBytes, kFloatBytes, blocks_);
  }

  // Reads the cell before its share too.
  GEOMOPS_DEVICE void Run() const {
    const CellRuns& runs = tiling_.runs;
    GM_ADDR ranking = workspace_ + tiling_.rankings[ReadDigits(workspace_, runs.list, blocks_).Count() - 1];
    const uint32_t length = ReadCount(workspace_ + runs.length, 0);
    const Part part(length);
    const uint32_t place = part.begin + static_cast<uint32_t>(GetBlockIdx());
    uint32_t found = 0;
    Duplicate(reader_.BlocksFromOneBefore(), -1, kBlockFloats);
    for (uint32_t at = Max(part.begin, 1U) - 1, count = 0; at < part.end; at += count) {
      count = at < part.begin ? 1 : Min(part.end - at, kPiece);
      reader_.FetchRanked(rows_, workspace_ + runs.list.cells, ranking, at, count);
      const uint32_t starts = FindStarts(at, count);
      if (at < part.begin) continue;
      Store(at, count, place + found, starts);
      found += starts;
    }
    const uint32_t end = found > 0 ? EndOfRun(ranking, part.end - 1, length) : 0;
    StoreNumbers(workspace_ + runs.starts + (place + found) * sizeof(int32_t), starts_, 1, end);
    StoreNumbers(workspace_ + runs.shares + GetBlockIdx() * kBlockBytes, starts_, 2, found, place);
  }

 private:
  GEOMOPS_DEVICE Cell Ranked(GM_ADDR ranking, uint32_t at) const {
    const uint32_t row = GlobalAt<uint32_t>(ranking).GetValue(at * kEntryWords + kEntryValueWord);
    return CellAt(workspace_ + tiling_.runs.list.cells, row);
  }

  // Most runs are short, but padding may make one of half the list. So steps double, and then halve.
  GEOMOPS_DEVICE uint32_t EndOfRun(GM_ADDR ranking, uint32_t member, uint32_t end) const {
    const Cell cell = Ranked(ranking, member);
    for (uint32_t last = member; last + 1 < end;) {
      const uint32_t probe = Min(2 * last - member + 1, (last + end) / 2);
      (IsBefore(cell, Ranked(ranking, probe)) ? end : last) = probe;
    }
    return end;
  }

  GEOMOPS_DEVICE uint32_t FindStarts(uint32_t at, uint32_t count) const {
    const Chain chain(count);
    const Words cells = reader_.Blocks();
    const Words before = reader_.BlocksFromOneBefore();
    const LocalTensor<float> changes = planes_[0].ReinterpretCast<float>();
    Sub(blocks_, cells, before, static_cast<int32_t>(count * kBlockFloats));
    Adds(before, cells[(count - 1) * kBlockFloats], 0, Chain(kBlockFloats).Next());
    reader_.SplitBlocks(planes_.All(), kPiece, blocks_, count);
    Chain(2 * kPiece).OrWords(planes_[0], planes_[0], planes_[2]);
    chain.OrWords(planes_[1], planes_[0], planes_[1]);
    IntegersToFloats(changes, planes_[1], chain.Next());
    CompareScalar(isFirst_, changes, 0.0F, CMPMODE::NE, Chain(kPiece).Next());
    Adds(planes_[2], ramp_, static_cast<int32_t>(at), chain.Next());
    const uint32_t starts = Compact(starts_, planes_[2], isFirst_, chain.Next());
    Drain();
    return starts;
  }

  GEOMOPS_DEVICE void Store(uint32_t at, uint32_t count, uint32_t place, uint32_t starts) const {
    const CellRuns& runs = tiling_.runs;
    const bool marking = tiling_.marks != kNoMarks && starts > 0;
    if (marking) {
      Compact(firstRows_, rows_, isFirst_, count);
      Adds(planes_[0], ramp_, static_cast<int32_t>(place), kPiece);
      SpreadOverBlocks(blocks_, planes_[0], Chain(starts).Next());
    }
    Chain(count * kCellColumns).Pick(planes_.All(), reader_.Blocks(), offsets_);
    Drain();
    StoreWords(workspace_ + runs.rows, at, rows_, count);
    StoreWords(workspace_ + runs.sorted, int64_t{at} * kCellColumns, planes_.All(), count * kCellColumns);
    StoreWords(workspace_ + runs.starts, place, starts_, starts);
    for (uint32_t run = 0; marking && run < starts; ++run) {
      StoreWords(workspace_ + tiling_.marks, firstRows_.GetValue(run), blocks_[run * kBlockFloats], 1);
    }
  }

  const CellRunTiling& tiling_;
  GM_ADDR workspace_;
  CellReader reader_;
  PlaneSet<int32_t, kCellColumns, kPiece> planes_;
  Words blocks_;
  Words offsets_;
  Words ramp_;
  Words rows_;
  Words starts_;
  Words firstRows_;
  LocalTensor<uint8_t> isFirst_;
};

// Consecutive runs that one core found.
struct RunShare {
  uint32_t first;  // among the runs of all cores
  uint32_t count;
  uint32_t place;  // in the starts
};

class RunShares {
 public:
  GEOMOPS_DEVICE RunShares(TPipe& pipe, GM_ADDR workspace, const CellRuns& runs)
      : table_(Allocate<int32_t>(pipe, kMostVoxelCores * kBlockFloats)) {
    LoadWords(table_, workspace + runs.shares, 0, runs.cores * kBlockFloats);
    Sync<HardEvent::MTE2_S>();
    for (uint32_t core = 0; core < runs.cores; ++core) {
      table_.SetValue(core * kBlockFloats + kFirst, static_cast<int32_t>(total_));
      total_ += At(core, kCount);
    }
  }

  GEOMOPS_DEVICE uint32_t Total() const { return total_; }
  GEOMOPS_DEVICE RunShare Of(uint32_t core) const { return {At(core, kFirst), At(core, kCount), At(core, kPlace)}; }

 private:
  enum Column : uint8_t { kCount, kPlace, kFirst };

  GEOMOPS_DEVICE uint32_t At(uint32_t core, Column column) const {
    return static_cast<uint32_t>(table_.GetValue(core * kBlockFloats + column));
  }

  Words table_;
  uint32_t total_ = 0;
};

}  // namespace geomops::kernel
