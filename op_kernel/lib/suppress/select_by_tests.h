// Select, for the lists that were not compared. One core takes a list's survivors in order, a group at a time, and
// tests them against what it has kept of this window and against each other.
#pragma once

#include "op_kernel/lib/suppress/group_tester.h"
#include "op_kernel/lib/suppress/settle.h"

namespace geomops::kernel {

template <typename PairTest>
class TestingSelector {
  static_assert(GroupTester<PairTest>::kBytes + GroupSettler::kBytes + SurvivorGroups::kBytes + GroupWriter::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE TestingSelector(TPipe& pipe, PairMemory& memory, const WindowTiling& window,
                                 const typename PairTest::Rule& rule)
      : window_(window),
        greedy_(rule.greedy),
        tester_(pipe, memory, rule),
        settler_(pipe),
        groups_(pipe),
        writer_(pipe),
        counts_(pipe) {}

  // So many lists are left to as many first cores. Their table has them in rising order.
  GEOMOPS_DEVICE void Process(GM_ADDR workspace, uint32_t compared) {
    GM_ADDR table = workspace + window_.comparison.table;
    uint32_t row = 1;
    const int64_t reaching = window_.lists.reaching;
    const int64_t core = GetBlockIdx() - compared;
    const int64_t cores = GetBlockNum() - compared;
    const int64_t lists = reaching > 0 ? ReadCount(workspace + reaching, 0) : window_.lists.count;
    // The hash of parts spreads the usual labels evenly over stretches of neighbouring ones.
    const bool inTurn = reaching == 0 || lists <= GetBlockNum();
    const int64_t end = inTurn ? lists : lists * (core + 1) / cores;
    for (int64_t turn = inTurn ? core : lists * core / cores; turn < end; turn += inTurn ? cores : 1) {
      const uint32_t index = reaching > 0 ? ReadCount(workspace + reaching, turn + 1) : static_cast<uint32_t>(turn);
      while (row <= compared && ReadCount(table, row, kComparedList) < index) ++row;
      if (row <= compared && ReadCount(table, row, kComparedList) == index) continue;
      BoxList list(workspace, window_.lists, index);
      if (CandidatesIn(window_, list.length) > 0) Select(list);
    }
  }

 private:
  GEOMOPS_DEVICE void Select(BoxList& list) {
    const uint32_t keptBefore = list.keptCount;  // pruning has dealt with those
    groups_.Open(list, window_);
    for (bool more = groups_.Fetch(); more;) {
      const BoxGroup group = groups_.Take();
      more = list.Room() > 0 && groups_.Fetch();
      uint64_t alive = list.Room() > 0 ? group.All() : 0;
      if (alive != 0 && greedy_) {
        Sync<HardEvent::MTE3_MTE2>();  // the last group's kept boxes are about to be read back
        alive = tester_.Survivors(group, list.Kept(keptBefore), list.keptCount - keptBefore, /*alsoOwn=*/true);
        if (alive != 0) alive = settler_.Settle(tester_.OwnBitmap(), alive);
      }
      list.keptCount += writer_.Store(group, alive, list.Room(), list.Kept(list.keptCount));
      groups_.Release(group);
    }
    list.Save(counts_);
  }

  const WindowTiling& window_;
  bool greedy_;
  GroupTester<PairTest> tester_;
  GroupSettler settler_;
  SurvivorGroups groups_;
  GroupWriter writer_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
