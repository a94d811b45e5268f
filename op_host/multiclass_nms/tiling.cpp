#include "op_host/multiclass_nms/tiling.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "op_host/lib/rank/ranking.h"
#include "op_host/lib/suppress/upright_rule.h"
#include "op_host/lib/suppress/windows.h"

namespace geomops {
namespace {

constexpr int64_t kLanes = 64;

constexpr int64_t kFewestSliceScores = 1 << 14;
constexpr int64_t kMostSliceScores = 1 << 18;  // bounds the cores' scratch
constexpr int64_t kSortedPerSample = 1 << 14;  // a sample and its second launch take as long as a core sorts so many
constexpr double kSampleMargin = 4;            // standard deviations
constexpr uint32_t kSparedByTwoStages = 3;     // times the sorting

constexpr int64_t kLowLimit = 512;         // up to it, long windows pay
constexpr int64_t kFetchedPerCore = 6000;  // candidates, in the time of a few windows' launches

// A tile is copied in rows along the axis with the shorter stride. Short gaps are copied with it.
ScoreTileShape ShapeOf(const MulticlassScores& scores, int64_t anchors, int64_t classes) {
  const int64_t bytes = BytesOf(scores.layout.type);
  const bool alongClasses = scores.classes > 1 && scores.layout.columnStride < scores.layout.rowStride;
  int64_t inner = scores.layout.rowStride * bytes;
  int64_t outer = scores.layout.columnStride * bytes;
  if (alongClasses) std::swap(inner, outer);
  const bool scattered = inner > kBlockBytes;  // then each score is copied to a block of its own
  inner = std::min(inner, kBlockBytes);
  const int64_t rowBytes = RoundUp(((alongClasses ? classes : anchors) - 1) * inner + bytes, kBlockBytes);
  outer = scattered ? rowBytes : std::min(outer, rowBytes);
  if (alongClasses) std::swap(inner, outer);
  return {Narrow(anchors), Narrow(classes), Narrow(inner), Narrow(outer), alongClasses};
}

bool Fits(const ScoreTileShape& shape) {
  return (shape.anchors - 1) * shape.anchorPitch + (shape.classes - 1) * shape.classPitch < kScoreTileBytes;
}

// Plans the steps in their order. Each takes its regions of the workspace.
class Planner {
 public:
  Planner(const MulticlassNmsProblem& problem, const Chip& chip)
      : problem_(problem),
        chip_(chip),
        cores_(chip.vectorCores),
        entryBytes_(EntryBytes(chip)),
        images_(problem.scores.shape[0]),
        classes_(problem.scores.shape[1]),
        anchors_(problem.scores.shape[2]),
        offered_(problem.multiLabel ? classes_ : 1),
        anchorLanes_(offered_ > 1 ? RoundUp(offered_, kBlockWords) : 1) {}

  MulticlassSchedule Plan() {
    if (images_ > 0 && problem_.limit > 0) PlanStages();
    PlanEmit();
    schedule_.workspaceBytes = workspace_.Bytes();
    return std::move(schedule_);
  }

 private:
  // What must last through a ranking comes first. A ranking then takes two regions, and ends in the first of them, so
  // the windows reuse the second.
  void PlanStages() {
    const int64_t room = RankingRoom();
    SuppressSpec lists{};
    lists.lists = images_;
    lists.candidates = problem_.candidates;
    lists.limit = problem_.limit;
    lists.pairCost = UprightRule::kPairCost;
    lists.ranking.words = Narrow(entryBytes_ / kWordBytes);
    lists.records.offset = -1;
    const WindowCuts cuts = ChooseWindows(lists);

    // The first window usually ends an image's work. A ranking for it alone pays if its bound is much higher.
    const int64_t first = cuts.lengths.front();
    const uint32_t firstRank = cuts.lengths.size() > 1 ? BoundRank(first) : 0;
    const uint32_t fullRank = BoundRank(problem_.candidates);
    const bool twice = firstRank > 0 && (fullRank > 0 ? fullRank : kScoreSamples) > kSparedByTwoStages * firstRank;

    if (problem_.multiLabel) PlanScan(std::max(fullRank, twice ? firstRank : 0));
    const int64_t firstTable = Take(images_ * kBlockBytes);
    lists.kept = Take(images_ * problem_.limit * kRecordBytes);
    rankingStart_ = workspace_.Next();
    workspace_.MoveTo(rankingStart_ + 2 * room);
    if (!problem_.multiLabel) PlanScan(/*keptSamples=*/0);  // no ranking follows a window
    workspace_.MoveTo(rankingStart_ + room);
    const std::vector<WindowTiling> windows = PlanWindows(workspace_, lists, cuts, chip_);

    const int64_t sliceAnchors = SliceAnchors(room);
    if (twice) PlanStage(sliceAnchors, first, firstTable, {windows.front()});
    PlanStage(sliceAnchors, problem_.candidates, std::nullopt, {windows.begin() + (twice ? 1 : 0), windows.end()});
  }

