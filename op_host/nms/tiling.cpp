#include "op_host/nms/tiling.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "op_host/lib/rank/ranking.h"
#include "op_host/lib/suppress/windows.h"

namespace geomops {
namespace {

constexpr int64_t kUnsplitPerCore = 96;   // up to such a limit, comparing labels is faster than a split's launches
constexpr int64_t kSplitListBoxes = 768;  // on average

constexpr int64_t kFewestSwept = 20'000;       // candidates; with fewer, the windows take no longer than a sweep
constexpr float kLeastSweptThreshold = 0.05F;  // below it, a box may be suppressed from very far away
constexpr int64_t kSweptPerRange = 16;         // a range may reach over that part of all boxes, on each side

constexpr int64_t kMostFinishedRows = 20'000;  // one core emits so many as soon as a launch of more would

constexpr float kLowestKey = -0x1p31F;
constexpr float kAboveIndices = 0x1.8p30F;  // and below kDroppedIndex

// Microseconds of one core.
constexpr double kLookingUpGroup = 1;
constexpr double kEmittingTile = 0.6;

// Plans the steps in their order. Each takes its regions of the workspace.
class Planner {
 public:
  Planner(const NmsProblem& problem, const UprightRule* upright, const Chip& chip)
      : problem_(problem),
        upright_(upright),
        chip_(chip),
        cores_(chip.vectorCores),
        batches_(problem.scores.shape[0]),
        classes_(problem.scores.shape[1]),
        boxes_(problem.scores.shape[2]),
        rankings_(problem.limit > 0 ? batches_ * classes_ : 0) {}

  NmsSchedule Plan(int64_t pairCost) {
    if (rankings_ > 0) PlanSuppression(pairCost);
    PlanEmit();
    schedule_.workspaceBytes = workspace_.Bytes();
    return std::move(schedule_);
  }

 private:
  void PlanSuppression(int64_t pairCost) {
    // The room for a sweep is taken even for several lists, since a smaller call may have one.
    const bool sweepRoom = upright_ != nullptr && upright_->threshold >= kLeastSweptThreshold && !problem_.labels &&
                           problem_.limit >= kFewestSwept;
    const bool sweeps = sweepRoom && rankings_ == 1;
    const SuppressSpec ranked = PlanRankings(pairCost, sweeps);
    const bool splits = problem_.labels && rankings_ == 1 && problem_.limit > kUnsplitPerCore * cores_;
    const SuppressSpec lists = splits ? PlanSplit(ranked) : ranked;
    WindowCuts cuts = ShortWindows(lists, chip_);
    if (upright_ != nullptr && lists.lists == 1 && boxes_ <= kFewBoxes) cuts.lengths = {boxes_};
    schedule_.windows = (problem_.greedy ? PlanWindows : PlanFastWindows)(workspace_, lists, cuts, chip_);
    if (sweepRoom) {
      const NmsSweep sweep = PlanSweep(ranked);
      if (sweeps && schedule_.windows.size() > 1) UseSweep(sweep, ranked);
    }
    lists_ = schedule_.windows.back().lists;
    if (schedule_.join) {
      schedule_.join->mark.lists = lists_;
    } else if (upright_ != nullptr && rankings_ == 1 && schedule_.prepare) {
      FuseLaunches(*schedule_.prepare);
    }
  }

  // "No threshold" is "at least minus infinity", which still drops NaN.
  static constexpr KeyBound kAnyNumber{-std::numeric_limits<float>::infinity(), /*inclusive=*/true};

