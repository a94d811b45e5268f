// Clouds of points as arguments: dense, or stacked one after another with a count for each.
#pragma once

#include <optional>

#include "op_host/tensor.h"

namespace geomops {

// An index must be a float's bits, and the points' numbers must fit in 32 bits though each cloud is padded to a block.
constexpr int64_t kMostCloudPoints = 2'000'000'000;
constexpr int64_t kMostClouds = int64_t{1} << 28;

struct Clouds {
  [[nodiscard]] int64_t Count() const { return counts ? counts->shape[0] : points.shape[0]; }
  [[nodiscard]] int64_t Points() const { return points.shape[0] * points.shape[1]; }
  [[nodiscard]] void* CountData() const { return counts ? counts->data : nullptr; }

  View<3> points;                 // (B, N, 3), or (1, N, 3) for a stack
  std::optional<View<1>> counts;  // of a stack. Their values are unchecked
};

// With a first axis of 1.
inline View<3> Batched(const View<2>& view) {
  return {view.data, view.type, {1, view.shape[0], view.shape[1]}, {0, view.stride[0], view.stride[1]}};
}

inline View<3> Batched(const View<3>& view) { return view; }

// The checked argument of a dense entry, (B, N, 3), or of a stacked one, (N, 3) with counts.
template <size_t Rank>
struct CloudTensors {
  CloudTensors(const aclTensor* xyz, const char* name, const aclTensor* batchCounts, const char* countName)
      : points(ReadTensor<Rank>(xyz, name, Kind::kReal)) {
    Require(points.shape[Rank - 1] == 3, name, " must have shape ", Rank == 2 ? "(N, 3)" : "(B, N, 3)", ", got ",
            points.shape);
    if (Rank == 2) counts = ReadTensor<1>(batchCounts, countName, Kind::kInteger);
    Require(Checked().Points() <= kMostCloudPoints, name, " must have at most ", kMostCloudPoints,
            " points, got shape ", points.shape);
    Require(Checked().Count() <= kMostClouds, name, " must have at most 2^28 clouds, got ", Checked().Count());
  }

  [[nodiscard]] Clouds Checked() const {
    return {Batched(points), Rank == 2 ? std::optional<View<1>>(counts) : std::nullopt};
  }

  Tensor<Rank> points;
  Tensor<1> counts{};
};

}  // namespace geomops
