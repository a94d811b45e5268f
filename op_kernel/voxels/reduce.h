// Reduces the rows of each run, one after another, a repeat of channels at a time.
#pragma once

#include "op_kernel/voxels/runs.h"

namespace geomops::kernel {

struct ReducedVoxels {
  GM_ADDR reduced;
  GM_ADDR cells;
  GM_ADDR inverse;
  GM_ADDR sizes;
  GM_ADDR sources;
  GM_ADDR count;
};

class RunReducer {
  using Floats = LocalTensor<float>;
  static constexpr uint32_t kRows = 128;  // and as many runs, at a time
  static constexpr uint32_t kTile = kRows * kRepeatFloats;

 public:
  GEOMOPS_DEVICE RunReducer(TPipe& pipe, GM_ADDR workspace, GM_ADDR features, const ReducedVoxels& results,
                            const VoxelReduceTiling& tiling)
      : tiling_(tiling),
        results_(results),
        workspace_(workspace),
        features_(features),
        values_(Allocate<float>(pipe, kTile + kBankSkewFloats)),
        totals_(Allocate<float>(pipe, kTile)),
        notes_(Allocate<float>(pipe, kTile)),
        halves_(Allocate<half>(pipe, kTile)),
        reader_(pipe),
        lists_(pipe),
        numbers_(Allocate<int32_t>(pipe, kRows * kBlockFloats)),
        stays_(Allocate<uint8_t>(pipe, kBlockBytes)) {
    FillRamp(lists_[kRamp], kRows);
  }

  // A core keeps the runs that it found, which have about as many rows as any other's.
  GEOMOPS_DEVICE void Run(const RunShares& shares) {
    const RunShare share = shares.Of(static_cast<uint32_t>(GetBlockIdx()));
    if (GetBlockIdx() == 0) StoreNumbers(results_.count, numbers_, 2, shares.Total());
    for (uint32_t done = 0; done < share.count; done += kRows) {
      const uint32_t runs = Min(share.count - done, kRows);
      Describe(share.place + done, share.first + done, runs);
      for (channel_ = 0; channel_ < Max(tiling_.channels, 1U); channel_ += kRepeatFloats) {
        width_ = Min(tiling_.channels - channel_, kRepeatFloats);
        Reduce(runs);
        if (width_ > 0) Store(share.first + done, runs);
      }
    }
  }

 private:
  enum List : uint8_t { kRamp, kStarts, kSizes, kMembers, kLists };

  // Stores the cells and sizes of some runs, and makes a block of each one's number.
  GEOMOPS_DEVICE void Describe(uint32_t place, uint32_t first, uint32_t runs) const {
    Drain();
    LoadWords(lists_[kStarts], workspace_ + tiling_.runs.starts, place, runs + 1);
    LoadWords(lists_[kSizes], workspace_ + tiling_.runs.starts, place + 1, runs);
    reader_.Fetch(workspace_ + tiling_.runs.sorted, lists_[kStarts], runs);
    Sub(lists_[kSizes], lists_[kSizes], lists_[kStarts], static_cast<int32_t>(runs));
    Adds(lists_[kMembers], lists_[kRamp], static_cast<int32_t>(first), kRows);
    SpreadOverBlocks(numbers_, lists_[kMembers], Chain(runs).Next());
    Drain();
    StoreWords(results_.sizes, first, lists_[kSizes], runs);
    StorePitched(results_.cells + int64_t{first} * kCellBytes, kCellBytes, reader_.Blocks(), kBlockBytes, runs,
                 kCellBytes);
  }

  GEOMOPS_DEVICE void Reduce(uint32_t runs) const {
    const int32_t end = lists_[kStarts].GetValue(runs);
    int32_t nextStart = lists_[kStarts].GetValue(0);
    uint32_t begun = 0;
    for (int32_t first = nextStart; first < end; first += kRows) {
      const uint32_t rows = NextPiece(end - first, kRows);
      LoadFeatures(first, rows);
      for (uint32_t i = 0; i < rows; ++i) {
        const int32_t at = first + static_cast<int32_t>(i);
        const int32_t row = lists_[kMembers].GetValue(i);
        const bool begins = at == nextStart;
        if (begins) nextStart = lists_[kStarts].GetValue(++begun);
        if (channel_ == 0) StoreWords(results_.inverse, row, numbers_[(begun - 1) * kBlockFloats], 1);
        if (width_ > 0) Take(values_[i * kRepeatFloats], row, begun - 1, begins ? nextStart - at : 0);
      }
    }
  }

