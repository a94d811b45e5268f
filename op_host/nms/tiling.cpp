#include "op_host/nms/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "op_host/lib/tiling.h"

namespace geomops {
namespace {

// Windows start at a few times the limit, which usually ends the call's work, and grow by the same factor. A pair
// within a window costs more than one between two, so they stop growing at the largest of three lengths:
constexpr int64_t kWindowGrowth = 4;
constexpr int64_t kRanksPerWindow = 4;           // that part of the ranks before it, in whole turns of the cores;
constexpr int64_t kFewPairs = int64_t{1} << 24;  // this many pairs of a candidate and a box within the limit;
constexpr int64_t kMostWindows = 40;             // that part of all boxes.
constexpr int64_t kSurvivorBytes = int64_t{48} << 20;

// A list alone on a core skips the pairs that are far apart or already settled, which makes it this much faster.
constexpr int64_t kCostOfSharing = 3;
constexpr int64_t kFewestShared = 192;  // survivors; one core is done with fewer as soon as all are
constexpr int64_t kSharedPerLimit = 8;  // of more survivors, few are ever looked at
constexpr int64_t kTileBytes = int64_t{48} << 20;

// Rotated pairs cost about this many times as much. So their windows are short, and even two groups are shared.
constexpr int64_t kRotatedCost = 12;

constexpr int64_t kUnsplitPerCore = 96;   // up to such a limit, comparing labels is faster than a split's launches
constexpr int64_t kSplitListBoxes = 768;  // on average

int64_t GroupsOf(int64_t boxes) { return CeilDiv(boxes, kNmsGroupBoxes); }

NmsRule RuleOf(const NmsProblem& problem) {
  const float threshold = problem.iouThreshold;
  // Any float above the threshold will do; this floor keeps the products clear of subnormals.
  const float sureFactor = std::max(std::nextafter(threshold, 2.0F), 0x1p-64F);
  uint8_t labelWords = 0;
  if (problem.labels) labelWords = problem.labels->type == ElementType::kInt64 ? 2 : 1;
  return {threshold, sureFactor, threshold == 0.0F || threshold == 1.0F, labelWords};
}

// Plans the steps in their order. Each takes its regions of the workspace, and leaves `lists_` for the next.
class Planner {
 public:
  Planner(const NmsProblem& problem, const Chip& chip)
      : problem_(problem),
        chip_(chip),
        cores_(chip.vectorCores),
        entryBytes_(TraitsOf(chip.family).entryWords * kWordBytes),
        sortScores_(SortCapacity(chip.family, kNmsSortScores)),
        batches_(problem.scores.shape[0]),
        classes_(problem.scores.shape[1]),
        boxes_(problem.scores.shape[2]),
        limit_(problem.limit),
        rotated_(problem.format == BoxFormat::kRotated),
        rankings_(limit_ > 0 ? batches_ * classes_ : 0) {}

  NmsSchedule Plan() {
    if (rankings_ > 0) {
      ChooseWindowLengths();
      PlanRanking();
      if (problem_.labels && rankings_ == 1 && limit_ > kUnsplitPerCore * cores_) {
        PlanSplit();
      } else {
        PlaceLists(0);
      }
      PlanWindows(PlanSharing());
    }
    PlanEmit();
    return std::move(schedule_);
  }

  NmsSchedule PlanWindowsAlone(const std::vector<int64_t>& lengths, bool shares) {
    lengths_ = lengths;
    if (lengths.empty()) ChooseWindowLengths();
    longest_ = *std::max_element(lengths_.begin(), lengths_.end());
    const int64_t table = Take(rankings_ * kBlockBytes);
    DescribeLists(table, Take(rankings_ * longest_ * kNmsRecordBytes));
    lists_.records = -1;
    PlaceLists(0);
    PlanWindows(shares ? PlanSharing() : NmsSharing{});
    schedule_.windows.front().pruneCores = 0;
    return std::move(schedule_);
  }

 private:
  int64_t Take(int64_t bytes) { return TakeRegion(schedule_.workspaceBytes, bytes); }

  void ChooseWindowLengths() {
    const int64_t turn = cores_ * kNmsGroupBoxes;  // a group for each core
    // Survivors take the place of the spare entries, and may grow it to a fixed size. The last window can be double.
    const int64_t fitting = CeilDiv(std::max(boxes_ * entryBytes_, kSurvivorBytes / rankings_) / 2, kNmsRecordBytes);
    const int64_t pairCost = rotated_ ? kRotatedCost : 1;
    int64_t length = std::min(limit_, turn / std::max(pairCost, kWindowGrowth));
    for (int64_t begin = 0; begin < boxes_; begin += length) {
      const int64_t turns = std::min<int64_t>(CeilDiv(begin / kRanksPerWindow / pairCost, turn), kNmsMostShared / turn);
      const int64_t longest = std::max({turn, turns * turn, kFewPairs / pairCost / limit_, boxes_ / kMostWindows});
      length = RoundUp(std::min({length * kWindowGrowth, longest, fitting}), kNmsGroupBoxes);
      // A short rest is not worth its launches, unless it would make the window too long to share.
      const int64_t rest = boxes_ - begin;
      if (rest < 2 * length && (rest <= kNmsMostShared || length > kNmsMostShared)) length = rest;
      lengths_.push_back(length);
      longest_ = std::max(longest_, length);
    }
  }

