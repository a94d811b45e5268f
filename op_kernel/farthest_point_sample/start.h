// The first launch, and the only one that reads the input. It samples the small clouds, and deals the large ones.
#pragma once

#include "op_kernel/farthest_point_sample/member.h"
#include "op_kernel/lib/io/counts.h"
#include "op_kernel/lib/io/plane_reader.h"

namespace geomops::kernel {

class SamplingStart : SamplingMemory {
  using Reader = PlaneReader<kAxes, 16 * 1024>;
  static_assert(kBytes + Reader::kBytes + CountWriter::kBytes <= kUbBytes);

 public:
  GEOMOPS_DEVICE SamplingStart(TPipe& pipe, GM_ADDR points, const SamplingTiling& tiling)
      : SamplingMemory(pipe, tiling),
        tiling_(tiling),
        points_(points),
        reader_(pipe, tiling.clouds.rows),
        counts_(pipe) {}

  // Leaves the result for the rounds, so that a spare one need not read the counts.
  GEOMOPS_DEVICE uint32_t ShareCores(GM_ADDR counts, GM_ADDR workspace) {
    if (tiling_.evenPoints >= tiling_.clouds.size) return 0;
    const uint32_t points = CountSharingPoints(counts, tiling_);
    if (GetBlockIdx() == 0) counts_.Write(workspace, 0, points);
    return points;
  }

  // A small cloud is read as a single hand.
  GEOMOPS_DEVICE void Run(TeamMember member) {
    while (member.NextCloud()) {
      const uint32_t hands = member.CloudIsSmall() ? 1 : member.Dealt().hands;
      for (uint32_t hand = member.Number(); hand < hands; hand += member.Team()) {
        Read(member.Cloud(), hand, hands);
        if (member.CloudIsSmall()) {
          SampleWhole(member.Row());
        } else {
          Deal(member.Dealt(), hand);
        }
      }
    }
  }

 private:
  GEOMOPS_DEVICE void Read(const Span& cloud, uint32_t hand, uint32_t hands) {
    if (cloud.count == 0) return list.Clear();
    if (hands != step_) {
      Layout rows = tiling_.clouds.rows;
      rows.rowStride *= hands;
      Sync<HardEvent::V_S>();
      reader_.Describe(rows);
      step_ = hands;
    }
    const uint32_t count = CeilDiv(static_cast<uint32_t>(cloud.count) - hand, hands);
    reader_.Read(planes, SamplingList::kCapacity, AddressOf(points_, tiling_.clouds, cloud.first + hand), count);
    list.Start(count, hand, hands);
  }

  // Every point is a nominee, so picking stops early only to change the scale.
  GEOMOPS_DEVICE void SampleWhole(GM_ADDR row) {
    SamplingProgress progress;
    picker.Clear();
    while (list.Count() > 0) {
      picker.Pick(list, Priority::Lowest(), kGapOfPadding, progress);
      if (progress.done == tiling_.samples) break;
      list.ForgetSamples();
      list.NarrowByEach(picker.Picks(), picker.Count(), progress.scale);
    }
    picker.Store(row, 0, tiling_.samples);
  }

  GEOMOPS_DEVICE void Deal(const DealtCloud& cloud, uint32_t hand) {
    list.SortBy(kGapPlane);  // finite points first, and still in the order of their indices
    cloud.Nominate(list, hand, /*round=*/0, /*depth=*/1);
    list.SortAlongLongestAxis();
    list.CloseGapsOfCopies();
    StorePlanes(cloud.Hand(hand), cloud.pitch, list.All(), kSamplingPlanes, list.Count());
  }

  const SamplingTiling& tiling_;
  GM_ADDR points_;
  Reader reader_;
  CountWriter counts_;
  uint32_t step_ = 1;  // from one point that the reader takes to the next
};

}  // namespace geomops::kernel