  // Takes a row into a run. The size is 0 but for the run's first row.
  GEOMOPS_DEVICE void Take(const Floats& values, int32_t row, uint32_t run, int32_t size) const {
    const Floats totals = totals_[run * kRepeatFloats];
    const Floats notes = notes_[run * kRepeatFloats];
    const auto width = static_cast<int32_t>(width_);
    const Chain chain(width_);
    if (size > 0) {
      Muls(totals, values, 1.0F, width);
      Duplicate(notes, static_cast<float>(tiling_.traced ? row : size), width);
    } else if (tiling_.reduction != Reduction::kMax) {
      Add(totals, totals, values, chain.Next());
    } else {
      if (tiling_.traced) Compare(stays_, values, totals, CMPMODE::LE, Chain(kRepeatFloats).Next());
      AscendC::Max(totals, totals, values, chain.Next());
      if (tiling_.traced)
        Select(notes, stays_, notes, static_cast<float>(row), SELMODE::VSEL_TENSOR_SCALAR_MODE, width);
    }
  }

  GEOMOPS_DEVICE void LoadFeatures(int32_t first, uint32_t rows) const {
    const Layout& layout = tiling_.features;
    const uint32_t bytes = BytesOf(layout.type);
    const bool narrow = bytes != kFloatBytes;
    const LocalTensor<uint8_t> to = narrow ? halves_.ReinterpretCast<uint8_t>() : values_.ReinterpretCast<uint8_t>();
    Drain();
    LoadWords(lists_[kMembers], workspace_ + tiling_.runs.rows, first, rows);
    Drain();
    for (uint32_t i = 0; i < rows && width_ > 0; ++i) {
      GM_ADDR from = AddressOf(features_, layout, lists_[kMembers].GetValue(i), channel_);
      LoadRun(to[i * kRepeatFloats * bytes], from, width_ * bytes);
    }
    Drain();
    if (!narrow) return;
    WidenHalves(values_, halves_, layout.type, rows * kRepeatFloats);
    PipeBarrier<PIPE_V>();
  }

  GEOMOPS_DEVICE void Store(uint32_t first, uint32_t runs) const {
    const Chain chain(runs * kRepeatFloats);
    const int64_t corner = int64_t{first} * tiling_.channels + channel_;
    const uint32_t bytes = BytesOf(tiling_.resultType);
    const bool narrow = bytes != kFloatBytes;
    const Words sources = values_.ReinterpretCast<int32_t>();
    if (tiling_.reduction == Reduction::kMean) Divide(totals_, totals_, notes_, chain.Next());
    if (tiling_.traced) Cast(sources, notes_, RoundMode::CAST_RINT, chain.Next());
    if (narrow) NarrowToHalves(halves_, totals_, tiling_.resultType, chain.Next());
    Drain();
    StorePitched(results_.reduced + corner * bytes, tiling_.channels * bytes,
                 narrow ? halves_.ReinterpretCast<int32_t>() : totals_.ReinterpretCast<int32_t>(),
                 kRepeatFloats * bytes, runs, width_ * bytes);
    if (!tiling_.traced) return;
    StorePitched(results_.sources + corner * kFloatBytes, tiling_.channels * kFloatBytes, sources, kRepeatBytes, runs,
                 width_ * kFloatBytes);
  }

  const VoxelReduceTiling& tiling_;
  ReducedVoxels results_;
  GM_ADDR workspace_;
  GM_ADDR features_;
  Floats values_;
  Floats totals_;
  Floats notes_;  // beside each total, the row of its maximum if traced, and else its run's size
  LocalTensor<half> halves_;
  CellReader reader_;
  PlaneSet<int32_t, kLists, kRows + kBlockFloats> lists_;
  Words numbers_;
  LocalTensor<uint8_t> stays_;
  uint32_t channel_ = 0;
  uint32_t width_ = 0;
};

}  // namespace geomops::kernel