  // For a sweep, the order of x is ranked with the scores, as one more list.
  SuppressSpec PlanRankings(int64_t pairCost, bool sweeps) {
    NmsPrepareTiling& prepare = schedule_.prepare.emplace();
    NmsPackTiling& pack = prepare.pack = PlanPack();
    RankSpec spec = SpecToSort(problem_.scores, chip_);
    spec.lists += sweeps ? 1 : 0;
    const Ranking ranking = PlanRanking(workspace_, spec, chip_);
    workspace_.MoveTo(ranking.end);
    schedule_.merges = ranking.merges;

    const KeyBound bound = problem_.scoreThreshold
                               ? KeyBound{static_cast<float>(*problem_.scoreThreshold), /*inclusive=*/false}
                               : kAnyNumber;
    prepare.sorts[0] = TileSort(problem_.scores, bound, ranking, chip_);
    if (sweeps) {
      const View<3>& boxes = problem_.boxes;
      const View<3> xs{boxes.data, boxes.type, {1, 1, boxes_}, {0, 0, boxes.stride[1]}};
      prepare.sorts[1] = TileSort(xs, kAnyNumber, ranking, chip_);
      prepare.sorts[1].to.table += prepare.sorts[0].runs * kBlockBytes;
      prepare.sorts[1].to.entries += ranking.runs.pitch * EntryBytes(chip_);
      pack.labels = LayoutOf(problem_.scores, 2);
      pack.labelled = true;
    }
    prepare.cores = CoresFor(chip_, pack.tiles + prepare.sorts[0].runs + prepare.sorts[1].runs);

    SuppressSpec lists{};
    lists.lists = rankings_;
    lists.candidates = boxes_;
    lists.limit = problem_.limit;
    lists.pairCost = pairCost;
    lists.table = ranking.table;
    lists.ranking = ranking.entries;
    lists.records.offset = pack.records;
    lists.records.listsPerBatch = Narrow(classes_);
    lists.records.boxesPerBatch = Narrow(boxes_);
    return lists;
  }

  NmsPackTiling PlanPack() {
    NmsPackTiling pack{};
    pack.boxes = LayoutOf(problem_.boxes, 1, 2);
    pack.labels = problem_.labels ? LayoutOf(*problem_.labels, 0) : Layout{1, 1, ElementType::kInt32};
    pack.batchStride = problem_.boxes.stride[0];
    pack.tiles = batches_ * CeilDiv(boxes_, kNmsPackBoxes);
    pack.records = workspace_.Take(batches_ * boxes_ * kRecordBytes);
    pack.boxCount = Narrow(boxes_);
    pack.columns = Narrow(problem_.boxes.shape[2]);
    pack.format = problem_.format;
    pack.labelled = problem_.labels.has_value();
    return pack;
  }

  // Cuts the one ranking into a list for each core; then, if those are long, each of them again. Every core of the
  // first cut reads the whole ranking, and half as many get it sooner, so the second cut takes over a few of its ways.
  SuppressSpec PlanSplit(const SuppressSpec& one) {
    const int64_t perCore = std::clamp<int64_t>(boxes_ / cores_ / kSplitListBoxes, 1, cores_);
    const int64_t ways = perCore > 1 && perCore <= cores_ / 2 ? cores_ / 2 : cores_;
    const int64_t cuts = CeilDiv(cores_ * perCore, ways);
    const int64_t lists = ways * cuts;
    // A list starts on a block, and its last copy may be rounded up by another.
    const int64_t slack = (TraitsOf(chip_.family).exactCopies ? 1 : 2) * kBlockWords;
    const int64_t items = boxes_ + lists * slack;
    const KeyedLists whole = TakeLists(one.table, items);
    const KeyedLists parts = TakeLists(workspace_.Take(cores_ * kBlockBytes), items);

    NmsSplit& split = schedule_.split.emplace();
    split.hashes = Lookup(LookupGoal::kSplit, one, whole);
    PlanJoin(one, whole, parts);

    // The ranges cover all int32, in steps that keep their bounds exact.
    constexpr int64_t kKeyStep = 1 << 16;
    const int64_t width = (kKeyStep / lists + 1) * kKeyStep;
    PartitionTiling partition{};
    partition.cores = CoresFor(chip_, std::min(CeilDiv(boxes_, kGroupBoxes), ways));
    partition.lists = 1;
    partition.ways = Narrow(ways);
    partition.slack = Narrow(cuts * slack);
    partition.firstKey = kLowestKey;
    partition.width = static_cast<float>(width * cuts);
    partition.from = whole;
    partition.to = parts;
    split.partitions.push_back(partition);

    if (cuts > 1) {
      partition.cores = Narrow(cores_);
      partition.lists = Narrow(ways);
      partition.ways = Narrow(cuts);
      partition.slack = Narrow(slack);
      partition.width = static_cast<float>(width);
      std::swap(partition.from, partition.to);
      partition.to.table = workspace_.Take(lists * kBlockBytes);
      split.partitions.push_back(partition);
    }

    SuppressSpec many = one;
    many.lists = lists;
    many.table = partition.to.table;
    many.ranking = BareIndices(partition.to);
    many.records.listsPerBatch = Narrow(lists);
    many.spread = items;
    return many;
  }

