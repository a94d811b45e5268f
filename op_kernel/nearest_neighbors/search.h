// The second kernel: finds the neighbours of a group of centres, in one pass over the points of its batch.
//
// A sample of the points gives each centre a first limit, and so a ball that holds its neighbours. Only the points in
// the box around those balls are tested. The balls shrink as neighbours are found, and the box with them.
// Equal centres, such as padding, are searched once. Centres with very wide balls get a pass of their own.
#pragma once

#include "op_kernel/lib/clouds/copies.h"
#include "op_kernel/lib/clouds/group_scan.h"
#include "op_kernel/nearest_neighbors/lists.h"

namespace geomops::kernel {

class NeighborSearch {
  static constexpr uint32_t kGroup = kMostGroupCenters;
  static constexpr uint32_t kFewestSampled = 1024;  // a smaller cloud is tested whole
  static constexpr uint32_t kPointsPerRun = 128;    // of a cloud, for each block in its sample
  static constexpr uint32_t kMostRuns = 256;
  static constexpr uint32_t kFewestForTwoPasses = 8192;
  static constexpr float kWideShare = 0.5F;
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
      const uint64_t copies = Word(MarkCopies(centers, kGroup, scan_.Ramp(), Scratch()));
      const uint64_t searched = slots & ~copies & scan_.Meeting(centers, centers, FiniteSpace());
      if (searched != 0) Search(searched);
      lists_.Store(workspace_, centers.Indices(), slots, copies);
      scan_.Close();
    }
  }

 private:
  GEOMOPS_DEVICE void Search(uint64_t slots) {
    const uint32_t runs = Min(Max(scan_.PointCount() / kPointsPerRun, tiling_.found.pitch), kMostRuns);
    uint64_t wide = 0;
    if (scan_.PointCount() > Max(kFewestSampled, 2 * runs * kBlockFloats)) {
      scan_.CollectSample(runs);
      lists_.Test(scan_.Centers(), slots, /*join=*/false);
      if (scan_.PointCount() >= kFewestForTwoPasses) wide = slots & WideBalls();
    }
    for (uint64_t pass = slots == wide ? slots : slots & ~wide; pass != 0; pass = slots &= ~pass) {
      while (scan_.CollectWithin(FitBoxes(pass))) {
        lists_.Test(scan_.Centers(), pass & NearCandidates(), /*join=*/true);
      }
      if (pass != slots) scan_.Rewind();
    }
  }

  // A scanner emits neighbours together, so the candidates' box often misses many balls. Rounding is monotonic, so no
  // candidate has a smaller squared distance than the box's nearest point.
  GEOMOPS_DEVICE uint64_t NearCandidates() const {
    const Bounds box = scan_.Collected().Box();
    const Points& centers = scan_.Centers();
    const Distances& deltas = scan_.Collected().Deltas();
    for (uint32_t axis = 0; axis < kAxes; ++axis) Maxs(deltas[axis], centers[axis], box.low.at[axis], kGroup);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) Mins(deltas[axis], deltas[axis], box.high.at[axis], kGroup);
    PipeBarrier<PIPE_V>();
    for (uint32_t axis = 0; axis < kAxes; ++axis) Sub(deltas[axis], deltas[axis], centers[axis], kGroup);
    deltas.SumSquares(kGroup);
    const LocalTensor<uint8_t> bits = deltas[1].ReinterpretCast<uint8_t>();
    Compare(bits, deltas[0], lists_.Limits(), CMPMODE::LT, kGroup);
    return Word(bits);
  }

  // Those that reach over much of the sample's box. Beside them, the other centres would test most of the cloud.
  GEOMOPS_DEVICE uint64_t WideBalls() const {
    const Bounds box = scan_.Collected().Box();
    const float reach = Min(box.Side(box.LongestAxis()) * kWideShare, 0x1p63F);
    const LocalTensor<uint8_t> bits = Scratch().ReinterpretCast<uint8_t>();
    CompareScalar(bits, lists_.Limits(), reach * reach, CMPMODE::GT, kGroup);
    return Word(bits);
  }

  GEOMOPS_DEVICE const LocalTensor<float>& Scratch() const { return scan_.Collected().Deltas()[0]; }

  GEOMOPS_DEVICE static uint64_t Word(const LocalTensor<uint8_t>& bits) {
    Sync<HardEvent::V_S>();
    const uint64_t word = bits.ReinterpretCast<uint64_t>().GetValue(0);
    Sync<HardEvent::S_V>();
    return word;
  }

  // A box around each ball. Returns the one around them all.
  // The margins cover the error of the root and the underflow of squares, so the boxes only ever save work.
  GEOMOPS_DEVICE Bounds FitBoxes(uint64_t slots) const {
    const LocalTensor<float> reach = Scratch();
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
