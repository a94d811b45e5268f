// Farthest point sampling in rounds, each of which takes many samples.
//
// A cloud is dealt into windows, like cards, and the windows to the cores of a team. Each window nominates its points
// of the highest priority. All others rank below the last nominee of some window, and priorities never rise. So while
// the best nominee is not below any of those last ones, it is the best of the whole cloud. Every core picks the same
// samples from the nominees, and then applies them to its own windows.
#pragma once

#include "op_kernel/farthest_point_sample/picker.h"
#include "op_kernel/farthest_point_sample/slabs.h"
#include "op_kernel/lib/clouds/batch_cursor.h"
#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/io/plane_reader.h"

namespace geomops::kernel {

// A cloud in the workspace: how many samples are done and the nominees, both for even and for odd rounds, so that a
// core that is ahead spoils nothing; and then the windows.
class WindowedCloud {
  static constexpr uint32_t kFewestNominees = 16;

 public:
  // Every window has more than half of kSamplingCandidates points.
  GEOMOPS_DEVICE WindowedCloud(GM_ADDR workspace, uint32_t points, uint32_t team)
      : workspace_(workspace), points_(points) {
    const uint32_t fewest = CeilDiv(points, SamplingList::kCapacity);
    windows = fewest <= team ? Min(team, CeilDiv(points, kSamplingCandidates)) : RoundUp(fewest, team);
    nominees = Max(RoundUp(kSamplingCandidates / windows, kBlockFloats), kFewestNominees);
    pitch = RoundUp(PointsIn(0), kBlockFloats);
  }

  GEOMOPS_DEVICE uint32_t PointsIn(uint32_t window) const { return CeilDiv(points_ - window, windows); }
  GEOMOPS_DEVICE uint32_t AllNominees() const { return windows * nominees; }
  GEOMOPS_DEVICE GM_ADDR Progress() const { return workspace_; }

  GEOMOPS_DEVICE GlobalTensor<float> Nominees(uint32_t round) const { return After(round % 2 * AllNominees()); }
  GEOMOPS_DEVICE GlobalTensor<float> Window(uint32_t window) const {
    return After(2 * int64_t{AllNominees()} + int64_t{window} * pitch);
  }

  uint32_t windows;
  uint32_t nominees;  // of each
  uint32_t pitch;     // of a window's planes

 private:
  GEOMOPS_DEVICE GlobalTensor<float> After(int64_t points) const {
    return GlobalAt<float>(workspace_ + 2 * kBlockBytes)[points * kSamplingPlanes];
  }

  GM_ADDR workspace_;
  uint32_t points_;
};

class Sampler {
  static constexpr uint32_t kCapacity = SamplingList::kCapacity;
  using Reader = PlaneReader<kAxes, 16 * 1024>;
  static constexpr uint32_t kBytesBeforeList = (kSamplingPlanes + 1) * SamplingList::kPlaneBytes + SamplePicker::kBytes;
  static_assert(kBytesBeforeList % kRepeatBytes == 0);
  static_assert(kBytesBeforeList + SamplingList::kBytes + SlabUpdater::kBytes + Reader::kBytes + CountWriter::kBytes <=
                kUbBytes);

 public:
  GEOMOPS_DEVICE Sampler(TPipe& pipe, GM_ADDR points, GM_ADDR indices, const SamplingTiling& tiling)
      : tiling_(tiling),
        points_(points),
        indices_(indices),
        member_(static_cast<uint32_t>(GetBlockIdx()) % tiling.team),
        planes_(AllocateFirst<float>(pipe, kSamplingPlanes * kCapacity)),
        ramp_(FillRamp(Allocate<int32_t>(pipe, kCapacity), kCapacity)),
        picker_(pipe, tiling),
        list_(pipe, planes_, ramp_),
        updater_(pipe, list_, ramp_),
        reader_(pipe, tiling.clouds.rows),
        counts_(pipe) {}

  GEOMOPS_DEVICE void Run(CloudCursor cursor, GM_ADDR workspace) {
    const int64_t teams = GetBlockNum() / tiling_.team;
    for (int64_t cloud = 0, own = GetBlockIdx() / tiling_.team; own < tiling_.clouds.clouds; ++cloud) {
      const Span span = cursor.Next();
      if (cloud == own) {
        row_ = member_ == 0 ? AddressOf(indices_, tiling_.indices, cloud) : nullptr;
        if (span.count > kSamplingCandidates) {
          SampleInRounds({workspace, static_cast<uint32_t>(span.count), tiling_.team}, span.first);
        } else if (tiling_.launch == 0 && member_ == 0) {
          SampleWhole(span);
        }
        own += teams;
      }
      workspace += SamplingBytes(span.count);
    }
  }

