// NMS: the greedy step for the lists that have no tiles. One core takes a list's survivors in order, a group at a time,
// and tests them against what it has kept of this window and against each other.
#pragma once

#include "op_kernel/lib/suppress/sieve.h"
#include "op_kernel/lib/suppress/sweep.h"

namespace geomops::kernel {

template <typename PairTest>
class NmsSelector {
  static_assert(NmsSieve<PairTest>::kBytes + NmsChooser::kBytes + NmsSurvivorGroups::kBytes + NmsGroupWriter::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsSelector(TPipe& pipe, const NmsWindowTiling& window, const typename PairTest::Rule& rule)
      : window_(window), sieve_(pipe, rule), chooser_(pipe), groups_(pipe), writer_(pipe), counts_(pipe) {}

  // The first `shared` cores sweep the shared lists, and the others deal out the rest.
  GEOMOPS_DEVICE void Process(GM_ADDR workspace, uint32_t shared) {
    GM_ADDR table = workspace + window_.sharing.table;
    uint32_t row = 1;
    for (int64_t index = GetBlockIdx() - shared; index < window_.lists.count; index += GetBlockNum() - shared) {
      while (row <= shared && ReadCount(table, row, kSharedList) < index) ++row;
      if (row <= shared && ReadCount(table, row, kSharedList) == index) continue;
      NmsList list(workspace, window_.lists, static_cast<uint32_t>(index));
      if (CandidatesIn(window_, list.length) > 0) Select(list);
    }
  }

 private:
  GEOMOPS_DEVICE void Select(NmsList& list) {
    const uint32_t keptBefore = list.keptCount;  // pruning has dealt with those
    groups_.Open(list, window_);
    for (bool more = groups_.Fetch(); more;) {
      const NmsGroup group = groups_.Take();
      more = list.Room() > 0 && groups_.Fetch();
      if (list.Room() > 0) {
        Sync<HardEvent::MTE3_MTE2>();  // the last group's kept boxes are about to be read back
        uint64_t alive = sieve_.Survivors(group, list.Kept(keptBefore), list.keptCount - keptBefore);
        if (alive != 0) alive = chooser_.Choose(sieve_.AmongThemselves(group), alive);
        list.keptCount += writer_.Store(group, alive, list.Room(), list.Kept(list.keptCount));
      }
      groups_.Release(group);
    }
    list.Save(counts_);
  }

  const NmsWindowTiling& window_;
  NmsSieve<PairTest> sieve_;
  NmsChooser chooser_;
  NmsSurvivorGroups groups_;
  NmsGroupWriter writer_;
  CountWriter counts_;
};

// A core's part in a window's last launch.
template <typename PairTest>
GEOMOPS_DEVICE void SweepOrSelect(TPipe& pipe, GM_ADDR workspace, const NmsWindowTiling& window,
                                  const typename PairTest::Rule& rule) {
  const uint32_t shared = window.sharing.lists > 0 ? ReadCount(workspace + window.sharing.table, 0) : 0;
  if (GetBlockIdx() < shared) {
    NmsSweeper(pipe, window).Process(workspace, GetBlockIdx() + 1);
  } else {
    NmsSelector<PairTest>(pipe, window, rule).Process(workspace, shared);
  }
}

}  // namespace geomops::kernel
