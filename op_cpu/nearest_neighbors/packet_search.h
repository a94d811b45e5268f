// The search for a packet of centres that lie near each other, one in each lane. They share one walk, and each point
// is merged into all their lists at once.
#pragma once

#include "op_cpu/nearest_neighbors/lane_lists.h"

namespace geomops::GEOMOPS_LEVEL {

class PacketSearch {
 public:
  static constexpr int64_t kCenters = kLanes;

  // Where centres are sparse among the points, those of a packet have no neighbours in common. Measured on scans.
  static bool Pays(int64_t points, int64_t centers, int64_t k) {
    return k <= kLongestLaneList && points * std::max<int64_t>(k, 4) <= 64 * centers;
  }

  PacketSearch(const PointTree& tree, int64_t k) : tree_(tree), k_(k) { lists_.Clear(k); }

  void Run(const std::array<Point, kCenters>& centers) {
    for (int axis = 0; axis < 3; ++axis) {
      std::array<Real, kCenters> plane;
      for (int64_t lane = 0; lane < kCenters; ++lane) plane[lane] = centers[lane][axis];
      centers_[axis] = Load(plane.data());
    }
    limits_ = LimitsFrom(tree_, centers_, k_, [&](int64_t rank) { return At(kCenters - 1, rank); });
    lists_.Clear(k_);
    Walk(tree_, tree_.Root(), PointTree::CenterAt(centers[kCenters / 2]), *this);
  }

  [[nodiscard]] Neighbor At(int64_t center, int64_t rank) const { return lists_.At(center, rank); }

  [[nodiscard]] uint64_t Reached(const PointTree::Node& node, const ChildDistances& /*distances*/,
                                 uint64_t children) const {
    uint64_t reached = 0;
    while (children != 0) {
      const int64_t child = TakeLowestBit(children);
      const auto admitted = limits_.Admit(node.DistancesToChild(child, centers_), Indices(node.leastIndex[child]));
      reached |= uint64_t{xsimd::any(admitted)} << child;
    }
    return reached;
  }

  void Visit(const PointTree::Leaf& leaf) {
    std::array<Floats, PointTree::kLeafPoints> distances;
    uint64_t near = 0;
    for (int64_t i = 0; i < PointTree::kLeafPoints; ++i) {
      distances[i] =
          SquaredDistance(leaf.at[0][i] - centers_[0], leaf.at[1][i] - centers_[1], leaf.at[2][i] - centers_[2]);
      near |= uint64_t{xsimd::any(distances[i] <= limits_.squared)} << i;
    }
    while (near != 0) {
      const int64_t i = TakeLowestBit(near);
      lists_.Insert(k_, xsimd::select(distances[i] <= limits_.squared, distances[i], Floats(kNan)), leaf.index[i]);
    }
    const auto [squared, index] = lists_.AtRank(k_ - 1);
    limits_.Lower({squared, index});
  }

 private:
  const PointTree& tree_;
  int64_t k_;
  PointTree::Center centers_;
  Limits limits_;
  LaneLists<Real> lists_;
};

}  // namespace geomops::GEOMOPS_LEVEL
