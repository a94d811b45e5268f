#include <algorithm>
#include <vector>

#include "op_host/nms/tiling.h"
#include "tests/tiling/expect.h"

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

void CheckSchedule(int64_t batches, int64_t classes, int64_t boxes, int64_t limit, const Chip& chip) {
  const NmsSchedule schedule = Tile(Dense(batches, classes, boxes, limit), chip);
  const std::initializer_list<int64_t> sizes{batches, classes, boxes, limit, chip.vectorCores};
  const int64_t lists = batches * classes;
  std::vector<uint32_t> cores{schedule.pack.cores, schedule.sort.cores, schedule.emit.cores};

  int64_t runLength = kNmsSortScores;
  for (const NmsMergeTiling& merge : schedule.merges) {
    Expect(merge.runPitch == runLength && runLength < boxes, "each merge takes the runs of the one before", sizes);
    runLength *= kNmsMergeWays;
    cores.push_back(merge.cores);
  }
  Expect(runLength >= boxes, "merging ends with one run", sizes);

  int64_t covered = 0;
  int64_t longest = 0;
  for (const NmsWindowTiling& window : schedule.windows) {
    Expect(window.begin == covered && window.length > 0, "each window starts where the last one ended", sizes);
    covered += window.length;
    longest = std::max<int64_t>(longest, window.length);
    cores.insert(cores.end(), {window.pruneCores, window.selectCores});
  }
  Expect(covered == boxes, "the windows cover the ranking", sizes);
  Expect(schedule.windows.size() <= 80, "the launches are bounded", sizes);
  for (const uint32_t count : cores) Expect(count >= 1 && count <= chip.vectorCores, "the cores exist", sizes);

  const NmsWorkspace& at = schedule.workspace;
  const auto holds = [](uint64_t begin, uint64_t end, int64_t bytes) {
    return begin % 512 == 0 && end >= begin + static_cast<uint64_t>(bytes);
  };
  Expect(holds(at.records, at.ranking, batches * boxes * 32), "the records fit", sizes);
  Expect(holds(at.ranking, at.rankedCounts, lists * boxes * 8), "the ranking fits", sizes);
  Expect(holds(at.spare, at.spareCounts, lists * std::max(boxes * 8, longest * 32)), "runs and survivors fit", sizes);
  Expect(holds(at.kept, at.keptCounts, lists * limit * 32), "the kept boxes fit", sizes);
  const int64_t bound = 32 * batches * boxes + lists * (17 * boxes + 32 * limit + 2048) + (int64_t{64} << 20);
  Expect(holds(0, bound, static_cast<int64_t>(at.bytes)), "the workspace is within its stated bound", sizes);
}

void CheckNothingToSelect(const NmsProblem& problem) {
  const NmsSchedule schedule = Tile(problem, {48});
  Expect(schedule.windows.empty() && schedule.workspace.bytes == 0, "an empty call needs no workspace");
  Expect(schedule.emit.cores >= 1 && schedule.emit.lists == 0, "an empty call still writes its count");
}

void CheckAll() {
  for (const Chip& chip : kChips) {
    for (const int64_t boxes : {1, 63, 64, 65, 4095, 4096, 4097, 16'384, 16'385, 100'000, 370'752, 1 << 30}) {
      for (const int64_t limit : {int64_t{1}, std::min<int64_t>(boxes, 300), boxes}) {
        CheckSchedule(1, 1, boxes, limit, chip);
        if (limit * 16 * 80 <= kLargestExtent) CheckSchedule(16, 80, boxes, limit, chip);
        if (limit == 1 && boxes <= 4097) CheckSchedule(4096, 4096, boxes, limit, chip);
      }
    }
  }
  CheckNothingToSelect(Dense(2, 3, 0, 0));
  CheckNothingToSelect(Dense(2, 3, 9, 0));
  CheckNothingToSelect(Dense(0, 3, 9, 9));
  CheckNothingToSelect(Dense(2, 0, 9, 9));
}

}  // namespace
}  // namespace geomops

int main() { geomops::CheckAll(); }
