// The search for one centre at a time, with a point in each lane. Points within the limit are only noted, and now and
// then sorted.
#pragma once

#include "op_cpu/nearest_neighbors/walk.h"

namespace geomops::GEOMOPS_LEVEL {

class SingleSearch {
 public:
  static constexpr int64_t kCenters = 1;

  SingleSearch(const PointTree& tree, int64_t k) : tree_(tree), k_(k) { found_.fill(NoNeighbor()); }

  void Run(const std::array<Point, kCenters>& centers) {
    center_ = PointTree::CenterAt(centers[0]);
    limit_ = LimitFrom(tree_, center_, k_, [&](int64_t i) { return found_[i]; }).get(0);
    count_ = 0;
    nextSort_ = k_;
    Walk(tree_, tree_.Root(), center_, *this);
    KeepNearest();
    std::fill(&found_[count_], &found_[k_], NoNeighbor());
  }

  [[nodiscard]] Neighbor At(int64_t /*center*/, int64_t rank) const { return found_[rank]; }

  [[nodiscard]] uint64_t Reached(const PointTree::Node& /*node*/, const ChildDistances& distances,
                                 uint64_t children) const {
    return children & MaskOf(PointTree::kChildren, [&](int64_t i) { return Load(&distances[i]) <= limit_; });
  }

  void Visit(const PointTree::Leaf& leaf) {
    std::array<float, PointTree::kLeafPoints> distances;
    uint64_t near = MaskOf(PointTree::kLeafPoints, [&](int64_t i) {
      const Floats squared = leaf.Distances(i, center_);
      squared.store_unaligned(&distances[i]);
      return squared <= limit_;
    });
    int64_t count = count_;
    while (near != 0) {
      const int64_t lane = TakeLowestBit(near);
      found_[count++] = NeighborOf(distances[lane], leaf.index[lane]);
    }
    count_ = count;
    if (count < nextSort_) return;
    KeepNearest();
    limit_ = SquaredOf(found_[k_ - 1]);
    nextSort_ = 2 * k_;
  }

 private:
  static constexpr int64_t kRun = 4 * Neighbors::size;
  static constexpr int64_t kRoom = 2 * kMostNeighbors + PointTree::kLeafPoints + kRun;

  // No two are equal, so each one's place is the number of smaller ones. Counting them takes no branch.
  void KeepNearest() {
    std::array<Neighbor, kRoom> places;
    std::array<Neighbor, kRoom> sorted;
    for (int64_t first = 0; first < count_; first += kRun) {
      std::array<Neighbors, kRun / Neighbors::size> own;
      std::array<Neighbors, own.size()> smaller{};
      for (size_t i = 0; i < own.size(); ++i) own[i] = Neighbors::load_unaligned(&found_[first + i * Neighbors::size]);
      for (int64_t other = 0; other < count_; ++other) {
        for (size_t i = 0; i < own.size(); ++i) smaller[i] = xsimd::incr_if(smaller[i], found_[other] < own[i]);
      }
      for (size_t i = 0; i < own.size(); ++i) smaller[i].store_unaligned(&places[first + i * Neighbors::size]);
    }
    for (int64_t i = 0; i < count_; ++i) sorted[static_cast<int64_t>(places[i])] = found_[i];
    count_ = std::min(count_, k_);
    std::copy_n(sorted.begin(), count_, found_.begin());
  }

  const PointTree& tree_;
  int64_t k_;
  PointTree::Center center_;
  float limit_ = 0;  // no neighbour has a larger squared distance
  int64_t count_ = 0;
  int64_t nextSort_ = 0;
  std::array<Neighbor, kRoom> found_;
};

}  // namespace geomops::GEOMOPS_LEVEL
