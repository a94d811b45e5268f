// Finds candidates for groups of centres that lie near each other: the points in the box around their open balls.
#pragma once

#include "op_kernel/lib/clouds/group_scan.h"

namespace geomops::kernel {

class BoxScan : public GroupScan {
 public:
  GEOMOPS_DEVICE BoxScan(TPipe& pipe, GM_ADDR workspace, const GroupWorkspace& at, float reach)
      : GroupScan(pipe, workspace, at), reach_(reach) {}

  GEOMOPS_DEVICE bool Collect(uint64_t slots) {
    sought_ = slots;
    return slots != 0 && CollectWithin(Reached(slots));
  }

  // A scanner emits neighbours together, so the candidates often fill only a corner of the box.
  GEOMOPS_DEVICE uint64_t NearCandidates() const {
    return Meeting(Centers(), Centers(), Collected().Box().Grown(reach_));
  }

  // Neighbouring slots lie in a slice of the box. Narrowing costs as much as two centres' tests, and a fixed part.
  GEOMOPS_DEVICE Candidates CandidatesOf(uint64_t slots) const {
    constexpr int64_t kFewestPairs = 6000;
    const bool pays = slots != sought_ && (ScalarGetCountOfValue<1>(slots) - 2) * Collected().Count() >= kFewestPairs;
    return pays ? CollectedWithin(Reached(slots)) : Collected();
  }

  GEOMOPS_DEVICE int64_t RowOf(uint32_t slot) const { return Centers().Indices().GetValue(slot); }

 private:
  GEOMOPS_DEVICE Bounds Reached(uint64_t slots) const { return Around(Centers(), Centers(), slots).Grown(reach_); }

  float reach_;
  uint64_t sought_ = 0;  // the slots that the candidates were collected for
};

}  // namespace geomops::kernel