  void DescribeLists(int64_t table, int64_t survivors) {
    lists_.count = Narrow(rankings_);
    lists_.perBatch = Narrow(classes_);
    lists_.boxCount = Narrow(boxes_);
    lists_.limit = Narrow(limit_);
    lists_.table = table;
    lists_.survivors = {survivors, longest_, kNmsFields};
    lists_.slotPitch = GroupsOf(longest_);
    lists_.kept = {0, limit_, kNmsFields};
  }

  // Sorting and merging go back and forth between two regions, and end in the first.
  void PlanRanking() {
    const int64_t runs = rankings_ * CeilDiv(boxes_, sortScores_);
    const int64_t pitch = RoundUp(boxes_, kBlockBytes / entryBytes_);
    const int64_t spareBytes = rankings_ * std::max(pitch * entryBytes_, longest_ * kNmsRecordBytes);
    NmsRuns from{Take(runs * kBlockBytes), Take(rankings_ * pitch * entryBytes_), pitch};
    NmsRuns to{Take(runs * kBlockBytes), Take(spareBytes), pitch};

    DescribeLists(from.table, to.entries);
    lists_.records = Take(batches_ * boxes_ * kNmsRecordBytes);
    lists_.ranking = {from.entries, pitch, Narrow(entryBytes_ / kWordBytes)};

    for (int64_t run = sortScores_; run < boxes_; run *= kNmsMergeWays) std::swap(from, to);
    PlanPrepare(runs, from);
    for (int64_t run = sortScores_; run < boxes_; run *= kNmsMergeWays) {
      const uint32_t cores = CoresFor(chip_, rankings_ * CeilDiv(boxes_, run * kNmsMergeWays));
      schedule_.merges.push_back({cores, Narrow(rankings_), Narrow(boxes_), Narrow(run), Narrow(boxes_), from, to});
      std::swap(from, to);
    }
  }

  void PlanPrepare(int64_t runs, const NmsRuns& sorted) {
    const int64_t tiles = batches_ * CeilDiv(boxes_, kNmsPackBoxes);
    const NmsPackTiling pack{LayoutOf(problem_.boxes, 1, 2),
                             problem_.labels ? LayoutOf(*problem_.labels, 0) : Layout{1, 1, ElementType::kInt32},
                             problem_.boxes.stride[0],
                             tiles,
                             lists_.records,
                             Narrow(boxes_),
                             Narrow(problem_.boxes.shape[2]),
                             problem_.format,
                             problem_.labels.has_value()};
    const float threshold = problem_.scoreThreshold.value_or(-std::numeric_limits<float>::infinity());
    const NmsSortTiling sort{LayoutOf(problem_.scores, 2, 1),
                             problem_.scores.stride[0],
                             runs,
                             sorted,
                             Narrow(classes_),
                             Narrow(boxes_),
                             Operand(chip_, threshold),
                             !problem_.scoreThreshold || Operand(chip_, threshold) > threshold};
    schedule_.prepare = {CoresFor(chip_, tiles + runs), pack, sort};
  }

  // A list for each core; then, if those are long, each is cut again.
  void PlanSplit() {
    const int64_t cuts = std::clamp<int64_t>(boxes_ / cores_ / kSplitListBoxes, 1, cores_);
    const int64_t lists = cores_ * cuts;
    // A list starts on a block, and its last copy may be rounded up by another.
    const int64_t slack = (TraitsOf(chip_.family).exactCopies ? 1 : 2) * kBlockWords;
    const int64_t items = boxes_ + lists * slack;
    const KeyedLists whole{lists_.table, Take(items * kWordBytes), Take(items * kWordBytes)};
    const KeyedLists parts{Take(cores_ * kBlockBytes), Take(items * kWordBytes), Take(items * kWordBytes)};

    // The ranges cover all int32, in steps that keep their bounds exact.
    constexpr int64_t kKeyStep = 1 << 16;
    constexpr float kLowestKey = -0x1p31F;
    const int64_t width = (kKeyStep / lists + 1) * kKeyStep;
    const uint32_t cores = CoresFor(chip_, GroupsOf(boxes_));
    NmsSplit& split = schedule_.split.emplace();
    split.hashes = {cores, /*byLabel=*/true, lists_.records, lists_.ranking, whole};
    split.partitions.push_back(
        {cores, 1, Narrow(cores_), Narrow(cuts * slack), kLowestKey, static_cast<float>(width * cuts), whole, parts});
    if (cuts > 1) {
      const KeyedLists smaller{Take(lists * kBlockBytes), whole.keys, whole.values};
      split.partitions.push_back(
          {cores, Narrow(cores_), Narrow(cuts), Narrow(slack), kLowestKey, static_cast<float>(width), parts, smaller});
    }
    split.marks = {cores, /*byLabel=*/false, lists_.records, lists_.ranking, whole};
    split.join = {1, 1, 1, 0, kLowestKey, -kLowestKey, whole, parts};  // the negative keys

    lists_.count = lists_.perBatch = Narrow(lists);
    lists_.table = split.partitions.back().to.table;
    lists_.ranking = {split.partitions.back().to.values, 0, 1};
    lists_.survivors = {Take(items * kNmsRecordBytes), 0, kNmsFields};
    lists_.slotPitch = 1;  // for a last slot that is not full
    lists_.kept.pitch = 0;
    PlaceLists(items);
    split.mark = {cores, lists_};
  }