  int64_t Take(int64_t bytes) { return workspace_.Take(bytes); }

  // How many pieces the busiest core gets, if each image is cut into pieces of so many anchors.
  [[nodiscard]] int64_t Turns(int64_t anchors) const { return CeilDiv(images_ * CeilDiv(anchors_, anchors), cores_); }

  int64_t PlanAllowed() {
    static_assert(kAllowedWordClasses == MulticlassNmsProblem::kWordClasses);
    const auto words = static_cast<int64_t>(problem_.allowed.size());
    if (words == 0) return -1;
    const int64_t allowed = Take(RoundUp(words, kAllowedWords) * int64_t{sizeof(uint64_t)});
    for (int64_t first = 0; first < words; first += kAllowedWords) {
      MulticlassAllowTiling& allow = schedule_.allows.emplace_back();
      allow.to = allowed + first * int64_t{sizeof(uint64_t)};
      std::copy_n(problem_.allowed.begin() + first, std::min<int64_t>(words - first, kAllowedWords), allow.words);
    }
    return allowed;
  }

  void PlanScan(uint32_t keptSamples) {
    MulticlassScanTiling& scan = schedule_.scan;
    MulticlassScores& scores = scan.scores;
    scores.layout = LayoutOf(problem_.scores, 2, 1);
    scores.imageStride = problem_.scores.stride[0];
    scores.allowed = PlanAllowed();
    scores.images = Narrow(images_);
    scores.anchors = Narrow(anchors_);
    scores.classes = Narrow(classes_);
    while (int64_t{1} << scores.classBits < classes_) ++scores.classBits;
    scores.threshold = Operand(chip_, problem_.scoreThreshold);
    scores.multiLabel = problem_.multiLabel;
    scan.tile = ScanShape(scores);
    scan.keptSamples = keptSamples;

    // Ids and samples get their room even where they are not made, since a smaller call may make them.
    scan.best.pitch = RoundUp(anchors_, kBlockWords);
    scan.best.scores = Take(images_ * scan.best.pitch * kWordBytes);
    scan.best.ids = Take(images_ * scan.best.pitch * kWordBytes);
    scan.samples.pitch = kScoreSamples;
    scan.samples.table = Take(images_ * kBlockBytes);
    scan.samples.entries = Take(problem_.multiLabel ? images_ * kScoreSamples * entryBytes_ : 0);

    const int64_t sampled = keptSamples > 0 ? images_ : 0;
    // Memory sets the pace, so the fewest cores that need no more turns are as good as all.
    const int64_t turns = Turns(scan.tile.anchors);
    scan.cores =
        CoresFor(chip_, CeilDiv(images_ * CeilDiv(anchors_, scan.tile.anchors) + (turns == 1 ? sampled : 0), turns));
  }

  // Narrow tiles share the work more evenly. But a row of anchors reads about a line more than it needs, and a tile
  // along the classes should have all of them. Costs are in the time that a core takes to load an anchor's scores.
  [[nodiscard]] ScoreTileShape ScanShape(const MulticlassScores& scores) const {
    const bool alongClasses = ShapeOf(scores, 1, 1).alongClasses;
    const int64_t wasted = alongClasses ? 0 : kLineBytes / BytesOf(scores.layout.type);
    const auto cost = [&](int64_t anchors) {
      const int64_t loading = images_ * (anchors_ + CeilDiv(anchors_, anchors) * wasted) / cores_;
      return loading + Turns(anchors) * (anchors + kLanes) / 2;
    };
    const auto holdsAll = [&](int64_t anchors) {
      return anchors * classes_ <= kScanScores && Fits(ShapeOf(scores, anchors, classes_));
    };
    int64_t anchors = kLanes;
    for (int64_t wider = 2 * kLanes; wider <= kScanAnchors; wider += kLanes) {
      if (cost(wider) < cost(anchors) && (!alongClasses || wider == 2 * kLanes || holdsAll(wider))) anchors = wider;
    }
    int64_t classes = std::min(classes_, kScanScores / anchors);
    while (classes > 1 && !Fits(ShapeOf(scores, anchors, classes))) --classes;
    return ShapeOf(scores, anchors, classes);
  }

