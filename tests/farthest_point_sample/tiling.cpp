#include "op_host/farthest_point_sample/tiling.h"
#include "tests/ascend/tiling.h"

namespace geomops {
namespace {

SamplingProblem Sampling(int64_t clouds, int64_t points, int64_t samples, bool stacked = false) {
  SamplingProblem problem{{{nullptr, ElementType::kFloat32, {stacked ? 1 : clouds, points, 3}, {3 * points, 3, 1}}, {}},
                          {nullptr, ElementType::kInt32, {clouds, samples}, {samples, 1}},
                          /*takesCopies=*/true};
  if (stacked) problem.clouds.counts = {nullptr, ElementType::kInt32, {clouds}, {1}};
  return problem;
}

TEST(SamplingTeamsFitTheChip) {
  for (const Chip& chip : kChips) {
    for (int64_t clouds = 1; clouds <= 100; ++clouds) {
      for (const int64_t points : {int64_t{0}, int64_t{1024}, int64_t{7000}, kMostCloudPoints / clouds}) {
        const SamplingTiling tiling = Tile(Sampling(clouds, points, kLargestExtent), chip).start;
        CHECK(tiling.evenTeam >= 1 && tiling.cores % tiling.evenTeam == 0 && tiling.cores <= chip.vectorCores);
        CHECK(tiling.rounds <= 1024 && (tiling.rounds > 1) == (tiling.evenTeam > 1));
        CHECK((tiling.rounds == 0) == (points <= 1024));
      }
    }
  }
}

TEST(SamplingRoundsAgreeOnWhatIsDue) {
  for (const int64_t clouds : {1, 7, 48, 100}) {
    const SamplingSchedule schedule = Tile(Sampling(clouds, 120'000, 512, /*stacked=*/true), {48});
    CHECK(schedule.start.rounds > 1 && schedule.Round(0).dueBefore == 0);
    CHECK_EQ(schedule.Round(0).cores, schedule.start.cores);
    for (uint32_t round = 1; round < schedule.start.rounds; ++round) {
      const SamplingTiling tiling = schedule.Round(round);
      CHECK_EQ(tiling.dueBefore, schedule.Round(round - 1).dueAfter);  // or it would read layers that were not stored
      CHECK(tiling.cores >= tiling.laterTeam && tiling.cores <= tiling.startCores);
    }
  }
}

TEST(SamplingWorkspaceHoldsAnyCounts) {
  for (int64_t first = 0; first <= 5000; ++first) {
    const auto needed =
        static_cast<uint64_t>(kSamplingTableBytes + SamplingBytes(first) + 2 * SamplingBytes((5000 - first) / 2));
    CHECK(Tile(Sampling(3, 5000, 1, /*stacked=*/true), {48}).workspaceBytes >= needed);
  }
  CHECK_EQ(Tile(Sampling(1000, 1024, 1), {48}).workspaceBytes, 0U);
}

TEST(SamplingKeepsCoresOffEachOthersLines) {
  const SamplingTiling whole = Tile(Sampling(4, 9000, 16), {8, Family::k310P}).start;
  const SamplingTiling shared = Tile(Sampling(4, 9000, 17), {8, Family::k310P}).start;
  CHECK(whole.cores == 8 && whole.evenTeam == 2 && shared.cores == 8 && shared.evenTeam == 8);
}

}  // namespace
}  // namespace geomops
