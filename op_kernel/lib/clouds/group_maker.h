// The first kernel of a search: copies the points to planes, and gathers centres that lie near each other into groups.
//
// Every group reads all points of its batch, so taking a view apart or widening halves is done here, once.
// The groups of a batch are the leaves of a k-d tree. Each core follows only the branches that lead to its own groups.
#pragma once

#include "op_kernel/lib/clouds/batch_cursor.h"
#include "op_kernel/lib/clouds/group_tiling.h"
#include "op_kernel/lib/clouds/space_sorter.h"
#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/io/plane_reader.h"

namespace geomops::kernel {

class GroupMaker {
  static constexpr uint32_t kTilePoints = SortCapacity(kFamily, kSortedCenters);
  using Sorter = SpaceSorter<kTilePoints>;
  using Reader = PlaneReader<kAxes, 10 * 1024>;
  static_assert((kAxes + 2) * kTilePoints * kFloatBytes + Sorter::kBytes + 2 * Reader::kBytes + kTilePoints / 8 +
                    CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE GroupMaker(TPipe& pipe, GM_ADDR workspace, const GroupTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        ramp_(FillRamp(AllocateFirst<int32_t>(pipe, kTilePoints), kTilePoints)),
        sorter_(pipe, ramp_),
        tile_{Allocate<float>(pipe, (kAxes + 1) * kTilePoints), kTilePoints},
        isNumber_(Allocate<uint8_t>(pipe, kTilePoints / 8)),
        pointReader_(pipe, tiling.stacks.points.rows),
        centerReader_(pipe, tiling.stacks.centers.rows),
        counts_(pipe) {}

  GEOMOPS_DEVICE void PackPoints(GM_ADDR points) {
    const CloudSet& set = tiling_.stacks.points;
    const int64_t end = Min((GetBlockIdx() + 1) * tiling_.pointShare, set.end);
    for (int64_t point = GetBlockIdx() * tiling_.pointShare; point < end;) {
      const uint32_t count = NextPiece(Min(end - point, set.size - point % set.pitch), kTilePoints);
      Read(pointReader_, AddressOf(points, set, point), count);
      StorePlanes(GlobalAt<float>(workspace_)[point], tiling_.workspace.pointPitch, tile_, kAxes, count);
      point += RoundUp(count, kBlockFloats);
    }
  }

  GEOMOPS_DEVICE void GroupCenters(GM_ADDR centers, BatchCursor cursor) {
    const int64_t first = GetBlockIdx() * tiling_.centerShare;
    const int64_t end = first + tiling_.centerShare;
    while (cursor.Current().centers.End() < end && cursor.Next()) {
      const Batch& batch = cursor.Current();
      const int64_t firstGroup = GroupsBefore(first, batch.centers);
      const int64_t endGroup = GroupsBefore(end, batch.centers);
      for (int64_t group = firstGroup; group < endGroup; ++group) MakeGroup(centers, batch, group, group == firstGroup);
      earlierGroups_ += CeilDiv(batch.centers.count, tiling_.groupCenters);
    }
    if (GetBlockIdx() + 1 == GetBlockNum())
      counts_.Write(workspace_ + tiling_.workspace.groupTotal, 0, static_cast<uint32_t>(earlierGroups_));
  }

 private:
  // How many groups of a batch start before a centre.
  GEOMOPS_DEVICE int64_t GroupsBefore(int64_t center, const Span& batch) const {
    return CeilDiv(Min(Max<int64_t>(center - batch.first, 0), batch.count), tiling_.groupCenters);
  }

  // Walks down the tree, whose nodes are spans of the batch's groups. A node that an earlier group of this core has
  // passed is on chip and sorted already.
  GEOMOPS_DEVICE void MakeGroup(GM_ADDR centers, const Batch& batch, int64_t group, bool isFirst) {
    const uint32_t size = tiling_.groupCenters;
    Span node{0, CeilDiv(batch.centers.count, size)};
    while (node.count > tiling_.tileGroups) node = HalfWith(group, node);  // too large to sort: cut by index
    const int64_t tileStart = node.first;
    if (isFirst || node.first == group) Load(centers, batch.centers.first + node.first * size, CentersOf(node, batch));
    for (; node.count > 1; node = HalfWith(group, node)) {
      const Points part = tile_.From(static_cast<uint32_t>(node.first - tileStart) * size);
      if (isFirst || node.first == group) sorter_.SortAlongLongestAxis(part, CentersOf(node, batch));
    }

    const GroupWorkspace& at = tiling_.workspace;
    const int64_t number = earlierGroups_ + group;
    counts_.Write(workspace_ + at.groupTable, number, CentersOf(node, batch), static_cast<uint32_t>(batch.points.first),
                  static_cast<uint32_t>(batch.points.count));
    StorePlanes(GlobalAt<float>(workspace_ + at.groups)[number * (kAxes + 1) * at.groupPitch], at.groupPitch,
                tile_.From(static_cast<uint32_t>(group - tileStart) * size), kAxes + 1, CentersOf(node, batch));
  }

  GEOMOPS_DEVICE static Span HalfWith(int64_t group, const Span& node) {
    const Span lower{node.first, node.count / 2};
    return group < lower.End() ? lower : Span{lower.End(), node.count - lower.count};
  }

  GEOMOPS_DEVICE uint32_t CentersOf(const Span& node, const Batch& batch) const {
    const uint32_t size = tiling_.groupCenters;
    return static_cast<uint32_t>(Min(node.count * size, batch.centers.count - node.first * size));
  }

  GEOMOPS_DEVICE void Load(GM_ADDR centers, int64_t first, uint32_t count) {
    Adds(tile_.Indices(), ramp_, static_cast<int32_t>(first), static_cast<int32_t>(count));
    Read(centerReader_, AddressOf(centers, tiling_.stacks.centers, first), count);
  }

  // A NaN has no place in an order or a box, so it becomes infinity. Either way no distance is finite.
  GEOMOPS_DEVICE void Read(Reader& reader, GM_ADDR rows, uint32_t count) {
    reader.Read(tile_.planes, kTilePoints, rows, count);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Compare(isNumber_, tile_[axis], tile_[axis], CMPMODE::EQ, RoundUp(count, kRepeatFloats));
      PipeBarrier<PIPE_V>();
      Select(tile_[axis], isNumber_, tile_[axis], kLargest, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
      PipeBarrier<PIPE_V>();
    }
  }

  const GroupTiling& tiling_;
  GM_ADDR workspace_;
  LocalTensor<int32_t> ramp_;
  Sorter sorter_;
  Points tile_;  // the points or centres in hand
  LocalTensor<uint8_t> isNumber_;
  Reader pointReader_;
  Reader centerReader_;
  CountWriter counts_;
  int64_t earlierGroups_ = 0;  // of the batches before the current one
};

}  // namespace geomops::kernel
