// What both kernels give a core: its place in a team, and the start of its memory.
#pragma once

#include "op_kernel/farthest_point_sample/hands.h"
#include "op_kernel/farthest_point_sample/picker.h"
#include "op_kernel/lib/clouds/batch_cursor.h"

namespace geomops::kernel {

// The points of the clouds that are worth a team, or 0 if the clouds are even enough for teams of one size.
GEOMOPS_DEVICE uint32_t CountSharingPoints(GM_ADDR counts, const SamplingTiling& tiling) {
  int64_t points = 0;
  int64_t largest = 0;
  for (CloudCursor cursor(counts, tiling.clouds); cursor.HasNext();) {
    const int64_t count = cursor.Next().count;
    largest = Max(largest, count);
    if (count > kMostSoloPoints) points += count;
  }
  return largest > tiling.evenPoints ? static_cast<uint32_t>(points) : 0;
}

// Walks through the clouds whose teams this core is in. Each team starts at the core after the last one's, in a ring.
class TeamMember {
 public:
  GEOMOPS_DEVICE TeamMember(GM_ADDR counts, GM_ADDR workspace, GM_ADDR indices, uint32_t sharingPoints,
                            const SamplingTiling& tiling)
      : tiling_(tiling),
        cursor_(counts, tiling.clouds),
        workspace_(workspace),
        indices_(indices),
        sharingPoints_(sharingPoints),
        number_(static_cast<uint32_t>(GetBlockIdx())) {}

  // A cloud that starts with one core is finished by the first round's launch.
  GEOMOPS_DEVICE bool NextCloud() {
    if (tiling_.round > 0 && sharingPoints_ == 0 && tiling_.evenTeam == 1) return false;
    while (cursor_.HasNext()) {
      number_ = (number_ < team_ ? number_ + tiling_.cores : number_) - team_;
      start_ += SamplingBytes(cloud_.count);
      cloud_ = cursor_.Next();
      ++row_;
      team_ = tiling_.round > 0 && TeamAmong(tiling_.startCores) == 1 ? 0 : TeamAmong(tiling_.cores);
      if (number_ < team_) return true;
    }
    return false;
  }

  GEOMOPS_DEVICE uint32_t Team() const { return team_; }
  GEOMOPS_DEVICE uint32_t Number() const { return number_; }
  GEOMOPS_DEVICE bool Leads() const { return number_ == 0; }  // only the leader stores samples and progress

  GEOMOPS_DEVICE const Span& Cloud() const { return cloud_; }
  GEOMOPS_DEVICE bool CloudIsSmall() const { return cloud_.count <= kMostNominees; }
  GEOMOPS_DEVICE GM_ADDR Row() const { return AddressOf(indices_, tiling_.indices, row_); }

  GEOMOPS_DEVICE DealtCloud Dealt() const {
    return {workspace_ + start_, static_cast<uint32_t>(cloud_.count), TeamAmong(tiling_.startCores)};
  }

 private:
  GEOMOPS_DEVICE uint32_t TeamAmong(uint32_t cores) const {
    if (sharingPoints_ == 0) return cores == tiling_.startCores ? tiling_.evenTeam : tiling_.laterTeam;
    if (cloud_.count <= kMostSoloPoints) return 1;
    return static_cast<uint32_t>(Max<int64_t>(cloud_.count * cores / sharingPoints_, 1));
  }

  const SamplingTiling& tiling_;
  CloudCursor cursor_;
  GM_ADDR workspace_;
  GM_ADDR indices_;
  uint32_t sharingPoints_;

  // Of the cloud in hand.
  Span cloud_{};
  int64_t row_ = -1;
  int64_t start_ = kSamplingTableBytes;
  uint32_t team_ = 0;
  uint32_t number_;  // of this core, counted from the team's first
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
