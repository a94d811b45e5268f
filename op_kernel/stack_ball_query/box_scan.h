// Finds candidates for groups of centres that lie near each other: the points in the box around their open balls.
#pragma once

#include "op_kernel/lib/clouds/group_scan.h"

namespace geomops::kernel {

class BoxScan : public GroupScan {
 public:
  GEOMOPS_DEVICE BoxScan(TPipe& pipe, GM_ADDR workspace, const GroupWorkspace& at, float reach)
      : GroupScan(pipe, workspace, at), reach_(reach) {}

  GEOMOPS_DEVICE bool Collect(uint64_t slots) {
    return slots != 0 && CollectWithin(Around(Centers(), Centers(), slots).Grown(reach_));
  }

  // A scanner emits neighbours together, so the candidates often fill only a corner of the box.
  GEOMOPS_DEVICE uint64_t NearCandidates() const {
    return Meeting(Centers(), Centers(), Collected().Box().Grown(reach_));
  }

  GEOMOPS_DEVICE int64_t RowOf(uint32_t slot) const { return Centers().Indices().GetValue(slot); }

 private:
  float reach_;
};

}  // namespace geomops::kernel
