// NMS: tests all pairs of a window's survivors, on all cores, for the lists that would keep one core busy long after
// the others. Every core picks the same lists.
//
// A list's tiles are stored row by row: group 0 against groups 0, 1, 2, ...; then group 1 against groups 1, 2, ...
#pragma once

#include "op_kernel/lib/suppress/group.h"

namespace geomops::kernel {

template <typename PairTest>
class NmsComparer {
  static_assert(kBytesBeforePairTest + PairTest::kBytes + NmsSurvivorGroups::kBytes + CountScanner::kBytes +
                    CountWriter::kBytes <=
                kUbBytes);

  struct Shared {
    uint32_t list;
    uint32_t groups;
    uint32_t firstTile;
  };

 public:
  GEOMOPS_DEVICE NmsComparer(TPipe& pipe, const NmsWindowTiling& window, const typename PairTest::Rule& rule)
      : window_(window),
        outbox_(pipe, kBytesBeforePairTest / 2, 2),
        pairs_(pipe, rule),
        groups_(pipe),
        table_(pipe),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Process(GM_ADDR workspace) {
    ChooseLists(workspace);
    // This core's stretch of all their tiles.
    const int64_t first = tileCount_ * GetBlockIdx() / GetBlockNum();
    const int64_t end = tileCount_ * (GetBlockIdx() + 1) / GetBlockNum();
    for (uint32_t row = 0; row < sharedCount_; ++row) {
      const Shared& shared = shared_[row];
      const int64_t from = Max<int64_t>(first - shared.firstTile, 0);
      const int64_t to = Min<int64_t>(end - shared.firstTile, NmsTilesOf(shared.groups));
      if (from >= to) continue;
      groups_.Open(NmsList(workspace, window_.lists, shared.list), window_);
      CompareTiles(TileAt(workspace, window_.sharing, shared.firstTile), shared.groups, static_cast<uint32_t>(from),
                   static_cast<uint32_t>(to));
    }
  }

 private:
  GEOMOPS_DEVICE void ChooseLists(GM_ADDR workspace) {
    const NmsSharing& sharing = window_.sharing;
    const bool reports = GetBlockIdx() == GetBlockNum() - 1;
    table_.Open(workspace + window_.lists.table, window_.lists.count, kListLength,
                window_.begin + sharing.fewestSurvivors - 1);
    uint64_t allWork = 0;
    while (table_.Next()) allWork += GuessWork();

    for (table_.Rewind(); allWork > 0 && table_.Next();) {
      if (GuessWork() * sharing.lists <= allWork) continue;  // so fewer lists than that pass
      groups_.Open(NmsList(workspace, window_.lists, table_), window_);
      const uint32_t survivors = groups_.Skip(sharing.survivors + 1);
      const uint32_t groups = CeilDiv(survivors, kNmsGroupBoxes);
      if (survivors < sharing.fewestSurvivors || survivors > sharing.survivors) continue;
      if (tileCount_ + NmsTilesOf(groups) > sharing.tileCount) continue;
      shared_[sharedCount_++] = {table_.Row(), groups, tileCount_};
      if (reports) counts_.Write(workspace + sharing.table, sharedCount_, table_.Row(), groups, tileCount_);
      tileCount_ += NmsTilesOf(groups);
    }
    if (reports) counts_.Write(workspace + sharing.table, 0, sharedCount_);
  }

  // From a list's candidates, as its survivors take longer to count.
  GEOMOPS_DEVICE uint64_t GuessWork() const {
    const uint64_t boxes = Min(CandidatesIn(window_, table_.Count(kListLength)), window_.sharing.survivors);
    return boxes * boxes;
  }

  // Counts the tiles column by column, so that the candidates seldom change.
  GEOMOPS_DEVICE void CompareTiles(const GlobalTensor<uint8_t>& tiles, uint32_t groups, uint32_t next, uint32_t end) {
    for (uint32_t column = 0; next < end; ++column) {
      if (next >= NmsTilesOf(column + 1)) continue;
      const uint32_t columnEnd = Min(end, NmsTilesOf(column + 1));
      FetchGroup(column);
      const NmsGroup candidates = groups_.Take();
      FetchGroup(next - NmsTilesOf(column));
      pairs_.SetCandidates(candidates);
      groups_.Release(candidates);
      for (; next < columnEnd; ++next) {
        const uint32_t row = next - NmsTilesOf(column);
        const NmsGroup boxes = groups_.Take();
        if (next + 1 < columnEnd) groups_.Fetch();
        const NmsTile tile = outbox_.Acquire<uint8_t>();
        pairs_.Test(tile, boxes);
        groups_.Release(boxes);
        const int64_t place = NmsTilesOf(groups) - NmsTilesOf(groups - row) + column - row;
        outbox_.Send(tile, tiles[place * kNmsTileBytes], kNmsTileBytes);
      }
    }
  }

  GEOMOPS_DEVICE void FetchGroup(uint32_t group) {
    groups_.Rewind();
    groups_.Skip(group * kNmsGroupBoxes);
    groups_.Fetch();
  }

  const NmsWindowTiling& window_;
  Outbox outbox_;  // far larger than its tiles, to fill the room before the pair test
  PairTest pairs_;
  NmsSurvivorGroups groups_;
  CountScanner table_;
  CountWriter counts_;
  Shared shared_[kNmsMostSharedLists] = {};
  uint32_t sharedCount_ = 0;
  uint32_t tileCount_ = 0;
};

}  // namespace geomops::kernel
