// Compare: tests all pairs of a window's survivors, on all cores, for the lists that would keep one core busy long
// after the others. Every core picks the same lists.
//
// A list's bitmaps are stored row by row: group 0 against groups 0, 1, 2, ...; then group 1 against groups 1, 2, ...
#pragma once

#include "op_kernel/lib/suppress/bitmap.h"
#include "op_kernel/lib/suppress/group.h"
#include "op_kernel/lib/suppress/memory.h"

namespace geomops::kernel {

template <typename PairTest>
class Comparer {
  static_assert(PairMemory::Bytes(PairTest::kPlaneFloats) + PairTest::kBytes + 2 * kBitmapBytes +
                    SurvivorGroups::kBytes + CountScanner::kBytes + CountWriter::kBytes <=
                kUbBytes);

  struct ChosenList {
    uint32_t list;
    uint32_t groups;
    uint32_t firstBitmap;
  };

 public:
  GEOMOPS_DEVICE Comparer(TPipe& pipe, const PairMemory& memory, const WindowTiling& window,
                          const typename PairTest::Rule& rule)
      : window_(window),
        pairs_(pipe, memory.planes, rule),
        outbox_(pipe, kBitmapBytes, 2),
        groups_(pipe),
        table_(pipe),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    ChooseLists(workspace);
    // This core's stretch of all their bitmaps.
    const int64_t first = bitmapCount_ * GetBlockIdx() / GetBlockNum();
    const int64_t end = bitmapCount_ * (GetBlockIdx() + 1) / GetBlockNum();
    for (uint32_t row = 0; row < chosenCount_; ++row) {
      const ChosenList& chosen = chosen_[row];
      const int64_t from = Max<int64_t>(first - chosen.firstBitmap, 0);
      const int64_t to = Min<int64_t>(end - chosen.firstBitmap, BitmapsOf(chosen.groups));
      if (from >= to) continue;
      groups_.Open(BoxList(workspace, window_.lists, chosen.list), window_);
      CompareBitmaps(BitmapAt(workspace, window_.comparison, chosen.firstBitmap), chosen.groups,
                     static_cast<uint32_t>(from), static_cast<uint32_t>(to));
    }
  }

 private:
  GEOMOPS_DEVICE void ChooseLists(GM_ADDR workspace) {
    const Comparison& comparison = window_.comparison;
    const bool reports = GetBlockIdx() == GetBlockNum() - 1;
    table_.Open(workspace + window_.lists.table, window_.lists.count, kListLength,
                window_.begin + comparison.fewestSurvivors - 1);
    uint64_t allWork = 0;
    while (table_.Next()) allWork += GuessWork();

    for (table_.Rewind(); allWork > 0 && table_.Next();) {
      if (GuessWork() * comparison.share <= allWork) continue;  // so fewer than `share` lists pass
      groups_.Open(BoxList(workspace, window_.lists, table_), window_);
      const uint32_t survivors = groups_.Skip(comparison.mostSurvivors + 1);
      const uint32_t groups = CeilDiv(survivors, kGroupBoxes);
      if (survivors < comparison.fewestSurvivors || survivors > comparison.mostSurvivors) continue;
      if (bitmapCount_ + BitmapsOf(groups) > comparison.mostBitmaps) continue;
      chosen_[chosenCount_++] = {table_.Row(), groups, bitmapCount_};
      if (reports) counts_.Write(workspace + comparison.table, chosenCount_, table_.Row(), groups, bitmapCount_);
      bitmapCount_ += BitmapsOf(groups);
    }
    if (reports) counts_.Write(workspace + comparison.table, 0, chosenCount_);
  }

  // From a list's candidates, as its survivors take longer to count.
  GEOMOPS_DEVICE uint64_t GuessWork() const {
    const uint64_t boxes = Min(CandidatesIn(window_, table_.Count(kListLength)), window_.comparison.mostSurvivors);
    return boxes * boxes;
  }

  // Counts the bitmaps column by column, so that the candidates seldom change.
  GEOMOPS_DEVICE void CompareBitmaps(const GlobalTensor<uint8_t>& bitmaps, uint32_t groups, uint32_t next,
                                     uint32_t end) {
    for (uint32_t column = 0; next < end; ++column) {
      if (next >= BitmapsOf(column + 1)) continue;
      const uint32_t columnEnd = Min(end, BitmapsOf(column + 1));
      FetchGroup(column);
      const BoxGroup candidates = groups_.Take();
      FetchGroup(next - BitmapsOf(column));
      pairs_.SetCandidates(candidates);
      groups_.Release(candidates);
      for (; next < columnEnd; ++next) {
        const uint32_t row = next - BitmapsOf(column);
        const BoxGroup boxes = groups_.Take();
        if (next + 1 < columnEnd) groups_.Fetch();
        const Bitmap bitmap = outbox_.Acquire<uint8_t>();
        pairs_.Test(bitmap, boxes);
        groups_.Release(boxes);
        const int64_t place = BitmapsOf(groups) - BitmapsOf(groups - row) + column - row;
        outbox_.Send(bitmap, bitmaps[place * kBitmapBytes], kBitmapBytes);
      }
    }
  }

  GEOMOPS_DEVICE void FetchGroup(uint32_t group) {
    groups_.Rewind();
    groups_.Skip(group * kGroupBoxes);
    groups_.Fetch();
  }

  const WindowTiling& window_;
  PairTest pairs_;
  Outbox outbox_;
  SurvivorGroups groups_;
  CountScanner table_;
  CountWriter counts_;
  ChosenList chosen_[kMostComparedLists] = {};
  uint32_t chosenCount_ = 0;
  uint32_t bitmapCount_ = 0;
};

template <typename PairTest>
GEOMOPS_DEVICE void CompareWindow(GM_ADDR workspace, const WindowTiling& window, const typename PairTest::Rule& rule) {
  TPipe pipe;
  PairMemory memory(pipe, PairTest::kPlaneFloats);
  Comparer<PairTest>(pipe, memory, window, rule).Process(workspace);
}

}  // namespace geomops::kernel
