// The search for a packet of centres that lie near each other, one in each lane. They share one walk, and each point
// is merged into all their lists at once.
#pragma once

#include "op_cpu/nearest_neighbors/walk.h"

namespace geomops::GEOMOPS_LEVEL {

class PacketSearch {
 public:
  static constexpr int64_t kCenters = kLanes;

  // Where centres are sparse among the points, those of a packet have no neighbours in common. Measured on scans.
  static bool Pays(int64_t points, int64_t centers, int64_t k) {
    return k <= kLongestList && points * std::max<int64_t>(k, 4) <= 64 * centers;
  }

  PacketSearch(const PointTree& tree, int64_t k) : tree_(tree), k_(k) { Clear(); }

  void Run(const std::array<Point, kCenters>& centers) {
    for (int axis = 0; axis < 3; ++axis) {
      std::array<float, kCenters> plane;
      for (int64_t lane = 0; lane < kCenters; ++lane) plane[lane] = centers[lane][axis];
      centers_[axis] = Load(plane.data());
    }
    limits_ = LimitFrom(tree_, centers_, k_, [&](int64_t rank) { return At(kCenters - 1, rank); });
    Clear();
    Walk(tree_, tree_.Root(), PointTree::CenterAt(centers[kCenters / 2]), *this);
  }

  [[nodiscard]] Neighbor At(int64_t center, int64_t rank) const { return lists_[rank][center % 2][center / 2]; }

  [[nodiscard]] uint64_t Reached(const PointTree::Node& node, const ChildDistances& /*distances*/,
                                 uint64_t children) const {
    uint64_t reached = 0;
    while (children != 0) {
      const int64_t child = TakeLowestBit(children);
      reached |= uint64_t{xsimd::any(node.DistancesToChild(child, centers_) <= limits_)} << child;
    }
    return reached;
  }

  void Visit(const PointTree::Leaf& leaf) {
    std::array<Floats, PointTree::kLeafPoints> distances;
    uint64_t near = 0;
    for (int64_t i = 0; i < PointTree::kLeafPoints; ++i) {
      distances[i] =
          SquaredDistance(leaf.at[0][i] - centers_[0], leaf.at[1][i] - centers_[1], leaf.at[2][i] - centers_[2]);
      near |= uint64_t{xsimd::any(distances[i] <= limits_)} << i;
    }
    while (near != 0) {
      const int64_t i = TakeLowestBit(near);
      Insert(distances[i], leaf.index[i]);
    }
    const auto last = [&](int half) { return xsimd::bitwise_cast<uint64_t>(List(k_ - 1, half)); };
    limits_ = xsimd::min(limits_, xsimd::bitwise_cast<float>(last(0) >> 32 | (last(1) & kHighWord)));
  }

 private:
  static constexpr int64_t kLongestList = 64;
  using Words = xsimd::batch<uint64_t>;
  static constexpr uint64_t kHighWord = ~uint64_t{0} << 32;

  void Clear() {
    for (int64_t rank = 0; rank < k_; ++rank) {
      for (auto& half : lists_[rank]) half.fill(NoNeighbor());
    }
  }

  void Insert(Floats squared, int32_t index) {
    // In a lane whose limit it exceeds, the point gets a NaN's bits, which come after even a missing neighbour's.
    const Words bits = xsimd::bitwise_cast<uint64_t>(xsimd::select(squared <= limits_, squared, Floats(kNan)));
    const Words low(static_cast<uint32_t>(index));
    const std::array point{xsimd::bitwise_cast<Neighbor>(bits << 32 | low),
                           xsimd::bitwise_cast<Neighbor>((bits & kHighWord) | low)};
    for (int64_t rank = k_ - 1; rank >= 0; --rank) {
      for (int half = 0; half < 2; ++half) {
        const Neighbors moved = rank > 0 ? xsimd::max(List(rank - 1, half), point[half]) : point[half];
        xsimd::min(List(rank, half), moved).store_aligned(lists_[rank][half].data());
      }
    }
  }

  [[nodiscard]] Neighbors List(int64_t rank, int half) const {
    return Neighbors::load_aligned(lists_[rank][half].data());
  }

  const PointTree& tree_;
  int64_t k_;
  PointTree::Center centers_;
  Floats limits_;  // no neighbour has a larger squared distance
  // A neighbour is as wide as two lanes, so each rank has a vector for the even lanes and one for the odd.
  alignas(64) std::array<std::array<std::array<Neighbor, Neighbors::size>, 2>, kLongestList> lists_;
};

}  // namespace geomops::GEOMOPS_LEVEL
