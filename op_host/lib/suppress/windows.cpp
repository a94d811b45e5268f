#include "op_host/lib/suppress/windows.h"

#include <algorithm>

namespace geomops {
namespace {

// Windows start at a few times the limit, which usually ends the call's work, and grow by the same factor.
constexpr int64_t kWindowGrowth = 4;

// A pair within a window costs more than one between two. So short windows stop growing at the largest of four lengths:
constexpr int64_t kTurnsPerWindow = 2;             // so many groups for each core, or one if pairs are dear;
constexpr int64_t kFewPairs = int64_t{1} << 24;    // this many pairs of a candidate and a box within the limit;
constexpr int64_t kUsualWindows = 10;              // that part of all candidates, as far as compare can take it;
constexpr int64_t kMostWindows = 40;               // and that part in any case.
constexpr int64_t kSlotBytes = int64_t{48} << 20;  // for all lists, unless their rankings take more

constexpr int64_t kPrunedPerCore = 2000;  // candidates, in the time of a few windows' launches
constexpr int64_t kCoresPerCompared = 8;  // in long windows, one core is as fast as a share of fewer

// A list alone on a core skips the pairs that are far apart or already settled, which makes it this much faster.
constexpr int64_t kCostOfComparing = 3;
constexpr int64_t kFewestCompared = 192;   // survivors; one core is done with fewer as soon as all are
constexpr int64_t kComparedPerLimit = 8;   // of more survivors, few are ever looked at
constexpr int64_t kUsualCompared = 12288;  // only a very long ranking needs the room for more
constexpr int64_t kAllBitmapBytes = int64_t{48} << 20;

// Microseconds of one core.
constexpr double kFetchingGroup = 1.2;
constexpr double kTestingBitmap = 0.65;  // by the upright rule

int64_t MostCompared(int64_t candidates) {
  return std::clamp<int64_t>(RoundUp(candidates / kUsualWindows, kGroupBoxes), kUsualCompared, kMostCompared);
}

int64_t GroupsOf(int64_t boxes) { return CeilDiv(boxes, kGroupBoxes); }

// `next(begin)` proposes each length. A short rest is not worth its launches, so it joins the window before it, unless
// that would take the window past `bound`. So the last one can be twice as long as proposed.
template <typename Next>
std::vector<int64_t> Cut(int64_t candidates, int64_t bound, Next next) {
  std::vector<int64_t> lengths;
  for (int64_t rest = candidates; rest > 0; rest -= lengths.back()) {
    const int64_t length = next(candidates - rest);
    lengths.push_back(rest < 2 * length && (rest <= bound || length > bound) ? rest : length);
  }
  return lengths;
}

// It takes its room even where it is not launched, since a smaller call may launch it.
Comparison PlanComparison(Workspace& workspace, const SuppressSpec& spec, int64_t longest, const Chip& chip) {
  const bool dearPairs = spec.pairCost > 1;  // then it pays for even two groups, whatever the limit
  const int64_t fewest = dearPairs ? kGroupBoxes + 1 : kFewestCompared;
  const int64_t limit = dearPairs ? std::max(spec.limit, kFewestCompared) : spec.limit;
  const int64_t most = std::min<int64_t>({spec.candidates, kComparedPerLimit * limit, MostCompared(spec.candidates)});
  const int64_t share = std::min<int64_t>({chip.vectorCores / kCostOfComparing, spec.lists + 1, kMostComparedLists});
  if (share < 2 || std::min(limit, most) < fewest) return {};

  // Fewer than `share` lists are compared, and one of g groups has (g + 1) / 2 bitmaps for each.
  const int64_t allGroups = (share - 1) * GroupsOf(most);
  const int64_t groups = spec.spread > 0 ? std::min(allGroups, GroupsOf(spec.candidates) + share) : allGroups;
  const int64_t bitmaps = std::min(groups * (GroupsOf(most) + 1) / 2, kAllBitmapBytes / kBitmapBytes);

  Comparison comparison{};
  comparison.share = Narrow(share);
  comparison.fewestSurvivors = Narrow(fewest);
  comparison.mostSurvivors = Narrow(std::min(most, longest));
  comparison.mostBitmaps = Narrow(bitmaps);
  comparison.table = workspace.Take(share * kBlockBytes);
  comparison.bitmaps = workspace.Take(bitmaps * kBitmapBytes);
  return longest >= fewest ? comparison : Comparison{};
}

BoxLists PlanLists(Workspace& workspace, const SuppressSpec& spec, int64_t longest, int64_t slotRoom) {
  const bool parts = spec.spread > 0;
  const int64_t slotRecords = parts ? spec.spread : slotRoom;
  const int64_t keptRecords = parts ? spec.spread : spec.lists * spec.limit;

  BoxLists lists{};
  lists.count = Narrow(spec.lists);
  lists.limit = Narrow(spec.limit);
  lists.table = spec.table;
  lists.records = spec.records;
  lists.ranking = spec.ranking;
  lists.slots = {workspace.Take(slotRecords * kRecordBytes), parts ? 0 : longest, kRecordWords};
  // Each list may end in a slot that is not full.
  lists.slotTable = workspace.Take((slotRecords / kGroupBoxes + spec.lists) * kBlockBytes);
  lists.slotPitch = parts ? 1 : GroupsOf(longest);
  lists.kept = {spec.kept ? *spec.kept : workspace.Take(keptRecords * kRecordBytes), parts ? 0 : spec.limit,
                kRecordWords};
  lists.reaching = parts ? workspace.Take((spec.lists + 1) * kBlockBytes) : 0;
  return lists;
}

// A list that is compared takes a core besides its turn among the others. Few parts can be long enough for a late
// window.
uint32_t SelectCores(const SuppressSpec& spec, const WindowTiling& window, const Chip& chip) {
  const int64_t lists = spec.spread > 0 ? std::min(spec.candidates / (window.begin + 1), spec.lists) : spec.lists;
  return CoresFor(chip, lists > 1 ? lists + std::min<int64_t>(window.comparison.share, lists) : 1);
}

}  // namespace

WindowCuts ShortWindows(const SuppressSpec& spec, const Chip& chip) {
  const int64_t turn = int64_t{chip.vectorCores} * kGroupBoxes;  // a group for each core
  const int64_t lists = spec.spread > 0 ? 1 : spec.lists;
  const int64_t allCandidates = lists * spec.candidates;
  const int64_t room = std::max(allCandidates * spec.ranking.words * kWordBytes, kSlotBytes) / kRecordBytes;
  const int64_t fitting = std::max<int64_t>(room / lists / 2, 1);
  const int64_t most = MostCompared(spec.candidates);
  const int64_t longest =
      std::max({CeilDiv(kTurnsPerWindow, spec.pairCost) * turn, kFewPairs / spec.pairCost / spec.limit,
                std::min(spec.candidates / kUsualWindows, most), spec.candidates / kMostWindows});

  int64_t length = std::min(spec.limit, turn / kWindowGrowth / spec.pairCost);
  const auto next = [&](int64_t /*begin*/) {
    length = RoundUp(std::min({std::max<int64_t>(length, 1) * kWindowGrowth, longest, fitting}), kGroupBoxes);
    return length;
  };

  WindowCuts cuts{};
  cuts.lengths = Cut(spec.candidates, /*bound=*/std::min(most, longest * 7 / 5), next);
  cuts.slotRoom = std::min(allCandidates, room + lists * 2 * kGroupBoxes);
  cuts.compares = true;
  return cuts;
}

WindowCuts LongWindows(const SuppressSpec& spec, const Chip& chip, bool single) {
  const int64_t pruned = std::min(kPrunedPerCore * chip.vectorCores / spec.lists, kLongWindow);
  int64_t length = kWindowGrowth * std::max<int64_t>(spec.limit, kGroupBoxes);
  const auto next = [&](int64_t begin) {
    if (begin > 0) length = std::max(length * kWindowGrowth, pruned);
    return RoundUp(length, kGroupBoxes);
  };

  WindowCuts cuts{};
  cuts.lengths = single ? std::vector{spec.candidates} : Cut(spec.candidates, /*bound=*/0, next);
  cuts.slotRoom = spec.lists * spec.candidates;
  cuts.compares = spec.lists * kCoresPerCompared <= chip.vectorCores;
  return cuts;
}

std::vector<WindowTiling> PlanWindows(Workspace& workspace, const SuppressSpec& spec, const WindowCuts& cuts,
                                      const Chip& chip) {
  const int64_t longest = *std::max_element(cuts.lengths.begin(), cuts.lengths.end());
  WindowTiling window{};
  window.lists = PlanLists(workspace, spec, longest, cuts.slotRoom);
  const Comparison comparison = PlanComparison(workspace, spec, longest, chip);
  if (cuts.compares) window.comparison = comparison;

  std::vector<WindowTiling> windows;
  for (const int64_t length : cuts.lengths) {
    const int64_t bitmaps = BitmapsOf(Narrow(GroupsOf(std::min<int64_t>(length, comparison.mostSurvivors))));
    const bool inSlots = spec.records.offset < 0 && windows.empty();  // and nothing is kept yet to prune by
    const int64_t groups = spec.spread > 0 ? GroupsOf(spec.candidates) : spec.lists * GroupsOf(length);
    const double testing = kTestingBitmap * static_cast<double>(spec.pairCost);
    const double pruning = testing * static_cast<double>(GroupsOf(std::min<int64_t>(window.begin, spec.limit)));
    window.pruneCores = inSlots ? 0 : CoresFor(chip, groups, kFetchingGroup + pruning);
    window.compareCores = window.comparison.share > 0 ? CoresFor(chip, spec.lists * bitmaps, testing) : 0;
    window.selectCores = SelectCores(spec, window, chip);
    window.length = Narrow(length);
    windows.push_back(window);
    window.begin += window.length;
  }
  return windows;
}

std::vector<WindowTiling> PlanFastWindows(Workspace& workspace, const SuppressSpec& spec, const WindowCuts& cuts,
                                          const Chip& chip) {
  // Windows save work only where the limit may be reached early, and a turn of the cores takes no longer than a group.
  const bool single = spec.limit == spec.candidates || GroupsOf(spec.candidates) <= chip.vectorCores;
  const WindowCuts own{single ? std::vector{spec.candidates} : cuts.lengths, spec.candidates, /*compares=*/false};
  std::vector<WindowTiling> windows = PlanWindows(workspace, spec, own, chip);

  // A prune of lists that have kept nothing, into slots of its own.
  WindowTiling arrange{};
  arrange.lists = windows.front().lists;
  arrange.lists.slots.offset = workspace.Take(std::max(spec.spread, spec.candidates) * kRecordBytes);
  arrange.length = Narrow(spec.candidates);
  arrange.pruneCores = CoresFor(chip, GroupsOf(spec.candidates), kFetchingGroup);
  for (WindowTiling& window : windows) {
    window.ranked = arrange.lists.slots;
    window.pruneCores = CoresFor(chip, GroupsOf(spec.spread > 0 ? spec.candidates : window.length));
  }
  windows.insert(windows.begin(), arrange);
  return windows;
}

}  // namespace geomops
