// Prune: fetches the records of a window's candidates, and drops those that a box kept in an earlier window suppresses.
// No group depends on another, so the groups of all lists are dealt out to all cores.
#pragma once

#include "op_kernel/lib/suppress/group_tester.h"

namespace geomops::kernel {

template <typename PairTest>
class Pruner {
  static_assert(GroupTester<PairTest>::kBytes + RankedGroups::kBytes + GroupWriter::kBytes + DealtGroups::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE Pruner(TPipe& pipe, PairMemory& memory, const WindowTiling& window,
                        const typename PairTest::Rule& rule)
      : window_(window),
        fast_(!rule.greedy && window.ranked.words > 0),
        tester_(pipe, memory, rule),
        groups_(pipe),
        writer_(pipe),
        dealt_(pipe, window),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    const int64_t reaching = window_.lists.reaching;
    for (dealt_.Open(workspace); dealt_.Next();) {
      const BoxList list = dealt_.List();
      const uint32_t slot = dealt_.Slot();
      const BoxGroup group = TakeGroup(list);
      uint64_t survivors = tester_.Survivors(group, list.Item(fast_ ? window_.ranked : window_.lists.kept, 0),
                                             fast_ ? dealt_.FirstRank() : list.keptCount, /*alsoOwn=*/fast_);
      if (fast_ && survivors != 0) survivors &= ~AnyEarlierRow(tester_.OwnBitmap(), group.size);
      counts_.Write(list.SlotTable(), slot, writer_.Store(group, survivors, group.size, list.Slot(slot)));
      groups_.Release(group);
      if (reaching > 0 && slot == 0) counts_.Write(workspace + reaching, dealt_.ListsSoFar(), list.index);
    }
    if (reaching > 0 && GetBlockIdx() + 1 == GetBlockNum()) counts_.Write(workspace + reaching, 0, dealt_.ListsSoFar());
  }

 private:
  GEOMOPS_DEVICE BoxGroup TakeGroup(const BoxList& list) {
    const bool inSlots = window_.lists.records.offset < 0;
    if (inSlots || fast_) {
      return groups_.Take(fast_ ? list.Item(window_.ranked, dealt_.FirstRank()) : list.Slot(dealt_.Slot()),
                          dealt_.Size());
    }
    return groups_.Take(list.Records(), list.Ranked(dealt_.FirstRank()), window_.lists.ranking.words, dealt_.Size());
  }

  const WindowTiling& window_;
  bool fast_;
  GroupTester<PairTest> tester_;
  RankedGroups groups_;
  GroupWriter writer_;
  DealtGroups dealt_;
  CountWriter counts_;
};

template <typename PairTest>
GEOMOPS_DEVICE void PruneWindow(GM_ADDR workspace, const WindowTiling& window, const typename PairTest::Rule& rule) {
  TPipe pipe;
  PairMemory memory(pipe, PairTest::kPlaneFloats);
  Pruner<PairTest>(pipe, memory, window, rule).Process(workspace);
}

}  // namespace geomops::kernel
