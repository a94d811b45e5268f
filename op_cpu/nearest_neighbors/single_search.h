// The search for one centre at a time, with a point in each lane. Points within the limit are only noted, and now and
// then sorted.
#pragma once

#include "op_cpu/nearest_neighbors/walk.h"

namespace geomops::GEOMOPS_LEVEL {

class SingleSearch {
 public:
  static constexpr int64_t kCenters = 1;

  SingleSearch(const PointTree& tree, int64_t k) : tree_(tree), k_(k) { indices_.fill(-1); }

  void Run(const std::array<Point, kCenters>& centers) {
    center_ = PointTree::CenterAt(centers[0]);
    limit_ = LimitsFrom(tree_, center_, k_, [&](int64_t i) { return At(0, i); });
    count_ = 0;
    nextSort_ = k_;
    Walk(tree_, tree_.Root(), center_, *this);
    KeepNearest();
    std::fill(&distances_[count_], &distances_[k_], kInfinity);
    std::fill(&indices_[count_], &indices_[k_], -1);
  }

  [[nodiscard]] Neighbor At(int64_t /*center*/, int64_t rank) const { return {distances_[rank], indices_[rank]}; }

  [[nodiscard]] uint64_t Reached(const PointTree::Node& node, const ChildDistances& distances,
                                 uint64_t children) const {
    return children & MaskOf(PointTree::kChildren,
                             [&](int64_t i) { return limit_.Admit(Load(&distances[i]), Load(&node.leastIndex[i])); });
  }

  void Visit(const PointTree::Leaf& leaf) {
    std::array<Real, PointTree::kLeafPoints> distances;
    uint64_t near = MaskOf(PointTree::kLeafPoints, [&](int64_t i) {
      const Floats squared = leaf.Distances(i, center_);
      squared.store_unaligned(&distances[i]);
      return limit_.Admit(squared, Load(&leaf.index[i]));
    });
    int64_t count = count_;
    while (near != 0) {
      const int64_t lane = TakeLowestBit(near);
      distances_[count] = distances[lane];
      indices_[count++] = static_cast<int32_t>(leaf.index[lane]);
    }
    count_ = count;
    if (count < nextSort_) return;
    KeepNearest();
    limit_ = {Floats(distances_[k_ - 1]), Indices(indices_[k_ - 1])};
    nextSort_ = 2 * k_;
  }

 private:
  static constexpr uint32_t kVacant = UINT32_MAX;
  static constexpr int64_t kRun = 4 * kLanesOf<double>;
  static constexpr int64_t kRoom = 2 * kMostNeighbors + PointTree::kLeafPoints + kRun;

  // A point's place is the number of nearer ones, which takes no branch to count. Those that tie go by their indices.
  [[gnu::noinline]] void KeepNearest() {
    using Place = IndexBeside<Real>;
    const int64_t count = count_;
    std::array<Place, kRoom> places;
    for (int64_t first = 0; first < count; first += kRun) {
      std::array<Floats, kRun / kLanes> own;
      std::array<xsimd::batch<Place>, kRun / kLanes> nearer{};
      for (size_t i = 0; i < own.size(); ++i) own[i] = Load(&distances_[first + i * kLanes]);
      for (int64_t other = 0; other < count; ++other) {
        for (size_t i = 0; i < own.size(); ++i) {
          nearer[i] = xsimd::incr_if(nearer[i], xsimd::batch_bool_cast<Place>(distances_[other] < own[i]));
        }
      }
      for (size_t i = 0; i < own.size(); ++i) nearer[i].store_unaligned(&places[first + i * kLanes]);
    }
    std::array<Real, kRoom> distances;
    std::array<uint32_t, kRoom> indices;
    std::fill_n(indices.begin(), count, kVacant);
    for (int64_t i = 0; i < count; ++i) {
      auto place = static_cast<int64_t>(places[i]);
      uint32_t index = indices_[i];
      for (; indices[place] != kVacant; ++place) {
        if (index < indices[place]) std::swap(index, indices[place]);
      }
      indices[place] = index;
      distances[place] = distances_[i];
    }
    count_ = std::min(count, k_);
    std::copy_n(distances.begin(), count_, distances_.begin());
    std::copy_n(indices.begin(), count_, indices_.begin());
  }

  const PointTree& tree_;
  int64_t k_;
  PointTree::Center center_;
  Limits limit_;  // the same in every lane
  int64_t count_ = 0;
  int64_t nextSort_ = 0;
  std::array<Real, kRoom> distances_{};  // squared, of the points that were noted
  std::array<int32_t, kRoom> indices_;
};

}  // namespace geomops::GEOMOPS_LEVEL