  // The lists' starts spread over `items`.
  void PlaceLists(int64_t items) {
    lists_.slotTable = Take((lists_.count * lists_.slotPitch + items / kNmsGroupBoxes) * kBlockBytes);
    lists_.kept.offset = Take((lists_.count * lists_.kept.pitch + items) * kNmsRecordBytes);
  }

  NmsSharing PlanSharing() {
    const int64_t share = std::min<int64_t>({cores_ / kCostOfSharing, lists_.count + 1, kNmsMostSharedLists});
    const int64_t fewest = rotated_ ? kNmsGroupBoxes + 1 : kFewestShared;
    const int64_t limit = rotated_ ? std::max(limit_, kFewestShared) : limit_;
    const int64_t survivors = std::min<int64_t>({longest_, kSharedPerLimit * limit, kNmsMostShared});
    if (share < 2 || std::min(limit, survivors) < fewest) return {};
    const int64_t fullLists = std::min(share - 1, CeilDiv(rankings_ * boxes_, survivors));
    const int64_t tiles = std::min(fullLists * NmsTilesOf(Narrow(GroupsOf(survivors))), kTileBytes / kNmsTileBytes);
    return {Narrow(share),
            Narrow(fewest),
            Narrow(survivors),
            Narrow(tiles),
            Take(share * kBlockBytes),
            Take(tiles * kNmsTileBytes)};
  }

  void PlanWindows(const NmsSharing& sharing) {
    const uint32_t selectCores = CoresFor(chip_, lists_.count > 1 ? lists_.count + sharing.lists : 1);
    int64_t begin = 0;
    for (const int64_t length : lengths_) {
      const int64_t tiles = NmsTilesOf(Narrow(GroupsOf(std::min<int64_t>(length, sharing.survivors))));
      schedule_.windows.push_back({CoresFor(chip_, lists_.count * GroupsOf(length)),
                                   CoresFor(chip_, lists_.count * tiles), selectCores, Narrow(begin), Narrow(length),
                                   RuleOf(problem_), lists_, sharing});
      begin += length;
    }
  }

  void PlanEmit() {
    const int64_t paddedRows = problem_.padded ? problem_.selected.shape[0] : 0;
    const int64_t tiles = rankings_ * CeilDiv(limit_, kNmsEmitRows) + CeilDiv(paddedRows, kNmsEmitRows);
    // A list may keep a single box.
    schedule_.emit = {std::min(CoresFor(chip_, tiles), StoringCores(chip_, problem_.selected, /*shortestRun=*/1)),
                      LayoutOf(problem_.selected, 0, 1),
                      paddedRows,
                      lists_.table,
                      lists_.kept,
                      kNmsKeptCount,
                      Narrow(problem_.selected.shape[1]),
                      Narrow(rankings_),
                      Narrow(classes_),
                      Narrow(limit_),
                      problem_.count ? problem_.count->type : ElementType::kInt32,
                      problem_.count.has_value()};
    if (schedule_.split) {
      schedule_.emit.table = schedule_.split->join.to.table;
      schedule_.emit.kept = {schedule_.split->join.to.values, 0, 1};
      schedule_.emit.countColumn = kListLength;
    }
  }

  const NmsProblem& problem_;
  Chip chip_;
  int64_t cores_;
  int64_t entryBytes_;
  int64_t sortScores_;
  int64_t batches_;
  int64_t classes_;
  int64_t boxes_;
  int64_t limit_;
  bool rotated_;
  int64_t rankings_;              // one for each batch and class
  std::vector<int64_t> lengths_;  // of the windows
  int64_t longest_ = 0;
  NmsLists lists_{};
  NmsSchedule schedule_{};
};

}  // namespace

NmsSchedule Tile(const NmsProblem& problem, const Chip& chip) { return Planner(problem, chip).Plan(); }

NmsSchedule TileWindows(const NmsProblem& problem, const Chip& chip, const std::vector<int64_t>& lengths, bool shares) {
  return Planner(problem, chip).PlanWindowsAlone(lengths, shares);
}

}  // namespace geomops
