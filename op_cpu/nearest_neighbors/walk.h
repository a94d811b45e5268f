// What both searches for neighbours share: their limits, and the way through the tree.
#pragma once

#include "op_cpu/lib/clouds/point_tree.h"
#include "op_host/nearest_neighbors/problem.h"

namespace geomops::GEOMOPS_LEVEL {

struct Neighbor {
  Real squared = kInfinity;  // the distance
  int32_t index = -1;
};

constexpr Real kBeyond = static_cast<Real>(kIsDouble<Real> ? 0x1p1022 : kBeyondNeighbors);
constexpr Real kWidestLimit = kBeyond * (1 - std::numeric_limits<Real>::epsilon() / 2);

using Indices = xsimd::batch<IndexBeside<Real>>;

// For each lane, a place in the order of the result that no neighbour comes after. The index matters for a centre so
// far away that rounding makes most points tie.
struct Limits {
  [[nodiscard]] auto Admit(Floats otherSquared, Indices otherIndex) const {
    return (otherSquared < squared) | ((otherSquared == squared) & xsimd::batch_bool_cast<Real>(otherIndex <= index));
  }

  void Lower(const Limits& other) {
    const auto lower = xsimd::batch_bool_cast<IndexBeside<Real>>(Admit(other.squared, other.index));
    *this = {xsimd::min(squared, other.squared), xsimd::select(lower, other.index, index)};
  }

  Floats squared{kWidestLimit};
  Indices index{INT32_MAX};
};

// Any k points bound the k-th nearest, and those of a centre nearby are often nearly right. `other(i)` gives them.
template <class Other>
Limits LimitsFrom(const PointTree& tree, const PointTree::Center& center, int64_t k, const Other& other) {
  Limits limits;
  if (other(k - 1).index < 0) return limits;
  Floats farthest(0);
  int32_t last = 0;
  for (int64_t i = 0; i < k; ++i) {
    const Point& point = tree.Points()[other(i).index];
    farthest = xsimd::max(farthest, SquaredDistance(point[0] - center[0], point[1] - center[1], point[2] - center[2]));
    last = std::max(last, other(i).index);
  }
  limits.Lower({farthest, Indices(last)});
  return limits;
}

using ChildDistances = std::array<Real, PointTree::kChildren>;

// Or nearly so: the last bits of each distance give way to the child's number.
inline int64_t NearestOf(const ChildDistances& distances, uint64_t children) {
  using Bits = xsimd::as_unsigned_integer_t<Real>;
  Bits least = ~Bits{0};
  while (children != 0) {
    const int64_t child = TakeLowestBit(children);
    least = std::min<Bits>(least, (BitCast<Bits>(distances[child]) & -PointTree::kChildren) | child);
  }
  return static_cast<int64_t>(least % PointTree::kChildren);
}

// Hands the search each leaf that it can still reach, and those nearest to `guide` first, as they narrow it most.
template <class Search>
void Walk(const PointTree& tree, const PointTree::Item item, const PointTree::Center& guide, Search& search) {
  if (item.level == 0) return search.Visit(tree.LeafAt(item));
  const PointTree::Node& node = tree.NodeAt(item);
  ChildDistances distances;
  for (int64_t i = 0; i < PointTree::kChildren; i += kLanes) node.Distances(i, guide).store_unaligned(&distances[i]);
  uint64_t near = ~uint64_t{0} >> (kMaskBits - PointTree::kChildren);
  while ((near = search.Reached(node, distances, near)) != 0) {
    const int64_t nearest = NearestOf(distances, near);
    item.level == 1 ? search.Visit(tree.LeafAt(item.Child(nearest))) : Walk(tree, item.Child(nearest), guide, search);
    near ^= uint64_t{1} << nearest;
  }
}

}  // namespace geomops::GEOMOPS_LEVEL
