// The first kernel of a search: copies the points to planes, and gathers centres that lie near each other into groups.
//
// Every group reads all points of its batch, so taking a view apart or widening halves is done here, once.
// The groups of a batch are the leaves of a k-d tree. Each core follows only the branches that lead to its own groups.
//
// A group costs by its centres times the points around them. So an even sample of the points, the weights, may be
// sorted with the centres and then dropped, which leaves fewer centres in a group where the cloud is dense.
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
  GEOMOPS_DEVICE GroupMaker(TPipe& pipe, GM_ADDR points, GM_ADDR centers, GM_ADDR workspace, const GroupTiling& tiling)
      : tiling_(tiling),
        points_(points),
        centers_(centers),
        workspace_(workspace),
        ramp_(FillRamp(AllocateFirst<int32_t>(pipe, kTilePoints), kTilePoints)),
        sorter_(pipe, ramp_),
        tile_{Allocate<float>(pipe, (kAxes + 1) * kTilePoints), kTilePoints},
        bits_(Allocate<uint8_t>(pipe, kTilePoints / 8)),
        pointReader_(pipe, tiling.stacks.points.rows),
        centerReader_(pipe, tiling.stacks.centers.rows),
        counts_(pipe) {}

  // Takes the cores from the last on, and grouping takes them from the first.
  GEOMOPS_DEVICE void PackPoints() {
    const CloudSet& set = tiling_.stacks.points;
    const int64_t first = (GetBlockNum() - 1 - GetBlockIdx()) * tiling_.pointShare;
    const int64_t end = Min(first + tiling_.pointShare, set.end);
    for (int64_t point = first; point < end;) {
      const uint32_t count = NextPiece(Min(end - point, set.size - point % set.pitch), kTilePoints);
      Read(pointReader_, tile_, AddressOf(points_, set, point), count);
      StorePlanes(GlobalAt<float>(workspace_)[point], tiling_.workspace.pointPitch, tile_, kAxes, count);
      point += RoundUp(count, kBlockFloats);
    }
  }

  GEOMOPS_DEVICE void GroupCenters(BatchCursor cursor) {
    const int64_t first = GetBlockIdx() * tiling_.centerShare;
    const int64_t end = first + tiling_.centerShare;
    while (items_.End() < end && cursor.Next()) {
      const Batch& batch = cursor.Current();
      items_ = {items_.End(), WeightsOf(batch) + batch.centers.count};
      const int64_t firstGroup = GroupsBefore(first);
      const int64_t endGroup = GroupsBefore(end);
      for (int64_t group = firstGroup; group < endGroup; ++group) MakeGroup(batch, group, group == firstGroup);
      earlierGroups_ += CeilDiv(items_.count, tiling_.groupCenters);
    }
    if (GetBlockIdx() + 1 == GetBlockNum())
      counts_.Write(workspace_ + tiling_.workspace.groupTotal, 0, static_cast<uint32_t>(earlierGroups_));
  }

 private:
  // The counts may be far from those that the host expected.
  GEOMOPS_DEVICE uint32_t WeightsOf(const Batch& batch) const {
    const bool fit = batch.centers.count + tiling_.weights <= int64_t{tiling_.tileGroups} * tiling_.groupCenters;
    return fit && batch.centers.count > 0 && batch.points.count >= tiling_.weights ? tiling_.weights : 0;
  }

  // How many groups of the batch start before an item.
  GEOMOPS_DEVICE int64_t GroupsBefore(int64_t item) const {
    return CeilDiv(Min(Max<int64_t>(item - items_.first, 0), items_.count), tiling_.groupCenters);
  }

  // Walks down the tree, whose nodes are spans of the batch's groups. A node that an earlier group of this core has
  // passed is on chip and sorted already.
  GEOMOPS_DEVICE void MakeGroup(const Batch& batch, int64_t group, bool isFirst) {
    const uint32_t size = tiling_.groupCenters;
    Span node{0, CeilDiv(items_.count, size)};
    while (node.count > tiling_.tileGroups) node = HalfWith(group, node);  // too large to sort: cut by index
    const int64_t tileStart = node.first;
    if (isFirst || node.first == group) Load(batch, node);
    for (; node.count > 1; node = HalfWith(group, node)) {
      const Points part = tile_.From(static_cast<uint32_t>(node.first - tileStart) * size);
      const uint32_t count = ItemsOf(node);
      if (isFirst || node.first == group) sorter_.SortAlong(sorter_.AxisToCut(part, count), part, count);
    }

    const Points leaf = tile_.From(static_cast<uint32_t>(group - tileStart) * size);
    const uint32_t count = WeightsOf(batch) > 0 ? DropWeights(leaf, ItemsOf(node)) : ItemsOf(node);
    const GroupWorkspace& at = tiling_.workspace;
    const int64_t number = earlierGroups_ + group;
    counts_.Write(workspace_ + at.groupTable, number, count, static_cast<uint32_t>(batch.points.first),
                  static_cast<uint32_t>(batch.points.count));
    StorePlanes(GlobalAt<float>(workspace_ + at.groups)[number * (kAxes + 1) * at.groupPitch], at.groupPitch, leaf,
                kAxes + 1, ItemsOf(node));
  }

  GEOMOPS_DEVICE static Span HalfWith(int64_t group, const Span& node) {
    const Span lower{node.first, node.count / 2};
    return group < lower.End() ? lower : Span{lower.End(), node.count - lower.count};
  }

  GEOMOPS_DEVICE uint32_t ItemsOf(const Span& node) const {
    const uint32_t size = tiling_.groupCenters;
    return static_cast<uint32_t>(Min(node.count * size, items_.count - node.first * size));
  }

  // Where there are weights, the node is the whole batch.
  GEOMOPS_DEVICE void Load(const Batch& batch, const Span& node) {
    const uint32_t weights = WeightsOf(batch);
    const int64_t first = batch.centers.first + node.first * tiling_.groupCenters;
    const uint32_t count = ItemsOf(node) - weights;
    if (weights > 0) LoadWeights(batch.points);
    Adds(tile_.Indices()[weights], ramp_, static_cast<int32_t>(first), static_cast<int32_t>(count));
    Read(centerReader_, tile_.From(weights), AddressOf(centers_, tiling_.stacks.centers, first), count);
  }

  // An odd step sees every beam of a scanner that cycles through them. In place of its number, a weight has a negative
  // float.
  GEOMOPS_DEVICE void LoadWeights(const Span& cloud) {
    Layout rows = tiling_.stacks.points.rows;
    rows.rowStride *= (cloud.count / tiling_.weights - 1) | 1;
    Sync<HardEvent::V_S>();
    pointReader_.Describe(rows);
    Duplicate(tile_[kAxes], -1.0F, static_cast<int32_t>(tiling_.weights));
    Read(pointReader_, tile_, AddressOf(points_, tiling_.stacks.points, cloud.first), tiling_.weights);
  }

  // Returns how many centres are left.
  GEOMOPS_DEVICE uint32_t DropWeights(const Points& leaf, uint32_t count) const {
    CompareScalar(bits_, leaf[kAxes], 0.0F, CMPMODE::GE, kMostGroupCenters);
    PipeBarrier<PIPE_V>();
    uint32_t kept = 0;
    for (uint32_t plane = 0; plane <= kAxes; ++plane) kept = Compact(leaf[plane], leaf[plane], bits_, count);
    return kept;
  }

  // A NaN has no place in an order or a box, so it becomes infinity. Either way no distance is finite.
  GEOMOPS_DEVICE void Read(Reader& reader, const Points& to, GM_ADDR rows, uint32_t count) {
    reader.Read(to.planes, kTilePoints, rows, count);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      Compare(bits_, to[axis], to[axis], CMPMODE::EQ, RoundUp(count, kRepeatFloats));
      PipeBarrier<PIPE_V>();
      Select(to[axis], bits_, to[axis], kLargest, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
      PipeBarrier<PIPE_V>();
    }
  }

  const GroupTiling& tiling_;
  GM_ADDR points_;
  GM_ADDR centers_;
  GM_ADDR workspace_;
  LocalTensor<int32_t> ramp_;
  Sorter sorter_;
  Points tile_;  // the points or centres in hand
  LocalTensor<uint8_t> bits_;
  Reader pointReader_;
  Reader centerReader_;
  CountWriter counts_;
  Span items_{};               // the weights and centres of the current batch, numbered through all batches
  int64_t earlierGroups_ = 0;  // of the batches before the current one
};

}  // namespace geomops::kernel
