// Samples large clouds in rounds, each of which takes many samples: pick, update, nominate.
//
// Each hand has nominated its points of the highest priority. The cutoff is the highest of the hands' last nominees, so
// all other points are below it, and priorities never rise. While the best nominee is not below the cutoff, it is
// therefore the best of the whole cloud. Every core picks the same samples, and then updates its own hands.
//
// Where points lie in clumps, a few samples use up all the nominees. So a cloud that falls behind its launches
// nominates several layers of them, and a round picks from one layer after another.
#pragma once

#include "op_kernel/farthest_point_sample/member.h"
#include "op_kernel/farthest_point_sample/slabs.h"
#include "op_kernel/lib/io/counts.h"

namespace geomops::kernel {

class SamplingRounds : SamplingMemory {
  static_assert(kBytes + SlabUpdater::kBytes + CountWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE SamplingRounds(TPipe& pipe, const TeamMember& member, const SamplingTiling& tiling)
      : SamplingMemory(pipe, tiling), tiling_(tiling), member_(member), updater_(pipe, list, ramp), counts_(pipe) {}

  GEOMOPS_DEVICE void Run() {
    while (member_.NextCloud()) {
      if (!member_.CloudIsSmall()) Advance(member_.Dealt());
    }
  }

 private:
  // A launch is one round of the whole team. A core that is alone, as the leader is in the last launch, waits for
  // nobody and so does all the rounds that are left.
  GEOMOPS_DEVICE void Advance(const DealtCloud& cloud) {
    const bool lastLaunch = tiling_.round + 1 == tiling_.rounds;
    const uint32_t team = lastLaunch ? 1 : Min(member_.Team(), cloud.hands);
    if (member_.Number() >= team) return;
    LoadProgress(cloud);
    depth_ = DepthFor(cloud, tiling_.dueBefore);
    for (uint32_t round = tiling_.round; !Finished(); ++round) {
      Round(cloud, round, team);
      if (team > 1) break;
    }
    if (!lastLaunch && member_.Leads()) SaveProgress(cloud);
  }

  // After a change of scale, rounds recall the samples so far instead of picking new ones.
  GEOMOPS_DEVICE void Round(const DealtCloud& cloud, uint32_t round, uint32_t team) {
    const uint32_t measured = progress_.measured;
    const bool recalls = progress_.GapsAreStale();
    if (recalls) {
      picker.Recall(cloud.Samples(), cloud.SamplePitch(), progress_);
    } else {
      Pick(cloud, round);
      if (Finished() || progress_.GapsAreStale()) return;
    }
    depth_ = DepthFor(cloud, team > 1 ? tiling_.dueAfter : tiling_.samples);
    for (uint32_t hand = member_.Number(); hand < cloud.hands; hand += team) {
      list.Load(0, cloud.Hand(hand), cloud.pitch, cloud.PointsIn(hand));
      if (recalls && measured == 0) list.ForgetSamples();
      Update(/*bySlabs=*/!recalls && progress_.scale == SamplingScale::kPlain);
      StorePlanes(cloud.Hand(hand)[kGapPlane * int64_t{cloud.pitch}], 0, {list.Gaps(), 0}, 1, list.Count());
      list.KeepBest(depth_, cloud.nominees);
      cloud.Nominate(list, hand, round + 1, depth_);
    }
  }

  GEOMOPS_DEVICE uint32_t DepthFor(const DealtCloud& cloud, uint32_t due) const {
    return progress_.done < due && progress_.scale == SamplingScale::kPlain ? cloud.layers : 1;
  }

  GEOMOPS_DEVICE void Pick(const DealtCloud& cloud, uint32_t round) {
    const uint32_t first = progress_.done;
    picker.Clear();
    list.Clear();
    floor_ = Priority::Lowest();
    for (uint32_t layer = 0; layer < depth_; ++layer) {
      const Priority cutoff = AddLayer(cloud, cloud.Nominees(round, layer), /*isLast=*/layer + 1 == depth_);
      picker.Pick(list, Max(cutoff, floor_), floor_.gap, progress_);
      if (Finished() || progress_.GapsAreStale() || cutoff < floor_) break;
    }
    if (!member_.Leads()) return;
    picker.Store(member_.Row(), first, progress_.done);
    if (!Finished()) picker.Save(cloud.Samples()[first], cloud.SamplePitch());
    if (progress_.GapsAreStale()) Sync<HardEvent::MTE3_V>();  // otherwise the update waits for that copy
  }

  GEOMOPS_DEVICE void Update(bool bySlabs) {
    if (bySlabs) return updater_.Update(picker.Picks(), picker.Count());
    list.NarrowByEach(picker.Picks(), picker.Count(), progress_.scale);
  }

  // Adds nominees to the list, as the round's picks so far leave them, and returns their cutoff. Those below it may
  // still pass that of a later layer; but a round ends when gaps have halved, so that the list stays short.
  GEOMOPS_DEVICE Priority AddLayer(const DealtCloud& cloud, const GlobalTensor<float>& nominees, bool isLast) {
    Priority cutoff = Priority::Lowest();
    for (uint32_t first = 0; first < cloud.AllNominees();) {
      const uint32_t kept = list.Lanes();
      const uint32_t room = (SamplingList::kCapacity - kept) / cloud.nominees * cloud.nominees;
      const uint32_t count = Min(cloud.AllNominees() - first, room);
      list.Load(kept, nominees[first], cloud.AllNominees(), count);
      first += count;
      cutoff = Raised(cutoff, kept, cloud.nominees);
      list.NarrowByEach(picker.Picks(), picker.Count(), SamplingScale::kPlain);
      floor_ = Max(floor_, Priority::LastWith(isLast ? cutoff.gap : Min(cutoff.gap, cutoff.gap / 2)));
      list.DropBelow(floor_.gap);
      if (list.Count() > SamplePicker::kMostListed || (first == cloud.AllNominees() && list.Count() > 0)) Order();
    }
    return cutoff;
  }

  // Sorts the list by index. One that is too long is then cut by gap, and sorted again: a loop, as a sort is long code.
  GEOMOPS_DEVICE void Order() {
    const uint32_t sorts = list.Count() > SamplePicker::kMostListed ? 3 : 1;
#pragma GCC unroll 1
    for (uint32_t sort = 0; sort < sorts; ++sort) {
      const bool cuts = sort == 1;
      list.SortBy(cuts ? kGapPlane : kRankPlane, cuts ? SamplePicker::kMostListed : SamplingList::kCapacity);
      if (cuts) floor_ = Raised(floor_, 0, SamplePicker::kMostListed);
    }
  }

  // To the last point of each run of the list, from `first` on.
  GEOMOPS_DEVICE Priority Raised(Priority cutoff, uint32_t first, uint32_t run) const {
    Sync<HardEvent::V_S>();
    for (uint32_t last = first + run - 1; last < list.Count(); last += run) cutoff = Max(cutoff, list.PriorityAt(last));
    Sync<HardEvent::S_V>();
    return cutoff;
  }

  GEOMOPS_DEVICE bool Finished() const { return progress_.done == tiling_.samples; }

  GEOMOPS_DEVICE void LoadProgress(const DealtCloud& cloud) {
    progress_ = {};
    if (tiling_.round == 0) return;
    GM_ADDR saved = cloud.ProgressBefore(tiling_.round);
    progress_ = {ReadCount(saved, 0, 0), ReadCount(saved, 0, 1), static_cast<SamplingScale>(ReadCount(saved, 0, 2))};
  }

  GEOMOPS_DEVICE void SaveProgress(const DealtCloud& cloud) {
    counts_.Write(cloud.ProgressBefore(tiling_.round + 1), 0, progress_.done, progress_.measured,
                  static_cast<uint32_t>(progress_.scale));
  }

  const SamplingTiling& tiling_;
  TeamMember member_;
  SlabUpdater updater_;
  CountWriter counts_;

  // Of the member's cloud.
  SamplingProgress progress_;
  uint32_t depth_ = 1;  // layers of nominees
  Priority floor_{};    // no point that has left the list in this round is above it
};

}  // namespace geomops::kernel
