// NMS: fetches the records of a window's candidates, and drops those that a box kept in an earlier window suppresses.
// No group depends on another, so the groups of all lists are dealt out to all cores.
#pragma once

#include "op_kernel/lib/suppress/sieve.h"

namespace geomops::kernel {

template <typename PairTest>
class NmsPruner {
  static_assert(NmsSieve<PairTest>::kBytes + NmsRankedGroups::kBytes + NmsGroupWriter::kBytes + NmsDealtGroups::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsPruner(TPipe& pipe, const NmsWindowTiling& window, const typename PairTest::Rule& rule)
      : window_(window), sieve_(pipe, rule), groups_(pipe), writer_(pipe), dealt_(pipe, window), counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    for (dealt_.Open(workspace); dealt_.Next();) {
      const NmsList list = dealt_.List();
      const uint32_t slot = dealt_.Slot();
      const NmsGroup group = window_.lists.records < 0 ? groups_.Take(list.Slot(slot), dealt_.Size())
                                                       : groups_.Take(list.Records(), list.Ranked(dealt_.FirstRank()),
                                                                      window_.lists.ranking.words, dealt_.Size());
      const uint64_t survivors = sieve_.Survivors(group, list.Kept(0), list.keptCount);
      counts_.Write(list.SlotTable(), slot, writer_.Store(group, survivors, group.size, list.Slot(slot)));
      groups_.Release(group);
    }
  }

 private:
  const NmsWindowTiling& window_;
  NmsSieve<PairTest> sieve_;
  NmsRankedGroups groups_;
  NmsGroupWriter writer_;
  NmsDealtGroups dealt_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
