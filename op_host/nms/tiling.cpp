#include "op_host/nms/tiling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "op_host/ascend/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kRegionAlignment = 512;  // copies are fastest from such addresses
constexpr int64_t kCountBytes = sizeof(int32_t);

// Windows start at a few times the limit, which usually ends the call's work, and grow by the same factor.
constexpr int64_t kWindowGrowth = 4;
constexpr int64_t kLongestFirstWindow = 2048;  // nothing prunes it, so one core does all of its work
// One core compares a window with the boxes kept within it. Past this many pairs, two more launches are cheaper.
constexpr int64_t kSerialPairs = int64_t{1} << 24;
constexpr int64_t kSerialWindow = 4096;  // a window that may be kept whole reaches them at this length
constexpr int64_t kMostWindows = 64;     // of the longest length; that leaves one core a 64th of the pairs
constexpr int64_t kSurvivorBytes = int64_t{48} << 20;

struct Extents {
  int64_t batches;
  int64_t classes;
  int64_t lists;
  int64_t boxes;
  int64_t limit;
};

uint32_t Narrow(int64_t value) { return static_cast<uint32_t>(value); }

uint32_t CoresFor(int64_t pieces, const Chip& chip) { return Narrow(std::clamp<int64_t>(pieces, 1, chip.vectorCores)); }

NmsRule RuleOf(const NmsProblem& problem) {
  const float threshold = problem.iouThreshold;
  // Any float above the threshold will do; this floor keeps the products clear of subnormals.
  const float sureFactor = std::max(std::nextafter(threshold, 2.0F), 0x1p-64F);
  uint8_t labelWords = 0;
  if (problem.labels) labelWords = problem.labels->type == ElementType::kInt64 ? 2 : 1;
  return {threshold, sureFactor, threshold == 0.0F || threshold == 1.0F, labelWords};
}

int64_t LongestWindow(const Extents& extents) {
  const int64_t forSpeed = std::max({kSerialWindow, kSerialPairs / extents.limit, extents.boxes / kMostWindows});
  // Survivors take the place of the spare entries, and may grow it to a fixed size. The last window can be double.
  const int64_t bytesPerList = std::max(extents.boxes * kNmsEntryBytes, kSurvivorBytes / extents.lists);
  return std::min(forSpeed, CeilDiv(bytesPerList / 2, kNmsRecordBytes));
}

NmsPackTiling TilePack(const NmsProblem& problem, const Extents& extents, const Chip& chip) {
  const Layout labels = problem.labels ? LayoutOf(*problem.labels, 0) : Layout{1, 1, ElementType::kInt32};
  return {CoresFor(extents.batches * CeilDiv(extents.boxes, kNmsPackBoxes), chip),
          LayoutOf(problem.boxes, 1, 2),
          labels,
          problem.boxes.stride[0],
          Narrow(extents.batches),
          Narrow(extents.boxes),
          problem.format,
          problem.labels.has_value()};
}

NmsSortTiling TileSort(const NmsProblem& problem, const Extents& extents, const Chip& chip) {
  const float threshold = problem.scoreThreshold.value_or(-std::numeric_limits<float>::infinity());
  return {CoresFor(extents.lists * CeilDiv(extents.boxes, kNmsSortScores), chip),
          LayoutOf(problem.scores, 2, 1),
          problem.scores.stride[0],
          Narrow(extents.lists),
          Narrow(extents.classes),
          Narrow(extents.boxes),
          threshold,
          !problem.scoreThreshold};
}

std::vector<NmsMergeTiling> TileMerges(const Extents& extents, const Chip& chip) {
  std::vector<NmsMergeTiling> merges;
  for (int64_t pitch = kNmsSortScores; pitch < extents.boxes; pitch *= kNmsMergeWays) {
    merges.push_back({CoresFor(extents.lists * CeilDiv(extents.boxes, pitch * kNmsMergeWays), chip),
                      Narrow(extents.lists), Narrow(extents.boxes), Narrow(pitch)});
  }
  return merges;
}

