// NMS: fetches the records of a window's candidates, and drops those that a box kept in an earlier window suppresses.
// No group depends on another, so the groups of all lists are dealt out to all cores.
#pragma once

#include "op_kernel/nms/sieve.h"

namespace geomops::kernel {

template <typename PairTest>
class NmsPruner {
  static_assert(NmsSieve<PairTest>::kBytes + NmsRankedGroups::kBytes + NmsGroupWriter::kBytes + CountScanner::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE NmsPruner(TPipe& pipe, const NmsWindowTiling& window)
      : window_(window), sieve_(pipe, window.rule), groups_(pipe), writer_(pipe), table_(pipe), counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    const NmsLists& lists = window_.lists;
    table_.Open(workspace + lists.table, lists.count, kListLength, window_.begin);
    auto turn = static_cast<uint32_t>(GetBlockIdx());  // this core's next group, counted from the start of the list
    while (table_.Next()) {
      const uint32_t candidates = CandidatesIn(window_, table_.Count(kListLength));
      const uint32_t groups = CeilDiv(candidates, kNmsGroupBoxes);
      for (; turn < groups; turn += static_cast<uint32_t>(GetBlockNum())) {
        Prune(NmsList(workspace, lists, table_), turn, Min(candidates - turn * kNmsGroupBoxes, kNmsGroupBoxes));
      }
      turn -= groups;
    }
  }

 private:
  GEOMOPS_DEVICE void Prune(const NmsList& list, uint32_t slot, uint32_t size) {
    const GlobalTensor<int32_t> ranked = list.Ranked(window_.begin + slot * kNmsGroupBoxes);
    const NmsGroup group = groups_.Take(list.Records(), ranked, window_.lists.ranking.words, size);
    const uint64_t survivors = sieve_.Survivors(group, list.Kept(0), list.keptCount);
    counts_.Write(list.SlotTable(), slot, writer_.Store(group, survivors, size, list.Slot(slot)));
    groups_.Release(group);
  }

  const NmsWindowTiling& window_;
  NmsSieve<PairTest> sieve_;
  NmsRankedGroups groups_;
  NmsGroupWriter writer_;
  CountScanner table_;
  CountWriter counts_;
};

}  // namespace geomops::kernel
