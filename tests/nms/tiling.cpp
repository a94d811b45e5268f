#include <algorithm>
#include <map>
#include <vector>

#include "op_host/lib/suppress/upright_rule.h"
#include "op_host/nms/tiling.h"
#include "op_kernel/nms/rotated/rotated_rule.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

NmsProblem Dense(int64_t batches, int64_t classes, int64_t boxes, int64_t limit) {
  NmsProblem problem{};
  problem.boxes = {nullptr, ElementType::kFloat32, {batches, boxes, 4}, {boxes * 4, 4, 1}};
  problem.scores = {nullptr, ElementType::kFloat32, {batches, classes, boxes}, {classes * boxes, boxes, 1}};
  problem.selected = {nullptr, ElementType::kInt64, {batches * classes * limit, 3}, {3, 1}};
  problem.limit = limit;
  return problem;
}

// Regions that are in use together, by their offsets, with the most bytes that any launch may use of each.
class Regions {
 public:
  void Add(int64_t offset, int64_t bytes) { bytes_[offset] = std::max(bytes_[offset], bytes); }

  void Add(const Runs& runs, int64_t lists, int64_t boxes) {
    CHECK(runs.pitch >= boxes && runs.pitch * 8 % 32 == 0);  // no two lists share a block
    Add(runs.table, lists * CeilDiv(boxes, kSortedKeys) * 32);
    Add(runs.entries, lists * runs.pitch * 8);
  }

  void Add(const KeyedLists& keyed, int64_t lists, int64_t items) {
    Add(keyed.table, lists * 32);
    Add(keyed.keys, items * 4);
    Add(keyed.values, items * 4);
  }

  void CheckApart(uint64_t workspaceBytes) const {
    int64_t end = 0;
    for (const auto& [offset, bytes] : bytes_) {
      CHECK(offset % 512 == 0 && offset >= end);
      end = offset + bytes;
    }
    CHECK(end <= static_cast<int64_t>(workspaceBytes));
  }

 private:
  std::map<int64_t, int64_t> bytes_;
};

// Returns the items that the lists spread over.
int64_t CheckSplit(const NmsSplit& split, int64_t boxes, Regions& regions) {
  int64_t lists = 1;
  for (const PartitionTiling& partition : split.partitions) {
    CHECK(partition.lists == lists);
    lists *= partition.ways;
    CHECK(partition.firstKey <= -0x1p31 && partition.firstKey + static_cast<double>(lists) * partition.width > 0x1p31);
    regions.Add(partition.to, lists, boxes + lists * partition.slack);
  }
  regions.Add(split.hashes.to, 1, boxes);
  return boxes + lists * 8;
}

void CheckSweep(const NmsSweep& sweep, int64_t boxes, Regions& regions) {
  const BoxLists& tiles = sweep.tiling.tiles;
  CHECK(int64_t{tiles.count} * kSweepTileBoxes >= boxes && sweep.tiling.farthest % kSweepTileBoxes == 0);
  regions.Add(sweep.tiling.arranged, boxes * 32);
  regions.Add(sweep.arrange.lists.slotTable, CeilDiv(boxes, 64) * 32);
  regions.Add(tiles.table, int64_t{tiles.count} * 32);
  regions.Add(tiles.kept.offset, tiles.count * tiles.kept.pitch * 32);
  regions.Add(sweep.undecided.lookup.to, 1, boxes);
}

void CheckWindow(const WindowTiling& window, int64_t candidates, int64_t spread, Regions& regions) {
  const BoxLists& lists = window.lists;
  if (spread == 0) {
    CHECK(lists.slots.pitch >= window.length && lists.slotPitch * 64 >= window.length);
    CHECK(lists.kept.pitch >= lists.limit);
  }
  regions.Add(lists.table, int64_t{lists.count} * 32);
  regions.Add(lists.slots.offset, (lists.count * lists.slots.pitch + spread) * 32);
  regions.Add(lists.slotTable, (lists.count * lists.slotPitch + spread / 64) * 32);
  regions.Add(lists.kept.offset, (lists.count * lists.kept.pitch + spread) * 32);
  CHECK((lists.reaching > 0) == (spread > 0));
  if (spread > 0) regions.Add(lists.reaching, (int64_t{lists.count} + 1) * 32);
  const Comparison& comparison = window.comparison;
  if (window.compareCores == 0) return;
  CHECK(comparison.mostSurvivors <= kMostCompared);
  // A core for each compared list, and one for the rest.
  const int64_t reaching = spread > 0 ? std::min<int64_t>(candidates / (window.begin + 1), lists.count) : lists.count;
  CHECK(window.selectCores >= std::min<int64_t>(comparison.share, reaching + 1) || reaching == 1);
  regions.Add(comparison.table, int64_t{comparison.share} * 32);
  regions.Add(comparison.bitmaps, int64_t{comparison.mostBitmaps} * 512);
}

