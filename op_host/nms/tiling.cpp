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

// Plans the steps in their order. Each takes its regions of the workspace.
class Planner {
 public:
  Planner(const NmsProblem& problem, const Chip& chip)
      : problem_(problem),
        chip_(chip),
        cores_(chip.vectorCores),
        batches_(problem.scores.shape[0]),
        classes_(problem.scores.shape[1]),
        boxes_(problem.scores.shape[2]),
        rankings_(problem.limit > 0 ? batches_ * classes_ : 0) {}

  NmsSchedule Plan(int64_t pairCost) {
    if (rankings_ > 0) {
      SuppressSpec lists = PlanRankings();
      lists.pairCost = pairCost;
      const WindowCuts cuts = ShortWindows(lists, chip_);
      if (problem_.labels && rankings_ == 1 && problem_.limit > kUnsplitPerCore * cores_) lists = PlanSplit(lists);
      schedule_.windows = PlanWindows(workspace_, lists, cuts, chip_);
      if (schedule_.split) schedule_.split->mark.lists = schedule_.windows.front().lists;
    }
    PlanEmit();
    schedule_.workspaceBytes = workspace_.Bytes();
    return std::move(schedule_);
  }

 private:
  SuppressSpec PlanRankings() {
    const NmsPackTiling pack = PlanPack();
    Ranking ranking = PlanRanking(workspace_, SpecToSort(problem_.scores, chip_), chip_);
    workspace_.MoveTo(ranking.end);

    // "No threshold" is "at least minus infinity", which still drops NaN.
    const KeyBound bound{static_cast<float>(problem_.scoreThreshold.value_or(-std::numeric_limits<double>::infinity())),
                         /*inclusive=*/!problem_.scoreThreshold};
    NmsPrepareTiling& prepare = schedule_.prepare;
    prepare.pack = pack;
    prepare.sort = TileSort(problem_.scores, bound, ranking, chip_);
    prepare.cores = CoresFor(chip_, pack.tiles + prepare.sort.runs);
    schedule_.merges = std::move(ranking.merges);

    SuppressSpec lists{};
    lists.lists = rankings_;
    lists.candidates = boxes_;
    lists.limit = problem_.limit;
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

  // Cuts the one ranking into a list for each core; then, if those are long, each of them again.
  SuppressSpec PlanSplit(const SuppressSpec& one) {
    const int64_t cuts = std::clamp<int64_t>(boxes_ / cores_ / kSplitListBoxes, 1, cores_);
    const int64_t lists = cores_ * cuts;
    // A list starts on a block, and its last copy may be rounded up by another.
    const int64_t slack = (TraitsOf(chip_.family).exactCopies ? 1 : 2) * kBlockWords;
    const int64_t items = boxes_ + lists * slack;
    const auto takeLists = [&](int64_t table) {
      return KeyedLists{table, workspace_.Take(items * kWordBytes), workspace_.Take(items * kWordBytes)};
    };
    const KeyedLists whole = takeLists(one.table);
    const KeyedLists parts = takeLists(workspace_.Take(cores_ * kBlockBytes));

    NmsSplit& split = schedule_.split.emplace();
    const uint32_t cores = CoresFor(chip_, CeilDiv(boxes_, kGroupBoxes));
    split.marks.cores = split.mark.cores = cores;
    split.marks.records = one.records.offset;
    split.marks.ranking = one.ranking;
    split.marks.to = whole;
    split.hashes = split.marks;
    split.hashes.byLabel = true;

    // The ranges cover all int32, in steps that keep their bounds exact.
    constexpr int64_t kKeyStep = 1 << 16;
    constexpr float kLowestKey = -0x1p31F;
    const int64_t width = (kKeyStep / lists + 1) * kKeyStep;
    PartitionTiling partition{};
    partition.cores = cores;
    partition.lists = 1;
    partition.ways = Narrow(cores_);
    partition.slack = Narrow(cuts * slack);
    partition.firstKey = kLowestKey;
    partition.width = static_cast<float>(width * cuts);
    partition.from = whole;
    partition.to = parts;
    split.partitions.push_back(partition);

    // The join is that partition, for one range: the negative keys.
    split.join = partition;
    split.join.cores = split.join.ways = 1;
    split.join.slack = 0;
    split.join.width = -kLowestKey;

    if (cuts > 1) {
      partition.lists = Narrow(cores_);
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
    if (schedule_.split) {
      emit.table = schedule_.split->join.to.table;
      emit.kept = BareIndices(schedule_.split->join.to);
      emit.countColumn = kListLength;
    } else if (rankings_ > 0) {
      emit.table = schedule_.windows.front().lists.table;
      emit.kept = schedule_.windows.front().lists.kept;
      emit.countColumn = kListKept;
    }
    const int64_t tiles = rankings_ * CeilDiv(problem_.limit, kEmitRows) + CeilDiv(emit.paddedRows, kEmitRows);
    // A list may keep a single box.
    emit.cores = std::min(CoresFor(chip_, tiles), StoringCores(chip_, problem_.selected, /*shortestRun=*/1));
  }

  const NmsProblem& problem_;
  Chip chip_;
  int64_t cores_;
  int64_t batches_;
  int64_t classes_;
  int64_t boxes_;
  int64_t rankings_;  // one for each batch and class
  Workspace workspace_;
  NmsSchedule schedule_{};
};

}  // namespace

NmsSchedule Tile(const NmsProblem& problem, int64_t pairCost, const Chip& chip) {
  return Planner(problem, chip).Plan(pairCost);
}

}  // namespace geomops
