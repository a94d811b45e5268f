#include "op_host/lib/rank/ranking.h"

#include <algorithm>
#include <utility>

namespace geomops {
namespace {

constexpr int64_t kFewestPartEntries = 8192;  // finding a part's ends takes as long as merging twice so many

// Where there are few merges, and long ones, cores share each.
int64_t PartsOf(int64_t merges, int64_t entries, const Chip& chip) {
  const int64_t parts = std::min(chip.vectorCores / merges, entries / kFewestPartEntries);
  return parts >= 4 ? parts : 1;
}

}  // namespace

// Merging goes back and forth between two regions. The runs start in the one that makes it end in the first.
Ranking PlanRanking(Workspace& workspace, const RankSpec& spec, const Chip& chip) {
  const int64_t entryBytes = EntryBytes(chip);
  const auto takeRuns = [&] {
    Runs runs{};
    runs.pitch = RoundUp(spec.length, kBlockBytes / entryBytes);
    runs.table = workspace.Take(spec.lists * CeilDiv(spec.length, spec.runPitch) * kBlockBytes);
    runs.entries = workspace.Take(spec.lists * runs.pitch * entryBytes);
    return runs;
  };

  Ranking ranking{};
  Runs from = takeRuns();
  ranking.table = from.table;
  ranking.entries = {from.entries, from.pitch, Narrow(entryBytes / kWordBytes)};
  ranking.end = workspace.Next();
  Runs to = spec.runPitch < spec.length ? takeRuns() : Runs{};
  for (int64_t runPitch = spec.runPitch; runPitch < spec.length; runPitch *= kMergeWays) std::swap(from, to);

  ranking.runs = from;
  for (int64_t runPitch = spec.runPitch; runPitch < spec.length; runPitch *= kMergeWays) {
    MergeTiling& merge = ranking.merges.emplace_back();
    const int64_t merges = spec.lists * CeilDiv(spec.length, runPitch * kMergeWays);
    merge.parts = Narrow(PartsOf(merges, std::min({runPitch * kMergeWays, spec.length, spec.most}), chip));
    merge.cores = CoresFor(chip, merges * merge.parts);
    merge.lists = Narrow(spec.lists);
    merge.length = Narrow(spec.length);
    merge.runPitch = Narrow(runPitch);
    merge.most = Narrow(spec.most);
    merge.from = from;
    merge.to = to;
    std::swap(from, to);
  }
  return ranking;
}

RankSpec SpecToSort(const View<3>& keys, const Chip& chip) {
  RankSpec spec{};
  spec.lists = keys.shape[0] * keys.shape[1];
  spec.length = spec.most = keys.shape[2];
  spec.runPitch = SortCapacity(chip.family, kSortedKeys);
  return spec;
}

SortTiling TileSort(const View<3>& keys, KeyBound bound, const Ranking& ranking, const Chip& chip) {
  const RankSpec spec = SpecToSort(keys, chip);
  SortTiling sort{};
  sort.keys = LayoutOf(keys, 2, 1);
  sort.batchStride = keys.stride[0];
  sort.runs = spec.lists * CeilDiv(spec.length, spec.runPitch);
  sort.to = ranking.runs;
  sort.listsPerBatch = Narrow(keys.shape[1]);
  sort.length = Narrow(spec.length);
  sort.bound.key = Operand(chip, bound.key);
  sort.bound.inclusive = bound.inclusive || sort.bound.key > bound.key;  // every finite key is above minus infinity
  return sort;
}

}  // namespace geomops