  // So many of the samples are very likely to stand for more than `most` candidates.
  [[nodiscard]] uint32_t BoundRank(int64_t most) const {
    const int64_t scores = anchors_ * classes_;
    const double expected = static_cast<double>(most * kScoreSamples) / static_cast<double>(scores);
    const auto rank = static_cast<int64_t>(expected + kSampleMargin * (std::sqrt(expected) + 1));
    const int64_t spared = scores - scores * rank / kScoreSamples;
    return problem_.multiLabel && images_ * spared > cores_ * kSortedPerSample ? Narrow(rank) : 0;
  }

  // All classes of as many anchors as fit, or else some classes of one.
  [[nodiscard]] ScoreTileShape RankShape(const MulticlassScores& scores) const {
    const int64_t most = std::min(kRankClasses, SortCapacity(chip_.family, kCollectedKeys));
    int64_t anchors = classes_ <= most ? kRankAnchors : 1;
    const int64_t classes = std::min(classes_, most);
    while (anchors > 1 && !Fits(ShapeOf(scores, anchors, classes))) anchors /= 2;
    return ShapeOf(scores, anchors, classes);
  }

  static int64_t AnchorsFor(int64_t scores, int64_t perAnchor) {
    return std::clamp<int64_t>(scores / perAnchor, 1, kSliceAnchors);
  }

  [[nodiscard]] int64_t FewestSlices() const { return CeilDiv(anchors_, AnchorsFor(kMostSliceScores, anchorLanes_)); }

  [[nodiscard]] int64_t MostSlices() const {
    const int64_t fewest = FewestSlices();
    return std::clamp(anchors_ / AnchorsFor(kFewestSliceScores, offered_), fewest, fewest + cores_);
  }

  // Each slice of so many anchors becomes a run. The last may be shorter.
  [[nodiscard]] RankSpec SlicesOf(int64_t anchors, int64_t most) const {
    const auto entries = [&](int64_t slice) { return RoundUp(std::min(slice * offered_, most), kBlockWords); };
    RankSpec spec{};
    spec.lists = images_;
    spec.runPitch = entries(anchors);
    spec.length = (anchors_ - 1) / anchors * spec.runPitch + entries((anchors_ - 1) % anchors + 1);
    spec.most = most;
    return spec;
  }

  [[nodiscard]] int64_t ScratchPitch(int64_t anchors) const { return RoundUp(anchors * anchorLanes_, kBlockWords); }

  // Ranking has two arrays of runs, and each core two of scratch. These are the bytes of one of each, with the tables.
  [[nodiscard]] int64_t RankingBytes(int64_t entries, int64_t slices) const {
    return RoundUp(entries * entryBytes_ + 2 * images_ * slices * kBlockBytes, kLineBytes) + 4 * kLineBytes;
  }

  // The most that those take with the fewest slices, or with any number if that is less. It never shrinks as a call
  // grows.
  [[nodiscard]] int64_t RankingRoom() const {
    const int64_t fewest = FewestSlices();
    const int64_t most = MostSlices();
    const int64_t runs =
        std::min(fewest * RoundUp(problem_.candidates, kBlockWords), anchors_ * offered_ + fewest * kBlockWords);
    const int64_t withFewest = images_ * runs + cores_ * std::max(kMostSliceScores, anchorLanes_);
    const int64_t withAny = 2 * images_ * ((anchors_ + most) * anchorLanes_ + most * kBlockWords);
    return RankingBytes(std::min(withFewest, withAny), most);
  }

  // More slices mean more merging, so they must spare the busiest core a tenth of its work.
  [[nodiscard]] int64_t SliceAnchors(int64_t room) const {
    int64_t best = CeilDiv(anchors_, FewestSlices());
    for (int64_t slices = FewestSlices() + 1, most = MostSlices(); slices <= most; ++slices) {
      const int64_t anchors = CeilDiv(anchors_, slices);
      const int64_t entries = images_ * SlicesOf(anchors, problem_.candidates).length +
                              CoresFor(chip_, images_ * slices) * ScratchPitch(anchors);
      const bool fits = RankingBytes(entries, slices) <= room;
      if (fits && 10 * Turns(anchors) * anchors < 9 * Turns(best) * best) best = anchors;
    }
    return best;
  }

  // With a `table` of its own, the stage's counts outlast the next ranking.
  void PlanStage(int64_t sliceAnchors, int64_t most, std::optional<int64_t> table,
                 const std::vector<WindowTiling>& windows) {
    const RankSpec spec = SlicesOf(sliceAnchors, most);
    workspace_.MoveTo(rankingStart_);
    Ranking ranking = PlanRanking(workspace_, spec, chip_);
    if (table) (ranking.merges.empty() ? ranking.runs : ranking.merges.back().to).table = ranking.table = *table;

    MulticlassStage stage;
    stage.ranks = PlanRanks(sliceAnchors, spec, ranking);
    stage.merges = ranking.merges;
    for (WindowTiling window : windows) {
      window.lists.table = ranking.table;
      window.lists.ranking = ranking.entries;
      stage.windows.push_back(FetchOf(window));
    }
    schedule_.stages.push_back(std::move(stage));
  }