  KeyedLists TakeLists(int64_t table, int64_t items) {
    return {table, workspace_.Take(items * kWordBytes), workspace_.Take(items * kWordBytes)};
  }

  [[nodiscard]] NmsLookupTiling Lookup(LookupGoal goal, const SuppressSpec& ranked, const KeyedLists& to) const {
    NmsLookupTiling lookup{};
    lookup.cores = CoresFor(chip_, CeilDiv(boxes_, kGroupBoxes), kLookingUpGroup);
    lookup.goal = goal;
    lookup.records = ranked.records.offset;
    lookup.ranking = ranked.ranking;
    lookup.to = to;
    return lookup;
  }

  // A partition with one range: the negative indices of the kept boxes, or else those that have no mark.
  [[nodiscard]] NmsPick Pick(LookupGoal goal, const SuppressSpec& ranked, const KeyedLists& whole,
                             const KeyedLists& picked) const {
    PartitionTiling partition{};
    partition.cores = partition.lists = partition.ways = 1;
    partition.firstKey = goal == LookupGoal::kKept ? kLowestKey : 0;
    partition.width = goal == LookupGoal::kKept ? -kLowestKey : kAboveIndices;
    partition.from = whole;
    partition.to = picked;
    return {Lookup(goal, ranked, whole), partition};
  }

  void PlanJoin(const SuppressSpec& ranked, const KeyedLists& whole, const KeyedLists& kept) {
    NmsJoin& join = schedule_.join.emplace();
    join.kept = Pick(LookupGoal::kKept, ranked, whole, kept);
    join.mark.cores = join.kept.lookup.cores;
  }

  NmsSweep PlanSweep(const SuppressSpec& ranked) {
    const WindowTiling& first = schedule_.windows.front();
    const int64_t tiles = CeilDiv(boxes_, kSweepTileBoxes);
    NmsSweep sweep{};

    // The order of x is the list after the ranking.
    BoxLists& order = sweep.arrange.lists;
    order.count = 1;
    order.table = ranked.table + kBlockBytes;
    order.records = ranked.records;
    order.ranking = ranked.ranking;
    order.ranking.offset += ranked.ranking.pitch * EntryBytes(chip_);
    order.slots = {workspace_.Take(boxes_ * kRecordBytes), /*pitch=*/0, kRecordWords};
    order.slotTable = workspace_.Take(CeilDiv(boxes_, kGroupBoxes) * kBlockBytes);
    sweep.arrange.length = Narrow(boxes_);
    sweep.arrange.pruneCores = CoresFor(chip_, CeilDiv(boxes_, kGroupBoxes), kLookingUpGroup);

    SweepTiling& tiling = sweep.tiling;
    tiling.cores = CoresFor(chip_, tiles);
    tiling.farthest = Narrow(RoundUp(boxes_ / kSweptPerRange, kSweepTileBoxes));
    tiling.fewestRanked = Narrow(std::max(kFewestSwept, boxes_ / 4));
    tiling.fewestKept = first.length / 8 * 7;                       // then some 15,000 objects or more
    tiling.reach = 1 / (upright_->threshold * (1 - 0x1p-10F)) - 1;  // with slack for the exact test's roundings
    tiling.listTable = ranked.table;
    tiling.orderTable = order.table;
    tiling.order = order.ranking.offset;
    tiling.arranged = order.slots.offset;
    tiling.tiles.count = Narrow(tiles);
    tiling.tiles.table = workspace_.Take(tiles * kBlockBytes);
    tiling.tiles.records = ranked.records;
    tiling.tiles.records.listsPerBatch = Narrow(tiles);
    tiling.tiles.kept = {workspace_.Take(tiles * kSweepTileBoxes * kRecordBytes), kSweepTileBoxes, kRecordWords};
    tiling.rule = *upright_;

    const KeyedLists whole = TakeLists(ranked.table, boxes_ + kBlockWords);
    const KeyedLists picked = TakeLists(workspace_.Take(kBlockBytes), boxes_ + kBlockWords);
    sweep.undecided = Pick(LookupGoal::kUndecided, ranked, whole, picked);
    sweep.undecided.lookup.firstRank = first.length;  // so the later windows begin where they would have
    return sweep;
  }

