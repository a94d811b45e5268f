#include "op_host/farthest_point_sample/tiling.h"

#include <algorithm>
#include <cmath>

#include "op_host/lib/clouds/groups.h"

namespace geomops {
namespace {

constexpr int64_t kMostRounds = 1024;
constexpr int64_t kLeastSharedPoints = 8 * int64_t{kMostHandPoints};  // one core takes three times as long as a team
constexpr uint32_t kPercentWide = 65;
constexpr int64_t kFewestLaterCores = 8;
constexpr int64_t kPointsPerLaterCore = 16384;

// The number of rounds depends on the data, which a plan cannot see. Scans and uniform clouds of any dimension take a
// third to two thirds of this. A spare launch is soon over, and the last one finishes whatever is left.
uint32_t Rounds(int64_t points, int64_t samples) {
  const double perDoubling = 1 + std::cbrt(static_cast<double>(points) / kMostNominees);
  const auto rounds = static_cast<int64_t>(std::log2(samples) * perDoubling) + 2 * samples / kMostNominees;
  return static_cast<uint32_t>(std::min({rounds + 1, samples, kMostRounds}));
}

// Only the first core of each team stores. Some chips need them to keep to their own cache lines.
int64_t MostTeams(const Chip& chip, const View<2>& indices) {
  const bool rowsFillLines = indices.stride[0] % (kCacheLineBytes / BytesOf(indices.type)) == 0;
  return StoringCores(chip, indices, /*shortestRun=*/1, /*byLineRows=*/rowsFillLines);
}

int64_t CloudBytes(const Clouds& clouds) {
  const int64_t size = clouds.points.shape[1];
  if (!clouds.counts) return clouds.Count() * SamplingBytes(size);
  const int64_t large = std::min(clouds.Count(), size / (kMostNominees + 1));
  return large == 0 ? 0 : SamplingBytes(size) + (large - 1) * kSamplingBytesPerCloud;
}

}  // namespace

SamplingSchedule Tile(const SamplingProblem& problem, const Chip& chip) {
  const auto [clouds, samples] = problem.indices.shape;
  const int64_t size = problem.clouds.points.shape[1];
  const int64_t largest = problem.clouds.counts ? std::min(size, 2 * size / clouds) : size;  // for a stack, a guess
  const int64_t teams = std::min(clouds, MostTeams(chip, problem.indices));
  const int64_t useful = largest <= kMostSoloPoints ? 1 : CeilDiv(largest, kMostNominees);
  const int64_t team = std::min(chip.vectorCores / teams, useful);

  SamplingTiling tiling{};
  tiling.clouds = SetOf(problem.clouds);
  tiling.indices = LayoutOf(problem.indices, 0, 1);
  tiling.samples = static_cast<uint32_t>(samples);
  tiling.evenTeam = static_cast<uint32_t>(team);
  tiling.cores = tiling.startCores = static_cast<uint32_t>(teams * team);
  tiling.takesCopies = problem.takesCopies;
  tiling.rounds = team > 1 ? Rounds(largest, std::min(samples, largest)) : size > kMostNominees;
  // A spare launch costs by its cores, so those that are most often spare have few.
  tiling.laterTeam = static_cast<uint32_t>(std::min(team, std::max<int64_t>(team / 4, 2)));
  int64_t laterCores = teams * tiling.laterTeam;
  uint32_t wideRounds = CeilDiv(tiling.rounds * kPercentWide, 100U);

  // The guess may be far off. Even clouds that need no team leave such launches idle, so those are few and narrow.
  const bool mayShare = largest < size && size > kLeastSharedPoints && MostTeams(chip, problem.indices) > 1;
  tiling.evenPoints = static_cast<uint32_t>(mayShare ? std::max<int64_t>(largest, kMostSoloPoints) : size);
  if (mayShare && team == 1) {
    tiling.rounds = Rounds(4 * int64_t{kMostNominees}, std::min(samples, size));
    wideRounds = 1;
    laterCores = std::min(laterCores, std::max(size / kPointsPerLaterCore, kFewestLaterCores));
  }
  const int64_t cloudBytes = CloudBytes(problem.clouds);
  return {tiling, wideRounds, static_cast<uint32_t>(laterCores),
          static_cast<uint64_t>(cloudBytes > 0 ? kSamplingTableBytes + cloudBytes : 0)};
}

// Samples grow by a constant factor in each round. Ordinary clouds stay ahead of a pace that needs 60% of the launches.
SamplingTiling SamplingSchedule::Round(uint32_t round) const {
  const double samples = static_cast<double>(std::min<int64_t>(start.samples, start.clouds.size));
  const auto dueBefore = [&](uint32_t next) {
    return next == 0 ? 0 : static_cast<uint32_t>(std::pow(samples, std::min(next / (0.6 * start.rounds), 1.0)));
  };
  SamplingTiling tiling = start;
  tiling.cores = round < wideRounds ? start.cores : laterCores;
  tiling.round = round;
  tiling.dueBefore = dueBefore(round);
  tiling.dueAfter = dueBefore(round + 1);
  return tiling;
}

}  // namespace geomops
