// Plans the launches and the workspace of op_kernel/lib/rank.
#pragma once

#include <cstdint>
#include <vector>

#include "op_host/lib/workspace.h"
#include "op_kernel/lib/rank/tiling.h"

namespace geomops {

// Lists that an operator's kernel sorts into runs. Run r of a list starts at its entry r * runPitch.
struct RankSpec {
  int64_t lists;
  int64_t length;    // entries over which a list's runs are spread
  int64_t runPitch;  // whole blocks
  int64_t most;      // entries of a ranking; later ones may be dropped
};

struct Ranking {
  Runs runs;  // where that kernel leaves them
  std::vector<MergeTiling> merges;
  int64_t table;  // after the merges, a row for each list
  ListArray entries;
  int64_t end;  // the workspace that it took from here on is free after the merges
};

inline int64_t EntryBytes(const Chip& chip) { return TraitsOf(chip.family).entryWords * kWordBytes; }

Ranking PlanRanking(Workspace& workspace, const RankSpec& spec, const Chip& chip);

// These two are for KeySorter, and keys of shape (batches, lists, length).
RankSpec SpecToSort(const View<3>& keys, const Chip& chip);
SortTiling TileSort(const View<3>& keys, KeyBound bound, const Ranking& ranking, const Chip& chip);

}  // namespace geomops
