#include "op_host/farthest_point_sample/tiling.h"

#include <algorithm>
#include <cmath>

#include "op_host/lib/clouds/groups.h"

namespace geomops {
namespace {

constexpr int64_t kMostRounds = 1024;

// The number of rounds depends on the data, which a plan cannot see. Scans and uniform clouds of any dimension take a
// half to two thirds of this. A spare launch is soon over, and the last one finishes whatever is left.
int64_t Rounds(int64_t points, int64_t samples) {
  const double perDoubling = 1 + std::cbrt(static_cast<double>(points) / kMostNominees);
  const auto rounds = static_cast<int64_t>(std::log2(samples) * perDoubling) + 2 * samples / kMostNominees;
  return std::min(rounds + 1, samples);
}

// Only the first core of each team stores. Some chips need them to keep to their own cache lines.
int64_t MostTeams(const Chip& chip, const View<2>& indices) {
  const bool rowsFillLines = indices.stride[0] % (kCacheLineBytes / BytesOf(indices.type)) == 0;
  return StoringCores(chip, indices, /*shortestRun=*/1, /*byLineRows=*/rowsFillLines);
}

int64_t WorkspaceBytes(const Clouds& clouds) {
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
  // Up to two hands, one core in one launch is as fast as a team.
  const int64_t useful = largest <= 2 * int64_t{kMostHandPoints} ? 1 : CeilDiv(largest, kMostNominees);
  const int64_t team = std::min(chip.vectorCores / teams, useful);

  SamplingTiling tiling{};
  tiling.clouds = SetOf(problem.clouds);
  tiling.indices = LayoutOf(problem.indices, 0, 1);
  tiling.samples = static_cast<uint32_t>(samples);
  tiling.team = static_cast<uint32_t>(team);
  tiling.cores = static_cast<uint32_t>(teams * team);
  tiling.takesCopies = problem.takesCopies;
  if (size > kMostNominees) {
    tiling.rounds =
        static_cast<uint32_t>(team == 1 ? 1 : std::min(Rounds(largest, std::min(samples, largest)), kMostRounds));
  }
  return {tiling, static_cast<uint64_t>(WorkspaceBytes(problem.clouds))};
}

}  // namespace geomops