 private:
  GEOMOPS_DEVICE void SampleWhole(const Span& cloud) {
    if (cloud.count == 0) return picker_.Fill(row_, 0, -1);
    Read(cloud.first, static_cast<uint32_t>(cloud.count), 0, 1);
    for (uint32_t done = 0; done < tiling_.samples;) done = picker_.Pick(list_, Priority::Lowest(), done, row_);
  }

  GEOMOPS_DEVICE void SampleInRounds(const WindowedCloud& cloud, int64_t firstPoint) {
    const bool finishes = tiling_.launch + 1 == tiling_.launches;
    const uint32_t team = finishes ? 1 : Min(tiling_.team, cloud.windows);
    if (member_ >= team) return;
    uint32_t round = tiling_.launch;
    uint32_t done = round == 0 ? 0 : ReadCount(cloud.Progress(), (round - 1) % 2);
    for (; done < tiling_.samples && (finishes || round == tiling_.launch); ++round) {
      if (round > 0) done = picker_.Pick(list_, CollectNominees(cloud, round - 1), done, row_);
      for (uint32_t window = member_; window < cloud.windows && done < tiling_.samples; window += team) {
        if (round == 0) {
          Deal(cloud, firstPoint, window);
        } else {
          Update(cloud, window);
        }
        list_.KeepBest(cloud.nominees);
        StorePlanes(cloud.Nominees(round)[window * cloud.nominees], cloud.AllNominees(), list_.All(), kSamplingPlanes,
                    cloud.nominees);
      }
    }
    if (!finishes && member_ == 0) counts_.Write(cloud.Progress(), tiling_.launch % 2, done);
  }

  // Every `step`th point of a cloud, from its point `first` on.
  GEOMOPS_DEVICE void Read(int64_t cloudStart, uint32_t count, uint32_t first, uint32_t step) {
    if (step != step_) {
      Layout rows = tiling_.clouds.rows;
      rows.rowStride *= step;
      Sync<HardEvent::V_S>();
      reader_.Describe(rows);
      step_ = step;
    }
    reader_.Read(planes_, kCapacity, AddressOf(points_, tiling_.clouds, cloudStart + first), count);
    list_.Start(count, first, step);
  }

  // Each window is a sample of the whole cloud, whatever the order of its points, and so has its share of the best.
  GEOMOPS_DEVICE void Deal(const WindowedCloud& cloud, int64_t firstPoint, uint32_t window) {
    Read(firstPoint, cloud.PointsIn(window), window, cloud.windows);
    list_.SortAlongLongestAxis();
    StorePlanes(cloud.Window(window), cloud.pitch, list_.All(), kSamplingPlanes, list_.Count());
  }

  GEOMOPS_DEVICE void Update(const WindowedCloud& cloud, uint32_t window) {
    list_.Load(0, cloud.Window(window), cloud.pitch, cloud.PointsIn(window));
    updater_.Update(picker_.Picks(), picker_.Count());
    StorePlanes(cloud.Window(window)[kGapPlane * cloud.pitch], 0, {list_.Gaps(), 0}, 1, list_.Count());
  }

  // Fills the list with the best nominees, in the order of their indices. Every other point is below the result.
  GEOMOPS_DEVICE Priority CollectNominees(const WindowedCloud& cloud, uint32_t round) {
    Priority bound = Priority::Lowest();
    for (uint32_t first = 0, kept = 0; first < cloud.AllNominees(); kept = list_.Lanes()) {
      const uint32_t count = Min(cloud.AllNominees() - first, (kCapacity - kept) / cloud.nominees * cloud.nominees);
      list_.Load(kept, cloud.Nominees(round)[first], cloud.AllNominees(), count);
      first += count;
      bound = Raised(bound, kept, cloud.nominees);
      list_.DropBelow(bound.gap);
      if (list_.Count() <= kSamplingCandidates) continue;
      list_.KeepBest(kSamplingCandidates);
      bound = Raised(bound, 0, kSamplingCandidates);
    }
    list_.SortByIndex();
    return bound;
  }

  // To the last point of each run of the list, from `first` on.
  GEOMOPS_DEVICE Priority Raised(Priority bound, uint32_t first, uint32_t run) const {
    Sync<HardEvent::V_S>();
    for (uint32_t last = first + run - 1; last < list_.Count(); last += run) bound = Max(bound, list_.PriorityAt(last));
    Sync<HardEvent::S_V>();
    return bound;
  }

  const SamplingTiling& tiling_;
  GM_ADDR points_;
  GM_ADDR indices_;
  uint32_t member_;  // of the team
  LocalTensor<float> planes_;
  LocalTensor<int32_t> ramp_;
  SamplePicker picker_;
  SamplingList list_;  // a window, or the nominees
  SlabUpdater updater_;
  Reader reader_;
  CountWriter counts_;
  uint32_t step_ = 1;      // of the reader
  GM_ADDR row_ = nullptr;  // of the output, if this core stores the cloud in hand
};

}  // namespace geomops::kernel
