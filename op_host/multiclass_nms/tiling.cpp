#include "op_host/multiclass_nms/tiling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "op_host/lib/tiling.h"
#include "op_host/nms/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kLanes = 64;

constexpr int64_t kFewestSliceScores = 1 << 14;
constexpr int64_t kMostSliceScores = 1 << 18;  // bounds the cores' scratch
constexpr int64_t kSortedPerSample = 1 << 14;  // a sample and its second launch take as long as a core sorts so many
constexpr double kSampleMargin = 4;            // standard deviations

// One core soon reaches a low limit, so there it pays to save launches. Higher limits get NMS's own windows.
constexpr int64_t kLowLimit = 512;
constexpr int64_t kWindowGrowth = 4;
constexpr int64_t kWindowPerCore = 2000;   // candidates that a core prunes in the time of a few windows' launches
constexpr int64_t kFetchedPerCore = 6000;  // likewise, that it fetches
constexpr int64_t kLongWindow = 1 << 14;   // for one core to select from, should most survive
constexpr int64_t kCoresPerShared = 8;     // with fewer for each image, one core is as fast as its share of all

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
        entryBytes_(TraitsOf(chip.family).entryWords * kWordBytes),
        images_(problem.scores.shape[0]),
        classes_(problem.scores.shape[1]),
        anchors_(problem.scores.shape[2]),
        offered_(problem.multiLabel ? classes_ : 1) {}

  MulticlassSchedule Plan() {
    if (images_ > 0 && problem_.limit > 0) {
      const std::vector<NmsWindowTiling> windows = PlanWindows();
      PlanScan();
      const NmsItems ranking = PlanRanking(windows.front().lists.table);
      for (const NmsWindowTiling& window : windows) PlanFetch(window, ranking);
    }
    PlanEmit();
    return std::move(schedule_);
  }

 private:
  int64_t Take(int64_t bytes) { return TakeRegion(schedule_.workspaceBytes, bytes); }

  // How many pieces the busiest core gets, if each image is cut into pieces of so many anchors.
  [[nodiscard]] int64_t Turns(int64_t anchors) const { return CeilDiv(images_ * CeilDiv(anchors_, anchors), cores_); }

  [[nodiscard]] std::vector<int64_t> FewWindows() const {
    const int64_t candidates = problem_.candidates;
    const auto perImage = [&](int64_t perCore) { return std::min(perCore * cores_ / images_, kLongWindow); };
    // Few of the best classes pass a usual threshold.
    if (!problem_.multiLabel && candidates <= perImage(kFetchedPerCore)) return {candidates};
    std::vector<int64_t> lengths;
    int64_t length = kWindowGrowth * std::max(problem_.limit, kLanes);
    for (int64_t begin = 0; begin < candidates; begin += lengths.back()) {
      lengths.push_back(candidates - begin < 2 * length ? candidates - begin : RoundUp(length, kNmsGroupBoxes));
      length = std::max(length * kWindowGrowth, perImage(kWindowPerCore));
    }
    return lengths;
  }

  std::vector<NmsWindowTiling> PlanWindows() {
    NmsProblem lists{};
    lists.scores.shape = {images_, 1, problem_.candidates};
    if (!problem_.agnostic) lists.labels = View<1>{nullptr, ElementType::kInt32, {}, {}};
    lists.limit = problem_.limit;
    lists.iouThreshold = problem_.iouThreshold;
    NmsSchedule alone = problem_.limit <= kLowLimit
                            ? TileWindows(lists, chip_, FewWindows(), images_ * kCoresPerShared <= cores_)
                            : TileWindows(lists, chip_, {}, /*shares=*/true);
    schedule_.workspaceBytes = alone.workspaceBytes;
    return std::move(alone.windows);
  }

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

  void PlanScan() {
    MulticlassScanTiling& scan = schedule_.scan;
    uint32_t classBits = 0;
    while (int64_t{1} << classBits < classes_) ++classBits;
    scan.scores = {LayoutOf(problem_.scores, 2, 1),
                   problem_.scores.stride[0],
                   PlanAllowed(),
                   Narrow(images_),
                   Narrow(anchors_),
                   Narrow(classes_),
                   classBits,
                   Operand(chip_, problem_.scoreThreshold),
                   problem_.multiLabel};
    scan.tile = ScanShape(scan.scores);
    const int64_t pitch = RoundUp(anchors_, kBlockWords);
    scan.best = {Take(images_ * pitch * kWordBytes), Take(problem_.multiLabel ? 0 : images_ * pitch * kWordBytes),
                 pitch};
    scan.boundRank = BoundRank();
    const int64_t sampled = scan.boundRank > 0 ? images_ : 0;
    scan.samples = {Take(sampled * kBlockBytes), Take(sampled * kScoreSamples * entryBytes_), kScoreSamples};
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

  // So many of the samples are very likely to stand for more than all the candidates that may take part.
  [[nodiscard]] uint32_t BoundRank() const {
    const int64_t scores = anchors_ * classes_;
    const double expected = static_cast<double>(problem_.candidates * kScoreSamples) / static_cast<double>(scores);
    const auto rank = static_cast<int64_t>(expected + kSampleMargin * (std::sqrt(expected) + 1));
    const int64_t spared = scores - scores * rank / kScoreSamples;
    return problem_.multiLabel && images_ * spared > cores_ * kSortedPerSample ? Narrow(rank) : 0;
  }

  // All classes of as many anchors as fit, or else some classes of one.
  [[nodiscard]] ScoreTileShape RankShape(const MulticlassScores& scores) const {
    const int64_t most = std::min(kRankClasses, SortCapacity(chip_.family, kRunCandidates));
    int64_t anchors = classes_ <= most ? kRankAnchors : 1;
    const int64_t classes = std::min(classes_, most);
    while (anchors > 1 && !Fits(ShapeOf(scores, anchors, classes))) anchors /= 2;
    return ShapeOf(scores, anchors, classes);
  }

  // More slices mean more merging, so they must spare the busiest core a tenth of its work.
  [[nodiscard]] int64_t SliceAnchors() const {
    const auto anchorsFor = [&](int64_t scores) { return std::clamp<int64_t>(scores / offered_, 1, kSliceAnchors); };
    const int64_t fewest = CeilDiv(anchors_, anchorsFor(kMostSliceScores));
    const int64_t most = std::min(fewest + cores_, anchors_ / anchorsFor(kFewestSliceScores));
    int64_t best = CeilDiv(anchors_, fewest);
    for (int64_t slices = fewest + 1; slices <= most; ++slices) {
      const int64_t anchors = CeilDiv(anchors_, slices);
      if (10 * Turns(anchors) * anchors < 9 * Turns(best) * best) best = anchors;
    }
    return best;
  }

  // Returns where the ranking ends up. Its lengths go to `table`.
  NmsItems PlanRanking(int64_t table) {
    const int64_t anchors = SliceAnchors();
    const int64_t slices = CeilDiv(anchors_, anchors);
    const int64_t pitch = RoundUp(std::min(anchors * offered_, problem_.candidates), kBlockWords);
    const auto takeRuns = [&](bool wanted) {
      const int64_t runs = wanted ? images_ * slices : 0;
      return NmsRuns{Take(runs * kBlockBytes), Take(runs * pitch * entryBytes_), slices * pitch};
    };
    NmsRuns from = takeRuns(true);
    NmsRuns to = takeRuns(slices > 1);
    if (slices == 1) from.table = table;

    const MulticlassScanTiling& scan = schedule_.scan;
    const uint32_t cores = CoresFor(chip_, images_ * slices);
    const int64_t scratchPitch = RoundUp(anchors * (offered_ > 1 ? RoundUp(offered_, kBlockWords) : 1), kBlockWords);
    MulticlassRankTiling rank{scan,
                              cores,
                              RankShape(scan.scores),
                              Narrow(slices),
                              Narrow(anchors),
                              Narrow(problem_.candidates),
                              Take(2 * scratchPitch * entryBytes_ * cores),
                              scratchPitch,
                              {from.table, from.entries, pitch},
                              Take(scan.boundRank > 0 ? images_ * slices * kBlockBytes : 0),
                              /*again=*/false};
    schedule_.ranks.push_back(rank);
    rank.again = true;
    if (scan.boundRank > 0) schedule_.ranks.push_back(rank);

    for (int64_t ways = 1; ways < slices; ways *= kNmsMergeWays) {
      const int64_t merges = CeilDiv(slices, ways * kNmsMergeWays);
      if (merges == 1) to.table = table;
      schedule_.merges.push_back({CoresFor(chip_, images_ * merges), Narrow(images_), Narrow(slices * pitch),
                                  Narrow(ways * pitch), Narrow(problem_.candidates), from, to});
      std::swap(from, to);
    }
    return {from.entries, from.pitch, Narrow(entryBytes_ / kWordBytes)};
  }

  void PlanFetch(const NmsWindowTiling& window, const NmsItems& ranking) {
    const View<4>& boxes = problem_.boxes;
    schedule_.windows.push_back({window, ranking, LayoutOf(boxes, 1, 3), boxes.stride[0], boxes.stride[2],
                                 CoresFor(chip_, images_ * CeilDiv(window.length, kNmsGroupBoxes)),
                                 schedule_.scan.scores.classBits, problem_.format});
  }

  void PlanEmit() {
    const int64_t rows = problem_.keptScores.shape[1];
    const bool selects = !schedule_.windows.empty();
    const NmsLists lists = selects ? schedule_.windows.front().window.lists : NmsLists{};
    // An image's count is a run of one.
    const uint32_t cores = StoringCores(chip_, problem_.labels, /*shortestRun=*/1);
    schedule_.emit = {std::min(CoresFor(chip_, images_ * std::max<int64_t>(CeilDiv(rows, kNmsEmitRows), 1)), cores),
                      Narrow(images_),
                      Narrow(rows),
                      selects ? lists.table : -1,
                      lists.kept,
                      problem_.keptBoxes.stride[0],
                      LayoutOf(problem_.keptBoxes, 1, 2),
                      LayoutOf(problem_.keptScores, 0, 1),
                      LayoutOf(problem_.labels, 0, 1),
                      LayoutOf(problem_.indices, 0, 1),
                      LayoutOf(problem_.counts, 0)};
  }

  const MulticlassNmsProblem& problem_;
  Chip chip_;
  int64_t cores_;
  int64_t entryBytes_;
  int64_t images_;
  int64_t classes_;
  int64_t anchors_;
  int64_t offered_;  // candidates by each anchor
  MulticlassSchedule schedule_{};
};

}  // namespace

MulticlassSchedule Tile(const MulticlassNmsProblem& problem, const Chip& chip) { return Planner(problem, chip).Plan(); }

}  // namespace geomops
