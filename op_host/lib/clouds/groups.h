// The tiling that operators on clouds share: where the clouds lie, and how centres are gathered into groups.
#pragma once

#include <cmath>

#include "op_host/lib/clouds/clouds.h"
#include "op_host/lib/tiling.h"
#include "op_kernel/lib/clouds/group_tiling.h"

namespace geomops {

// The numbers of each dense cloud start on a multiple of `quantum`.
inline CloudSet SetOf(const Clouds& clouds, int64_t quantum = 1) {
  CloudSet set{};
  set.rows = LayoutOf(clouds.points, 1, 2);
  set.stacked = clouds.counts.has_value();
  if (clouds.counts) set.counts = LayoutOf(*clouds.counts, 0);
  set.clouds = clouds.Count();
  set.size = clouds.points.shape[1];
  set.pitch = RoundUp(set.size, quantum);
  set.stride = clouds.points.stride[0];
  set.end = set.stacked ? set.size : set.clouds * set.pitch;
  return set;
}

struct GroupSchedule {
  GroupTiling tiling;
  int64_t mostGroups;
  int64_t workspaceBytes;  // whole blocks
};

constexpr int64_t kLineWords = kLineBytes / kWordBytes;
constexpr int64_t kGroupStartPoints = 8192;  // starting a group takes about as long as reading so many points
constexpr int64_t kSmallestCloud = 512;      // keeps a group, and its room in the workspace, near the size of a batch
constexpr int64_t kCentersPerWeight = 8;     // at most; more weights take longer to sort than they save
constexpr int64_t kWeightQuantum = 64;       // a repeat

// A batch's groups each read all its points, and each centre tests its group's part of them. The sum is least where the
// size is about the root of the batch's centres; more, if the batch is so small that starting a group counts.
// Groups differ much in cost, so each core should get one or two. Sorting moves whole blocks: below 8, the size is 1.
inline uint32_t GroupCenters(const Stacks& stacks, const Chip& chip, int64_t most) {
  const int64_t centers = stacks.centers.end;
  if (centers <= chip.vectorCores) return 1;
  const int64_t batches = std::max<int64_t>(stacks.points.clouds, 1);
  const int64_t cloud = std::max(stacks.points.end / batches, kSmallestCloud);
  const int64_t bestSquared = centers / batches * (cloud + kGroupStartPoints) / cloud;
  int64_t size = kMostGroupCenters;
  while (size > 8 && (size > most || size * size > bestSquared || size * chip.vectorCores > centers)) size /= 2;
  return static_cast<uint32_t>(size);
}

// Where a few cores would get a second pass over a large cloud, the size that gives each core one group instead, with
// room for weights; otherwise 0. Such groups are larger, and pay only because the weights make them alike in cost.
inline uint32_t WeightedSize(const Stacks& stacks, const Chip& chip, int64_t size) {
  const int64_t batches = std::max<int64_t>(stacks.points.clouds, 1);
  const int64_t cores = chip.vectorCores / batches;
  const int64_t centers = CeilDiv(stacks.centers.end, batches);
  if (cores < 8 || stacks.points.end < 4 * kGroupStartPoints * batches || size == 1 || centers <= size * cores)
    return 0;
  const int64_t weighted =
      RoundUp(CeilDiv(centers + std::max<int64_t>(centers / kCentersPerWeight, kWeightQuantum), cores), kBlockWords);
  return weighted <= kMostGroupCenters ? Narrow(weighted) : 0;
}

// Bytes for the groups, whatever size GroupCenters chooses, so that they never shrink as the call grows.
inline int64_t GroupRoom(int64_t centers, int64_t batches, const Chip& chip) {
  constexpr int64_t kCenterBytes = 4 * kWordBytes;
  constexpr int64_t kSmallGroupBytes = kBlockBytes + kBlockWords * kCenterBytes;  // of up to 8 centres
  constexpr double kSquaredPerCenter = 1 + double{kGroupStartPoints} / kSmallestCloud;
  const int64_t smallGroups = centers / kBlockWords + batches + chip.vectorCores;
  // Larger groups save rows of the table, but leave more lanes idle at the end of each batch.
  const auto idle = static_cast<int64_t>(std::sqrt(kSquaredPerCenter * centers * batches));
  const int64_t idleLanes = std::min(idle, kMostGroupCenters * batches) + kMostGroupCenters;
  return std::min(smallGroups * kSmallGroupBytes + RoundUp(idleLanes * kCenterBytes, kBlockBytes),
                  centers * kSmallGroupBytes);
}

// The same for all that WeightedSize adds.
inline int64_t WeightRoom(int64_t centers, const Chip& chip) {
  return 2 * kBlockBytes * std::min<int64_t>(centers, kMostGroupCenters * int64_t{chip.vectorCores});
}

// Where each core would make one group, nearly all of that time goes into sorts that every core repeats. So a few cores
// make all groups, and others pack the points meanwhile.
inline void PackBesideGrouping(GroupTiling& tiling, int64_t items, const Chip& chip) {
  constexpr int64_t kGroupsPerCore = 4;
  constexpr int64_t kPackedMeanwhile = 10'240;  // points, by one core
  tiling.centerShare *= kGroupsPerCore;
  const int64_t points = tiling.stacks.points.end;
  const int64_t grouping = CeilDiv(items, tiling.centerShare);
  const int64_t packing = std::min(CeilDiv(points, kPackedMeanwhile), chip.vectorCores - grouping);
  tiling.pointShare = RoundUp(CeilDiv(points, packing), kLineWords);
  tiling.cores = Narrow(grouping + packing);
}

// Weights suit a search whose cost grows with the density of the points, as that within a fixed radius does.
enum class Weights : uint8_t { kNone, kWherePaying };

// There is at least one centre. `mostCenters`, for a group, is 8 or more.
inline GroupSchedule PlanGroups(const Clouds& points, const Clouds& centers, const Chip& chip, Weights weights,
                                int64_t mostCenters = kMostGroupCenters) {
  constexpr int64_t kLeastPointShare = 512;

  GroupTiling tiling{};
  tiling.stacks = {SetOf(points, kBlockWords), SetOf(centers)};
  const int64_t pointEnd = tiling.stacks.points.end;
  tiling.groupCenters = GroupCenters(tiling.stacks, chip, mostCenters);
  const uint32_t weighted = WeightedSize(tiling.stacks, chip, tiling.groupCenters);
  if (weights == Weights::kWherePaying && points.Count() > 0 && weighted > 0 && weighted <= mostCenters) {
    const int64_t room = weighted * (chip.vectorCores / points.Count()) - CeilDiv(centers.Points(), points.Count());
    tiling.groupCenters = weighted;
    tiling.weights = Narrow(room / kWeightQuantum * kWeightQuantum);
  }
  const uint32_t size = tiling.groupCenters;
  const int64_t items = tiling.stacks.centers.end + tiling.weights * points.Count();
  // Each batch may end in a short group, and so may the centres that the counts leave over.
  const int64_t mostGroups = std::min(CeilDiv(items, size) + points.Count(), items);

  GroupWorkspace& at = tiling.workspace;
  at.pointPitch = RoundUp(pointEnd, kLineWords);
  at.groupPitch = RoundUp(size, uint32_t{kBlockWords});
  at.groupTotal = 3 * at.pointPitch * kWordBytes;
  at.groupTable = at.groupTotal + kBlockBytes;
  at.groups = at.groupTable + mostGroups * kBlockBytes;

  tiling.pointShare = std::max(RoundUp(CeilDiv(pointEnd, chip.vectorCores), kLineWords), kLeastPointShare);
  tiling.centerShare = size;  // a power of two of groups is most often a single branch of the tree
  while (tiling.centerShare * chip.vectorCores < items) tiling.centerShare *= 2;
  tiling.tileGroups = size == 1 ? 1 : SortCapacity(chip.family, kSortedCenters) / size;
  tiling.cores =
      static_cast<uint32_t>(std::max(CeilDiv(pointEnd, tiling.pointShare), CeilDiv(items, tiling.centerShare)));
  if (tiling.weights > 0) PackBesideGrouping(tiling, items, chip);
  const int64_t weightRoom = weights == Weights::kNone ? 0 : WeightRoom(tiling.stacks.centers.end, chip);
  return {tiling, mostGroups, at.groupTable + GroupRoom(tiling.stacks.centers.end, points.Count(), chip) + weightRoom};
}

}  // namespace geomops