  void UseSweep(const NmsSweep& sweep, const SuppressSpec& ranked) {
    schedule_.sweep = sweep;
    const PartitionTiling& undecided = sweep.undecided.partition;
    for (auto window = schedule_.windows.begin() + 1; window != schedule_.windows.end(); ++window) {
      window->lists.table = undecided.to.table;
      window->lists.ranking = BareIndices(undecided.to);
    }
    PlanJoin(ranked, undecided.from, undecided.to);
  }

  void FuseLaunches(const NmsPrepareTiling& prepare) {
    const int64_t rows = problem_.padded ? problem_.selected.shape[0] : problem_.limit;
    schedule_.finishes = rows <= kMostFinishedRows;
    if (boxes_ > kFewBoxes) return;

    NmsFewTiling& few = schedule_.few.emplace();
    few.boxes = prepare.pack.boxes;
    few.scores = prepare.sorts[0].keys;
    few.labels = prepare.pack.labels;
    few.lists = lists_;
    few.rule = *upright_;
    few.bound = prepare.sorts[0].bound;
    few.count = Narrow(boxes_);
    few.format = problem_.format;
    few.selects = schedule_.finishes && boxes_ <= kFewestBoxes;
    schedule_.prepare.reset();
    schedule_.windows.front().pruneCores = 0;
    if (few.selects) schedule_.windows.clear();
  }

  static ListArray BareIndices(const KeyedLists& lists) { return {lists.values, /*pitch=*/0, /*words=*/1}; }

  void PlanEmit() {
    NmsEmitTiling& emit = schedule_.emit;
    emit.selected = LayoutOf(problem_.selected, 0, 1);
    emit.paddedRows = problem_.padded ? problem_.selected.shape[0] : 0;
    emit.columns = Narrow(problem_.selected.shape[1]);
    emit.lists = Narrow(rankings_);
    emit.classes = Narrow(classes_);
    emit.limit = Narrow(problem_.limit);
    emit.counted = problem_.count.has_value();
    emit.countType = problem_.count ? problem_.count->type : ElementType::kInt32;
    if (schedule_.join) {
      emit.table = schedule_.join->kept.partition.to.table;
      emit.kept = BareIndices(schedule_.join->kept.partition.to);
      emit.countColumn = kListLength;
    } else {
      emit.table = lists_.table;
      emit.kept = lists_.kept;
      emit.countColumn = kListKept;
    }
    const int64_t tiles = rankings_ * CeilDiv(problem_.limit, kEmitRows) + CeilDiv(emit.paddedRows, kEmitRows);
    // A list may keep a single box.
    emit.cores =
        std::min(CoresFor(chip_, tiles, kEmittingTile), StoringCores(chip_, problem_.selected, /*shortestRun=*/1));
  }

  const NmsProblem& problem_;
  const UprightRule* upright_;  // null for another rule
  Chip chip_;
  int64_t cores_;
  int64_t batches_;
  int64_t classes_;
  int64_t boxes_;
  int64_t rankings_;  // one for each batch and class
  Workspace workspace_;
  BoxLists lists_{};  // of the last window
  NmsSchedule schedule_{};
};

}  // namespace

NmsSchedule Tile(const NmsProblem& problem, const UprightRule& rule, const Chip& chip) {
  return Planner(problem, &rule, chip).Plan(UprightRule::kPairCost);
}

NmsSchedule TileByCost(const NmsProblem& problem, int64_t pairCost, const Chip& chip) {
  return Planner(problem, nullptr, chip).Plan(pairCost);
}

}  // namespace geomops