  std::vector<MulticlassRankTiling> PlanRanks(int64_t sliceAnchors, const RankSpec& spec, const Ranking& ranking) {
    MulticlassRankTiling rank{};
    rank.scan = schedule_.scan;
    rank.tile = RankShape(rank.scan.scores);
    rank.slices = Narrow(CeilDiv(anchors_, sliceAnchors));
    rank.sliceAnchors = Narrow(sliceAnchors);
    rank.cores = CoresFor(chip_, images_ * rank.slices);
    rank.most = Narrow(spec.most);
    rank.scratchPitch = ScratchPitch(sliceAnchors);
    rank.scratch = Take(2 * rank.scratchPitch * entryBytes_ * rank.cores);
    rank.to = ranking.runs;
    rank.runPitch = Narrow(spec.runPitch);
    rank.firstCounts = Take(images_ * rank.slices * kBlockBytes);
    rank.boundRank = BoundRank(spec.most);
    if (!schedule_.stages.empty()) {
      rank.earlierMost = schedule_.stages.back().ranks.front().most;
      rank.earlierTable = schedule_.stages.back().windows.front().window.lists.table;
    }
    MulticlassRankTiling again = rank;
    again.again = true;
    return rank.boundRank > 0 ? std::vector{rank, again} : std::vector{rank};
  }

  [[nodiscard]] WindowCuts ChooseWindows(const SuppressSpec& lists) const {
    // Few of the best classes pass a usual threshold.
    const int64_t soonFetched = std::min(kFetchedPerCore * cores_ / images_, kLongWindow);
    WindowCuts cuts = LongWindows(lists, chip_, /*single=*/!problem_.multiLabel && lists.candidates <= soonFetched);
    if (lists.limit > kLowLimit) {  // it keeps the room of long ones, which a lower limit needs
      cuts.lengths = ShortWindows(lists, chip_).lengths;
      cuts.compares = true;
    }
    return cuts;
  }

  [[nodiscard]] MulticlassFetchTiling FetchOf(const WindowTiling& window) const {
    MulticlassFetchTiling fetch{};
    fetch.window = window;
    fetch.rule = UprightRuleOf(static_cast<float>(problem_.iouThreshold), /*labelWords=*/problem_.agnostic ? 0 : 1);
    fetch.prunes = std::exchange(fetch.window.pruneCores, 0) > 0;
    fetch.boxes = LayoutOf(problem_.boxes, 1, 3);
    fetch.imageStride = problem_.boxes.stride[0];
    fetch.classStride = problem_.boxes.stride[2];
    fetch.cores = CoresFor(chip_, images_ * CeilDiv(window.length, kGroupBoxes));
    fetch.classBits = schedule_.scan.scores.classBits;
    fetch.format = problem_.format;
    return fetch;
  }

  void PlanEmit() {
    const int64_t rows = problem_.keptScores.shape[1];
    MulticlassEmitTiling& emit = schedule_.emit;
    // An image's count is a run of one.
    emit.cores = std::min(CoresFor(chip_, images_ * std::max<int64_t>(CeilDiv(rows, kEmitRows), 1)),
                          StoringCores(chip_, problem_.labels, /*shortestRun=*/1));
    emit.images = Narrow(images_);
    emit.rows = Narrow(rows);
    emit.table = -1;
    if (!schedule_.stages.empty()) {
      emit.table = schedule_.stages.back().windows.back().window.lists.table;
      emit.kept = schedule_.stages.back().windows.back().window.lists.kept;
    }
    emit.imageStride = problem_.keptBoxes.stride[0];
    emit.boxes = LayoutOf(problem_.keptBoxes, 1, 2);
    emit.scores = LayoutOf(problem_.keptScores, 0, 1);
    emit.labels = LayoutOf(problem_.labels, 0, 1);
    emit.indices = LayoutOf(problem_.indices, 0, 1);
    emit.counts = LayoutOf(problem_.counts, 0);
  }

  const MulticlassNmsProblem& problem_;
  Chip chip_;
  int64_t cores_;
  int64_t entryBytes_;
  int64_t images_;
  int64_t classes_;
  int64_t anchors_;
  int64_t offered_;      // candidates by each anchor
  int64_t anchorLanes_;  // that they take in a core's scratch
  int64_t rankingStart_ = 0;
  Workspace workspace_;
  MulticlassSchedule schedule_{};
};

}  // namespace

MulticlassSchedule Tile(const MulticlassNmsProblem& problem, const Chip& chip) { return Planner(problem, chip).Plan(); }

}  // namespace geomops
