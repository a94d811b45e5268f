// A large cloud in the workspace, dealt into hands like cards: with H hands, hand h has the points h, h + H, and so on.
#pragma once

#include "op_kernel/farthest_point_sample/list.h"

namespace geomops::kernel {

// In order: the progress, the nominees, the hands, and the samples so far. The first two are there twice, for even and
// for odd rounds, so that a core that is ahead spoils nothing for the others.
class DealtCloud {
  static constexpr uint32_t kFewestNominees = 16;
  static constexpr uint32_t kPointsPerNominee = 8;  // at least, in all the layers together
  static constexpr uint32_t kMostLayers = 16;

 public:
  // Every hand has more than half of kMostNominees points.
  GEOMOPS_DEVICE DealtCloud(GM_ADDR workspace, uint32_t points, uint32_t team)
      : workspace_(workspace), points_(points) {
    const uint32_t fewest = CeilDiv(points, SamplingList::kCapacity);
    hands = fewest <= team ? Min(team, CeilDiv(points, kMostNominees)) : RoundUp(fewest, team);
    nominees = Max(RoundUp(kMostNominees / hands, kBlockFloats), kFewestNominees);
    layers = Min(Max(points / (AllNominees() * kPointsPerNominee), 1U), kMostLayers);
    pitch = RoundUp(PointsIn(0), kBlockFloats);
  }

  GEOMOPS_DEVICE uint32_t PointsIn(uint32_t hand) const { return CeilDiv(points_ - hand, hands); }
  GEOMOPS_DEVICE uint32_t AllNominees() const { return hands * nominees; }
  GEOMOPS_DEVICE uint32_t SamplePitch() const { return points_ + kBlockFloats; }  // a store may fill up its block

  GEOMOPS_DEVICE GM_ADDR ProgressBefore(uint32_t round) const { return workspace_ + round % 2 * kBlockBytes; }
  GEOMOPS_DEVICE GlobalTensor<float> Nominees(uint32_t round, uint32_t layer) const {
    return After(int64_t{round % 2 * layers + layer} * AllNominees());
  }
  GEOMOPS_DEVICE GlobalTensor<float> Hand(uint32_t hand) const {
    return After(int64_t{2 * layers} * AllNominees() + int64_t{hand} * pitch);
  }
  GEOMOPS_DEVICE GlobalTensor<float> Samples() const { return Hand(hands); }

  // The first points of the list become a hand's nominees for a round, `depth` layers of them.
  GEOMOPS_DEVICE void Nominate(const SamplingList& list, uint32_t hand, uint32_t round, uint32_t depth) const {
    for (uint32_t layer = 0; layer < depth; ++layer) {
      StorePlanes(Nominees(round, layer)[hand * nominees], AllNominees(), list.All().From(layer * nominees),
                  kSamplingPlanes, nominees);
    }
  }

  uint32_t hands;
  uint32_t nominees;  // of each, in a layer
  uint32_t layers;
  uint32_t pitch;  // of a hand's planes

 private:
  GEOMOPS_DEVICE GlobalTensor<float> After(int64_t points) const {
    return GlobalAt<float>(workspace_ + 2 * kBlockBytes)[points * kSamplingPlanes];
  }

  GM_ADDR workspace_;
  uint32_t points_;
};

}  // namespace geomops::kernel
