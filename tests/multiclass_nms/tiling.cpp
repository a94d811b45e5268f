#include <set>
#include <utility>

#include "op_host/multiclass_nms/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

struct Head {
  int64_t images;
  int64_t classes;
  int64_t anchors;
  bool classesLast;
};

MulticlassNmsProblem Postprocess(const Head& head, bool multiLabel, int64_t rows, int64_t most) {
  const auto [images, classes, anchors, classesLast] = head;
  const int64_t channels = classes + 4;
  MulticlassNmsProblem problem{};
  problem.scores = {nullptr,
                    ElementType::kFloat32,
                    {images, classes, anchors},
                    {channels * anchors, classesLast ? 1 : anchors, classesLast ? channels : 1}};
  problem.keptScores.shape = {images, rows};
  problem.multiLabel = multiLabel && classes > 1;
  problem.candidates = std::min(most, anchors * (problem.multiLabel ? classes : 1));
  problem.limit = std::min(rows, problem.candidates);
  return problem;
}

size_t LaunchesOf(const MulticlassSchedule& schedule) {
  size_t launches = schedule.allows.size() + 2;
  for (const MulticlassStage& stage : schedule.stages) {
    launches += stage.ranks.size() + stage.merges.size();
    for (const auto& fetch : stage.windows) launches += fetch.window.compareCores > 0 ? 3 : 2;
  }
  return launches;
}

// Regions that are in use together lie apart.
void CheckRegions(const MulticlassSchedule& schedule, const MulticlassStage& stage) {
  const MulticlassRankTiling& rank = stage.ranks.front();
  const BoxLists& lists = stage.windows.front().window.lists;
  const int64_t images = lists.count;
  const int64_t tableBytes = images * rank.slices * 32;
  const int64_t runBytes = images * rank.to.pitch * 8;
  using Regions = std::set<std::pair<int64_t, int64_t>>;
  Regions sorting{{rank.to.table, tableBytes},
                  {rank.to.entries, runBytes},
                  {rank.scratch, rank.cores * rank.scratchPitch * 2 * 8},
                  {rank.firstCounts, tableBytes}};
  Regions suppressing{{lists.ranking.offset, runBytes},
                      {lists.slots.offset, images * lists.slots.pitch * 32},
                      {lists.slotTable, images * lists.slotPitch * 32}};
  if (lists.table != rank.to.table) suppressing.emplace(lists.table, images * 32);
  if (rank.earlierMost > 0) sorting.emplace(rank.earlierTable, images * 32);
  const std::pair best{rank.scan.best.scores, images * rank.scan.best.pitch * 4};
  const std::pair kept{lists.kept.offset, images * lists.limit * 32};
  sorting.insert({best, kept});
  suppressing.insert({schedule.stages.size() > 1 ? best : kept, kept});
  for (const Regions& regions : {sorting, suppressing}) {
    int64_t end = 0;
    for (const auto& region : regions) {
      CHECK(region.first >= end);
      end = region.first + region.second;
    }
    CHECK(end <= static_cast<int64_t>(schedule.workspaceBytes));
  }
}

void CheckSchedule(const MulticlassNmsProblem& problem, const Chip& chip) {
  const auto [images, classes, anchors] = problem.scores.shape;
  const harness::Note sizes(images, " x ", classes, " x ", anchors, ", class stride ", problem.scores.stride[1],
                            ", limit ", problem.limit, " of ", problem.candidates, ", cores ", chip.vectorCores);
  const MulticlassSchedule schedule = Tile(problem, chip);
  const MulticlassRankTiling& rank = schedule.stages.back().ranks.front();
  for (const ScoreTileShape& tile : {schedule.scan.tile, rank.tile}) {
    CHECK(tile.anchors >= 1 && tile.classes >= 1);
    CHECK((tile.anchors - 1) * tile.anchorPitch + (tile.classes - 1) * tile.classPitch < kScoreTileBytes);
  }
  CHECK(schedule.scan.tile.anchors % 64 == 0 && schedule.scan.tile.anchors <= kScanAnchors);
  CHECK(schedule.scan.tile.anchors * schedule.scan.tile.classes <= kScanScores);
  CHECK(rank.tile.classes == classes || (rank.tile.anchors == 1 && rank.tile.classes % kAllowedWordClasses == 0));
  CHECK(rank.sliceAnchors <= kSliceAnchors && CeilDiv(anchors, rank.sliceAnchors) == rank.slices);
  CHECK((anchors - 1) << schedule.scan.scores.classBits <= INT32_MAX - (classes - 1));

  int64_t covered = 0;
  for (const MulticlassStage& stage : schedule.stages) {
    CheckRegions(schedule, stage);
    for (const auto& fetch : stage.windows) {
      CHECK_EQ(fetch.window.begin, covered);
      covered += fetch.window.length;
    }
    CHECK_EQ(covered, stage.ranks.front().most);
  }
  CHECK_EQ(covered, problem.candidates);

  // As docs/multiclass_nms.md has them.
  CHECK(LaunchesOf(schedule) < (problem.limit <= 512 ? 70 : 260));
  const int64_t scores = anchors * (problem.multiLabel ? classes : 1);
  const int64_t perImage = 8 * anchors + 17 * scores + 33 * problem.candidates + 32 * problem.limit + 8192;
  CHECK(schedule.workspaceBytes <= static_cast<uint64_t>(images * perImage + (int64_t{400} << 20)));
}

TEST(MulticlassTilingKeepsItsBounds) {
  for (const Chip& chip : kChips) {
    for (const int64_t images : {1, 5, 32, 1 << 12}) {
      for (const int64_t classes : {1, 2, 9, 80, 1203, 1281, 21841, 1 << 20}) {
        for (const int64_t anchors : {1, 100, 1024, 8400, 33600, 1 << 24}) {
          for (int variant = 0; variant < 16 && classes * anchors <= 1 << 30; ++variant) {
            CheckSchedule(Postprocess({images, classes, anchors, (variant & 1) != 0}, (variant & 2) != 0,
                                      (variant & 4) != 0 ? 300 : 100000, (variant & 8) != 0 ? 30000 : INT64_MAX),
                          chip);
          }
        }
      }
    }
  }
}

TEST(MulticlassTilingOfUltralyticsSettings) {
  const MulticlassSchedule predict = Tile(Postprocess({32, 80, 8400, false}, false, 300, 30000), {48});
  const MulticlassSchedule validate = Tile(Postprocess({32, 80, 8400, false}, true, 300, 30000), {48});
  CHECK_EQ(LaunchesOf(predict), 5);
  CHECK_EQ(LaunchesOf(validate), 14);
  CHECK(predict.workspaceBytes < 20 << 20);
  CHECK(validate.workspaceBytes < 260 << 20);
}

}  // namespace
}  // namespace geomops
