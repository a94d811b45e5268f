// What both searches for neighbours share: the order of neighbours, and the way through the tree.
#pragma once

#include "op_cpu/lib/clouds/point_tree.h"
#include "op_host/nearest_neighbors/problem.h"

namespace geomops::GEOMOPS_LEVEL {

// The bits of a squared distance, and below them an index. These have the order of the result, as integers and as
// doubles; and every instruction set has a minimum of doubles.
using Neighbor = double;
using Neighbors = xsimd::batch<Neighbor>;

constexpr float kWidestLimit = kBeyondNeighbors * (1 - 0x1p-24F);

inline Neighbor NeighborOf(float squared, int32_t index) {
  return BitCast<Neighbor>(uint64_t{BitCast<uint32_t>(squared)} << 32 | static_cast<uint32_t>(index));
}

inline Neighbor NoNeighbor() { return NeighborOf(kInfinity, -1); }
inline float SquaredOf(Neighbor of) { return BitCast<float>(static_cast<uint32_t>(BitCast<uint64_t>(of) >> 32)); }
inline int32_t IndexOf(Neighbor of) { return static_cast<int32_t>(BitCast<uint64_t>(of)); }

// Any k points bound the k-th nearest, and those of a centre nearby are often nearly right. `other(i)` gives them.
template <class Other>
Floats LimitFrom(const PointTree& tree, const PointTree::Center& center, int64_t k, const Other& other) {
  if (IndexOf(other(k - 1)) < 0) return kWidestLimit;
  Floats limit(0);
  for (int64_t i = 0; i < k; ++i) {
    const Point& point = tree.Points()[IndexOf(other(i))];
    limit = xsimd::max(limit, SquaredDistance(point[0] - center[0], point[1] - center[1], point[2] - center[2]));
  }
  return xsimd::min(limit, Floats(kWidestLimit));
}

using ChildDistances = std::array<float, PointTree::kChildren>;

// Or nearly so: the last bits of each distance give way to the child's number.
inline int64_t NearestOf(const ChildDistances& distances, uint64_t children) {
  uint32_t least = UINT32_MAX;
  while (children != 0) {
    const int64_t child = TakeLowestBit(children);
    least = std::min<uint32_t>(least, (BitCast<uint32_t>(distances[child]) & -PointTree::kChildren) | child);
  }
  return least % PointTree::kChildren;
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
