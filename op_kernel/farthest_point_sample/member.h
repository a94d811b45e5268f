// What both kernels give a core: its place in a team, and the start of its memory.
#pragma once

#include "op_kernel/farthest_point_sample/hands.h"
#include "op_kernel/farthest_point_sample/picker.h"
#include "op_kernel/lib/clouds/batch_cursor.h"

namespace geomops::kernel {

// Walks through the clouds of this core's team. The teams take turns.
class TeamMember {
 public:
  GEOMOPS_DEVICE TeamMember(GM_ADDR counts, GM_ADDR workspace, GM_ADDR indices, const SamplingTiling& tiling)
      : tiling_(tiling),
        cursor_(counts, tiling.clouds),
        workspace_(workspace),
        indices_(indices),
        number_(static_cast<uint32_t>(GetBlockIdx()) % tiling.team),
        teams_(tiling.cores / tiling.team),
        own_(GetBlockIdx() / tiling.team - teams_) {}

  GEOMOPS_DEVICE bool NextCloud() {
    own_ += teams_;
    if (own_ >= tiling_.clouds.clouds) return false;
    for (; seen_ <= own_; ++seen_) {
      workspace_ += SamplingBytes(cloud_.count);
      cloud_ = cursor_.Next();
    }
    return true;
  }

  GEOMOPS_DEVICE uint32_t Number() const { return number_; }
  GEOMOPS_DEVICE bool Leads() const { return number_ == 0; }  // only the leader stores samples and progress

  GEOMOPS_DEVICE const Span& Cloud() const { return cloud_; }
  GEOMOPS_DEVICE bool CloudIsSmall() const { return cloud_.count <= kMostNominees; }
  GEOMOPS_DEVICE DealtCloud Dealt() const { return {workspace_, static_cast<uint32_t>(cloud_.count), tiling_.team}; }
  GEOMOPS_DEVICE GM_ADDR Row() const { return AddressOf(indices_, tiling_.indices, own_); }

 private:
  const SamplingTiling& tiling_;
  CloudCursor cursor_;
  GM_ADDR workspace_;
  GM_ADDR indices_;
  uint32_t number_;
  uint32_t teams_;
  int64_t own_;
  int64_t seen_ = 0;
  Span cloud_{};
};

// The members take the Unified Buffer in this order, which gives the list the banks that it asks for.
struct SamplingMemory {
  static constexpr uint32_t kBytesBeforeList = (kSamplingPlanes + 1) * SamplingList::kPlaneBytes + SamplePicker::kBytes;
  static constexpr uint32_t kBytes = kBytesBeforeList + SamplingList::kBytes;
  static_assert(kBytesBeforeList % kRepeatBytes == 0);

  GEOMOPS_DEVICE SamplingMemory(TPipe& pipe, const SamplingTiling& tiling)
      : planes(AllocateFirst<float>(pipe, kSamplingPlanes * SamplingList::kCapacity)),
        ramp(FillRamp(Allocate<int32_t>(pipe, SamplingList::kCapacity), SamplingList::kCapacity)),
        picker(pipe, tiling),
        list(pipe, planes, ramp, tiling.takesCopies) {}

  LocalTensor<float> planes;
  LocalTensor<int32_t> ramp;
  SamplePicker picker;
  SamplingList list;  // a small cloud, a hand, or the nominees
};

}  // namespace geomops::kernel