template <typename Rule = UprightRule>
void CheckSchedule(const NmsProblem& problem, const Chip& chip, const Rule& rule = UprightRuleOf(0.5F, 0)) {
  const NmsSchedule schedule = Tile(problem, rule, chip);
  const auto [batches, classes, boxes] = problem.scores.shape;
  const harness::Note sizes("batches ", batches, ", classes ", classes, ", boxes ", boxes, ", limit ", problem.limit,
                            ", labelled ", problem.labels.has_value(), ", vectorCores ", chip.vectorCores);
  const int64_t lists = batches * classes + (schedule.sweep ? 1 : 0);
  if (schedule.few) {
    CHECK(lists == 1 && boxes <= (schedule.few->selects ? kFewestBoxes : kFewBoxes));
    CHECK(schedule.merges.empty() && schedule.windows.size() == (schedule.few->selects ? 0 : 1));
    return;
  }
  const NmsPrepareTiling prepare = schedule.prepare.value_or(NmsPrepareTiling{});
  std::vector<uint32_t> cores{prepare.cores, schedule.emit.cores};
  Regions regions;
  regions.Add(prepare.pack.records, batches * boxes * 32);

  Runs runs = prepare.sorts[0].to;
  regions.Add(runs, lists, boxes);
  int64_t runLength = kSortedKeys;
  for (const MergeTiling& merge : schedule.merges) {  // each takes the runs of the one before
    CHECK(merge.runPitch == runLength && runLength < boxes && merge.from.entries == runs.entries);
    runLength *= kMergeWays;
    runs = merge.to;
    regions.Add(runs, lists, boxes);
    cores.push_back(merge.cores);
  }
  const ListArray& ranking = schedule.split ? schedule.split->hashes.ranking : schedule.windows[0].lists.ranking;
  CHECK(runLength >= boxes && ranking.offset == runs.entries);  // merging ends with one run, the ranking

  regions.CheckApart(schedule.workspaceBytes);

  regions = {};  // the later launches may reuse the runs that were merged
  regions.Add(prepare.pack.records, batches * boxes * 32);
  regions.Add(runs, lists, boxes);
  const int64_t spread = schedule.split ? CheckSplit(*schedule.split, boxes, regions) : 0;
  if (schedule.sweep) CheckSweep(*schedule.sweep, boxes, regions);
  if (schedule.join) regions.Add(schedule.join->kept.partition.to, 1, boxes);
  int64_t covered = 0;
  for (const WindowTiling& window : schedule.windows) {
    CHECK(window.begin == covered && window.length > 0);  // each window starts where the last one ended
    covered += window.length;
    CheckWindow(window, boxes, spread, regions);
    cores.insert(cores.end(), {window.pruneCores, std::max(window.compareCores, 1U), window.selectCores});
  }
  CHECK(covered == boxes);                                                            // the windows cover the ranking
  CHECK(schedule.windows.size() <= 50);                                               // the launches are bounded
  for (const uint32_t count : cores) CHECK(count >= 1 && count <= chip.vectorCores);  // the cores exist

  regions.CheckApart(schedule.workspaceBytes);
  const int64_t perBox = problem.labels || problem.limit >= 20'000 ? 130 : 32;
  const int64_t bound =
      perBox * batches * boxes + batches * classes * (17 * boxes + 32 * problem.limit + 5120) + (100 << 20);
  CHECK(static_cast<int64_t>(schedule.workspaceBytes) <= bound);  // as docs/nms.md states
}

void CheckNothingToSelect(const NmsProblem& problem) {
  const NmsSchedule schedule = Tile(problem, UprightRule{}, {48});
  CHECK(schedule.windows.empty() && schedule.workspaceBytes == 0);  // an empty call needs no workspace
  CHECK(schedule.emit.cores >= 1 && schedule.emit.lists == 0);      // an empty call still writes its count
}

TEST(NmsTilingSharesOutAllTheWork) {
  for (const Chip& chip : kChips) {
    for (const int64_t boxes :
         {1, 63, 64, 65, 127, 4095, 4096, 4097, 16'384, 16'385, 100'000, 370'752, 500'000, 1 << 30}) {
      for (const int64_t limit : {int64_t{1}, std::min<int64_t>(boxes, 300), std::min<int64_t>(boxes, 7000), boxes}) {
        NmsProblem problem = Dense(1, 1, boxes, limit);
        CheckSchedule(problem, chip);
        problem.labels = {nullptr, ElementType::kInt64, {boxes}, {1}};
        CheckSchedule(problem, chip);
        CheckSchedule(problem, chip, RotatedRule{});
        if (limit * 16 * 80 <= kLargestExtent) CheckSchedule(Dense(16, 80, boxes, limit), chip);
        if (limit == 1 && boxes <= 4097) CheckSchedule(Dense(4096, 4096, boxes, limit), chip);
      }
    }
  }
}

TEST(NmsTilingWithNothingToSelect) {
  CheckNothingToSelect(Dense(2, 3, 0, 0));
  CheckNothingToSelect(Dense(2, 3, 9, 0));
  CheckNothingToSelect(Dense(0, 3, 9, 9));
  CheckNothingToSelect(Dense(2, 0, 9, 9));
}

}  // namespace
}  // namespace geomops
