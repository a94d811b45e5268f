// The second kernel: finds the neighbours of a group of centres, in one pass over the points of its batch.
//
// A sample of the points gives each centre a first limit, and so a ball that holds its neighbours. Only the points in
// the box around those balls are tested. The balls shrink as neighbours are found, and the box with them.
#pragma once

#include "op_kernel/lib/clouds/group_scan.h"
#include "op_kernel/nearest_neighbors/lists.h"

namespace geomops::kernel {

class NeighborSearch {
  static constexpr uint32_t kGroup = kMostGroupCenters;
  static constexpr uint32_t kFewestSampled = 1024;  // a smaller cloud is tested whole
  static constexpr uint32_t kPointsPerRun = 128;    // of a cloud, for each block in its sample
  static constexpr uint32_t kMostRuns = 256;
  static_assert(GroupScan::kBytes + NeighborLists::kBytes + 2 * kAxes * kRepeatBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE NeighborSearch(TPipe& pipe, GM_ADDR workspace, const NeighborSearchTiling& tiling)
      : tiling_(tiling),
        workspace_(workspace),
        scan_(pipe, workspace, tiling.workspace),
        lists_(pipe, scan_.Collected(), tiling.found),
        lows_{Allocate<float>(pipe, kAxes * kGroup), kGroup},
        highs_{Allocate<float>(pipe, kAxes * kGroup), kGroup} {}

  GEOMOPS_DEVICE void Run() {
    const Points& centers = scan_.Centers();
    for (uint64_t slots = scan_.OpenNext(); slots != 0; slots = scan_.OpenNext()) {
      lists_.Clear();
      PipeBarrier<PIPE_V>();
      const uint64_t finite = slots & scan_.Meeting(centers, centers, FiniteSpace());
      if (finite != 0) Search(finite);
      lists_.Store(workspace_, centers.Indices(), slots);
      scan_.Close();
    }
  }

 private:
  GEOMOPS_DEVICE void Search(uint64_t slots) {
    const uint32_t runs = Min(Max(scan_.PointCount() / kPointsPerRun, tiling_.found.pitch), kMostRuns);
    if (scan_.PointCount() > Max(kFewestSampled, 2 * runs * kBlockFloats)) {
      scan_.CollectSample(runs);
      lists_.Test(scan_.Centers(), slots, /*join=*/false);
    }
    while (scan_.Collect(FitBoxes(slots))) {
      // A scanner emits neighbours together, so the candidates often fill only a corner of the box.
      lists_.Test(scan_.Centers(), slots & scan_.Meeting(lows_, highs_, scan_.Collected().Box()), /*join=*/true);
    }
  }

  // A box around each ball. Returns the one around them all.
  // The margins cover the error of the root and the underflow of squares, so the boxes only ever save work.
  GEOMOPS_DEVICE Bounds FitBoxes(uint64_t slots) const {
    const LocalTensor<float> reach = scan_.Collected().Deltas()[0];
    PipeBarrier<PIPE_V>();
    Maxs(reach, lists_.Limits(), FLT_MIN, kGroup);
    PipeBarrier<PIPE_V>();
    SquareRoots(reach, reach, kGroup);
    PipeBarrier<PIPE_V>();
    Muls(reach, reach, 1 + 0x1p-12F, kGroup);
    PipeBarrier<PIPE_V>();
    Sub(lows_.planes, scan_.Centers().planes, reach, kGroup, kAxes, Strides(Dense(), Dense(), SameRow()));
    Add(highs_.planes, scan_.Centers().planes, reach, kGroup, kAxes, Strides(Dense(), Dense(), SameRow()));
    PipeBarrier<PIPE_V>();
    return scan_.Around(lows_, highs_, slots);
  }

  const NeighborSearchTiling& tiling_;
  GM_ADDR workspace_;
  GroupScan scan_;
  NeighborLists lists_;
  Points lows_;  // the corners of each centre's box
  Points highs_;
};

}  // namespace geomops::kernel