std::vector<NmsWindowTiling> TileWindows(const NmsRule& rule, const Extents& extents, const Chip& chip) {
  std::vector<NmsWindowTiling> windows;
  int64_t length = std::min(extents.limit, kLongestFirstWindow / kWindowGrowth);
  for (int64_t begin = 0; begin < extents.boxes; begin += length) {
    const int64_t groups = CeilDiv(std::min(length * kWindowGrowth, LongestWindow(extents)), kNmsGroupBoxes);
    length = groups * kNmsGroupBoxes;
    if (extents.boxes - begin < 2 * length) length = extents.boxes - begin;  // a short rest is not worth its launches
    windows.push_back({CoresFor(extents.lists * CeilDiv(length, kNmsGroupBoxes), chip), CoresFor(extents.lists, chip),
                       Narrow(extents.lists), Narrow(extents.classes), Narrow(extents.boxes), Narrow(extents.limit),
                       Narrow(begin), Narrow(length), rule});
  }
  return windows;
}

NmsEmitTiling TileEmit(const NmsProblem& problem, const Extents& extents, const Chip& chip) {
  const int64_t paddedRows = problem.padded ? problem.selected.shape[0] : 0;
  const int64_t tiles = extents.lists * CeilDiv(extents.limit, kNmsEmitRows) + CeilDiv(paddedRows, kNmsEmitRows);
  return {CoresFor(tiles, chip),
          LayoutOf(problem.selected, 0, 1),
          paddedRows,
          Narrow(problem.selected.shape[1]),
          Narrow(extents.lists),
          Narrow(extents.classes),
          Narrow(extents.limit),
          problem.count ? problem.count->type : ElementType::kInt32,
          problem.count.has_value()};
}

NmsWorkspace LayOutWorkspace(const Extents& extents, const NmsSchedule& schedule) {
  int64_t window = 0;
  for (const NmsWindowTiling& tiling : schedule.windows) window = std::max<int64_t>(window, tiling.length);
  const int64_t runs = CeilDiv(extents.boxes, kNmsSortScores);
  const int64_t entryBytes = extents.boxes * kNmsEntryBytes;

  NmsWorkspace workspace{};
  const auto take = [&workspace](int64_t bytes) {
    const uint64_t start = workspace.bytes;
    workspace.bytes += static_cast<uint64_t>(RoundUp(bytes, kRegionAlignment));
    return start;
  };
  workspace.records = take(extents.batches * extents.boxes * kNmsRecordBytes);
  workspace.ranking = take(extents.lists * entryBytes);
  workspace.rankedCounts = take(extents.lists * runs * kCountBytes);
  workspace.spare = take(extents.lists * std::max(entryBytes, window * kNmsRecordBytes));
  workspace.spareCounts = take(extents.lists * std::max(runs, CeilDiv(window, kNmsGroupBoxes)) * kCountBytes);
  workspace.kept = take(extents.lists * extents.limit * kNmsRecordBytes);
  workspace.keptCounts = take(extents.lists * kCountBytes);
  return workspace;
}

}  // namespace

NmsSchedule Tile(const NmsProblem& problem, const Chip& chip) {
  const auto [batches, classes, boxes] = problem.scores.shape;
  const Extents extents{batches, classes, problem.limit > 0 ? batches * classes : 0, boxes, problem.limit};
  NmsSchedule schedule{};
  schedule.emit = TileEmit(problem, extents, chip);
  if (extents.lists == 0) return schedule;

  schedule.pack = TilePack(problem, extents, chip);
  schedule.sort = TileSort(problem, extents, chip);
  schedule.merges = TileMerges(extents, chip);
  schedule.windows = TileWindows(RuleOf(problem), extents, chip);
  schedule.workspace = LayOutWorkspace(extents, schedule);
  return schedule;
}

}  // namespace geomops
