// A tree of boxes over the finite points of a cloud. A leaf is the next few points in their order in space, and a node
// the next few leaves or nodes, so the tree needs no links and is always balanced. Its order only decides how small the
// boxes are.
#pragma once

#include "op_cpu/lib/clouds/space_order.h"

namespace geomops::GEOMOPS_LEVEL {

class PointTree {
 public:
  static constexpr int64_t kLeafPoints = 32;
  static constexpr int64_t kChildren = std::max<int64_t>(kLanes, 8);
  using Center = std::array<Floats, 3>;

  // Spare lanes are infinitely far away, in both.
  struct alignas(64) Leaf {
    [[nodiscard]] Floats Distances(int64_t lane, const Center& center) const {
      return SquaredDistance(Load(&at[0][lane]) - center[0], Load(&at[1][lane]) - center[1],
                             Load(&at[2][lane]) - center[2]);
    }

    std::array<std::array<Real, kLeafPoints>, 3> at;
    std::array<IndexBeside<Real>, kLeafPoints> index;
  };

  struct alignas(64) Node {
    // From one centre to a vector of children.
    [[nodiscard]] Floats Distances(int64_t first, const Center& center) const {
      return ToBoxes(center, [&](const auto& bounds) { return Load(&bounds[first]); });
    }

    // From a vector of centres to one child.
    [[nodiscard]] Floats DistancesToChild(int64_t child, const Center& centers) const {
      return ToBoxes(centers, [&](const auto& bounds) { return Floats(bounds[child]); });
    }

    // Rounding is monotonic, so no point in a box comes out nearer than this.
    template <class Pick>
    [[nodiscard]] Floats ToBoxes(const Center& center, const Pick& pick) const {
      const auto outside = [&](int axis) {
        return xsimd::max(xsimd::min(center[axis], pick(high[axis])), pick(low[axis])) - center[axis];
      };
      return SquaredDistance(outside(0), outside(1), outside(2));
    }

    std::array<std::array<Real, kChildren>, 3> low;
    std::array<std::array<Real, kChildren>, 3> high;
    std::array<IndexBeside<Real>, kChildren> leastIndex;  // of the points in each child, after FindLeastIndices
  };

  // Level 0 is the leaves. Each level counts from 0, and the children of its item i start at i * kChildren.
  struct Item {
    [[nodiscard]] Item Child(int64_t child) const { return {level - 1, number * kChildren + child}; }

    int64_t level;
    int64_t number;
  };

  static int64_t LeavesFor(int64_t points) { return CeilDiv(points, kLeafPoints); }
  static int64_t NodesFor(int64_t points) { return LeavesFor(points) / (kChildren - 1) + kMostLevels; }

  PointTree(Arena& arena, int64_t capacity)
      : order_(arena, capacity),
        leaves_(arena.Take<Leaf>(LeavesFor(capacity))),
        nodes_(arena.Take<Node>(NodesFor(capacity))) {}

  void Build(const View<2>& rows, bool sort, int64_t copies = SpaceOrder::kAllCopies) {
    order_.Read(rows, sort, copies);
    counts_[0] = LeavesFor(order_.Count());
    for (top_ = 0; counts_[top_] > 1; ++top_) {
      counts_[top_ + 1] = CeilDiv(counts_[top_], kChildren);
      firsts_[top_ + 1] = top_ == 0 ? 0 : firsts_[top_] + counts_[top_];
    }
    Fit(Root());
  }

  int32_t FindLeastIndices(const Item& item) {
    int32_t least = INT32_MAX;
    if (!Has(item)) return least;
    if (item.level == 0) {
      const int64_t first = item.number * kLeafPoints;
      for (int64_t place = first, end = std::min(first + kLeafPoints, order_.Count()); place < end; ++place) {
        least = std::min(least, order_.IndexAt(place));
      }
      return least;
    }
    for (int64_t child = 0; child < kChildren; ++child) {
      const int32_t ofChild = FindLeastIndices(item.Child(child));
      nodes_[PlaceOf(item)].leastIndex[child] = ofChild;
      least = std::min(least, ofChild);
    }
    return least;
  }

  [[nodiscard]] const SpaceOrder& Points() const { return order_; }
  [[nodiscard]] Item Root() const { return {top_, 0}; }
  [[nodiscard]] bool Has(const Item& item) const { return item.number < counts_[item.level]; }
  [[nodiscard]] int64_t PlaceOf(const Item& node) const { return firsts_[node.level] + node.number; }
  [[nodiscard]] const Node& NodeAt(const Item& node) const { return nodes_[PlaceOf(node)]; }
  [[nodiscard]] const Leaf& LeafAt(const Item& leaf) const { return leaves_[leaf.number]; }

  static Center CenterAt(const Point& point) { return {Floats(point[0]), Floats(point[1]), Floats(point[2])}; }

 private:
  static constexpr int64_t kMostLevels = 10;

  PointBounds Fit(const Item& item) {
    PointBounds whole;
    if (!Has(item)) return whole;
    if (item.level == 0) return FillLeaf(item.number);
    if (item.level > 1) StopIfInterrupted();
    Node& node = nodes_[PlaceOf(item)];
    for (int64_t child = 0; child < kChildren; ++child) {
      const PointBounds box = Fit(item.Child(child));
      for (int axis = 0; axis < 3; ++axis) {
        node.low[axis][child] = box.low[axis];
        node.high[axis][child] = box.high[axis];
      }
      whole.Add(box);
    }
    return whole;
  }

  PointBounds FillLeaf(int64_t number) {
    PointBounds box;
    const int64_t count = std::min(order_.Count() - number * kLeafPoints, kLeafPoints);
    Leaf& leaf = leaves_[number];
    for (int64_t lane = 0; lane < count; ++lane) {
      const int32_t index = order_.IndexAt(number * kLeafPoints + lane);
      const Point& point = order_[index];
      leaf.index[lane] = index;
      for (int axis = 0; axis < 3; ++axis) leaf.at[axis][lane] = point[axis];
      box.Add(point);
    }
    for (auto& plane : leaf.at) std::fill(plane.begin() + count, plane.end(), kInfinity);
    std::fill(leaf.index.begin() + count, leaf.index.end(), -1);
    return box;
  }

  SpaceOrder order_;
  Leaf* leaves_;
  Node* nodes_;
  int64_t top_ = 0;
  std::array<int64_t, kMostLevels> counts_{};  // of each level's items
  std::array<int64_t, kMostLevels> firsts_{};  // where its nodes start
};

}  // namespace geomops::GEOMOPS_LEVEL
