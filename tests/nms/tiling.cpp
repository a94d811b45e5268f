#include <algorithm>
#include <vector>

#include "op_host/nms/tiling.h"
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

void CheckSchedule(int64_t batches, int64_t classes, int64_t boxes, int64_t limit, const Chip& chip) {
  const NmsSchedule schedule = Tile(Dense(batches, classes, boxes, limit), chip);
  const harness::Note sizes("batches ", batches, ", classes ", classes, ", boxes ", boxes, ", limit ", limit,
                            ", vectorCores ", chip.vectorCores);
  const int64_t lists = batches * classes;
  std::vector<uint32_t> cores{schedule.pack.cores, schedule.sort.cores, schedule.emit.cores};

  int64_t runLength = kNmsSortScores;
  for (const NmsMergeTiling& merge : schedule.merges) {
    CHECK(merge.runPitch == runLength && runLength < boxes);  // each merge takes the runs of the one before
    runLength *= kNmsMergeWays;
    cores.push_back(merge.cores);
  }
  CHECK(runLength >= boxes);  // merging ends with one run

  int64_t covered = 0;
  int64_t longest = 0;
  for (const NmsWindowTiling& window : schedule.windows) {
    CHECK(window.begin == covered && window.length > 0);  // each window starts where the last one ended
    covered += window.length;
    longest = std::max<int64_t>(longest, window.length);
    cores.insert(cores.end(), {window.pruneCores, window.selectCores});
  }
  CHECK(covered == boxes);                                                            // the windows cover the ranking
  CHECK(schedule.windows.size() <= 80);                                               // the launches are bounded
  for (const uint32_t count : cores) CHECK(count >= 1 && count <= chip.vectorCores);  // the cores exist

  const NmsWorkspace& at = schedule.workspace;
  const auto holds = [](uint64_t begin, uint64_t end, int64_t bytes) {
    return begin % 512 == 0 && end >= begin + static_cast<uint64_t>(bytes);
  };
  CHECK(holds(at.records, at.ranking, batches * boxes * 32));                         // the records fit
  CHECK(holds(at.ranking, at.rankedCounts, lists * boxes * 8));                       // the ranking fits
  CHECK(holds(at.spare, at.spareCounts, lists * std::max(boxes * 8, longest * 32)));  // runs and survivors fit
  CHECK(holds(at.kept, at.keptCounts, lists * limit * 32));                           // the kept boxes fit
  const int64_t bound = 32 * batches * boxes + lists * (17 * boxes + 32 * limit + 2048) + (int64_t{64} << 20);
  CHECK(holds(0, bound, static_cast<int64_t>(at.bytes)));  // the workspace is within its stated bound
}

void CheckNothingToSelect(const NmsProblem& problem) {
  const NmsSchedule schedule = Tile(problem, {48});
  CHECK(schedule.windows.empty() && schedule.workspace.bytes == 0);  // an empty call needs no workspace
  CHECK(schedule.emit.cores >= 1 && schedule.emit.lists == 0);       // an empty call still writes its count
}

TEST(NmsTilingSharesOutAllTheWork) {
  for (const Chip& chip : kChips) {
    for (const int64_t boxes : {1, 63, 64, 65, 4095, 4096, 4097, 16'384, 16'385, 100'000, 370'752, 1 << 30}) {
      for (const int64_t limit : {int64_t{1}, std::min<int64_t>(boxes, 300), boxes}) {
        CheckSchedule(1, 1, boxes, limit, chip);
        if (limit * 16 * 80 <= kLargestExtent) CheckSchedule(16, 80, boxes, limit, chip);
        if (limit == 1 && boxes <= 4097) CheckSchedule(4096, 4096, boxes, limit, chip);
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
