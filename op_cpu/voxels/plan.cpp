// voxelize, by a hash table for each cloud, and voxel_reduce, by sorting the cells.
#include <algorithm>
#include <cmath>
#include <utility>

#include "op_cpu/interrupts.h"
#include "op_cpu/levels.h"
#include "op_cpu/lib/clouds/clouds.h"
#include "op_cpu/lib/rank/cell_order.h"
#include "op_cpu/voxels/results.h"
#include "op_host/voxels/problem.h"

namespace geomops::GEOMOPS_LEVEL {
namespace {

class Voxelizer {
  static constexpr int64_t kTile = 256;

 public:
  Voxelizer(Arena& arena, const VoxelizeProblem& problem)
      : problem_(problem),
        clouds_(arena, problem.clouds),
        slots_(arena.Take<int32_t>(int64_t{1} << SlotBits(problem.maxVoxels))) {}

  void Run() {
    clouds_.ReadCounts();
    for (int64_t cloud = 0; cloud < problem_.clouds.Count(); ++cloud) AddCloud(cloud);
    SetCount(problem_.count, voxels_);
    if (!problem_.padded) return;
    Pad(problem_.cells, voxels_, -1);
    Pad(problem_.indices, voxels_, -1);
    Pad(problem_.sizes, voxels_, 0);
  }

 private:
  // The table is at most a quarter full.
  static int SlotBits(int64_t voxels) { return BitsOf(voxels) + 2; }

  void AddCloud(int64_t cloud) {
    const View<2> points = clouds_.Points(cloud);
    const int64_t room = std::min(points.shape[0], problem_.maxVoxels);
    const int bits = SlotBits(room);
    const int64_t most = voxels_ + room;
    std::fill_n(slots_, int64_t{1} << bits, -1);
    for (int64_t first = 0; first < points.shape[0]; first += kTile) {
      StopIfInterrupted();
      const int64_t inside = Place(points, first, std::min(points.shape[0] - first, kTile), bits);
      Insert(static_cast<int32_t>(cloud), clouds_.First(cloud) + first, inside, (1U << bits) - 1, most);
    }
  }

  // Finds a tile's cells and their slots, and lists the points that are on the grid. Returns how many those are.
  int64_t Place(const View<2>& points, int64_t first, int64_t count, int bits) {
    planes_.Read(points, first, count);
    for (int axis = 0; axis < 3; ++axis) {
      const auto low = static_cast<Real>(problem_.grid[axis].low);
      const auto size = static_cast<Real>(problem_.grid[axis].size);
      const auto cells = static_cast<Real>(problem_.grid[axis].cells);
      for (int64_t i = 0; i < count; ++i) {
        const Real offset = planes_.at[axis][i] - low;
        const Real steps = offset / size;
        steps_[axis][i] = static_cast<int32_t>(offset >= 0 && steps < cells ? steps : -1);
      }
    }
    const auto& [x, y, z] = steps_;
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t hash = (x[i] * 0x9E3779B1U + y[i] * 0x85EBCA77U + z[i] * 0xC2B2AE3DU);
      homes_[i] =
          (x[i] | y[i] | z[i]) < 0 ? -1 : static_cast<int32_t>((hash ^ hash >> 15U) * 0x2C1B3C6DU >> (32 - bits));
    }
    int64_t inside = 0;
    for (int32_t i = 0; i < count; ++i) {
      inside_[inside] = i;
      inside += static_cast<int64_t>(homes_[i] >= 0);
    }
    for (int64_t i = 0; i < inside; ++i) __builtin_prefetch(slots_ + homes_[inside_[i]]);
    return inside;
  }

  void Insert(int32_t cloud, int64_t firstRow, int64_t count, uint32_t mask, int64_t most) {
    auto* cells = static_cast<Cell*>(problem_.cells.data);
    auto* indices = static_cast<int32_t*>(problem_.indices.data);
    auto* sizes = static_cast<int32_t*>(problem_.sizes.data);
    const int64_t width = problem_.indices.shape[1];
    const int64_t needed = std::max(cleared_, std::min(voxels_ + count, most));
    std::fill(indices + std::exchange(cleared_, needed) * width, indices + needed * width, -1);
    int64_t voxels = voxels_;
    for (int64_t listed = 0; listed < count; ++listed) {
      const int32_t i = inside_[listed];
      const auto row = static_cast<int32_t>(firstRow + i);
      const Cell cell{cloud, steps_[2][i], steps_[1][i], steps_[0][i]};
      uint32_t slot = homes_[i];
      while (slots_[slot] >= 0 && !SameCell(cells[slots_[slot]], cell)) slot = (slot + 1) & mask;
      if (const int32_t voxel = slots_[slot]; voxel >= 0) {
        if (sizes[voxel] < width) indices[voxel * width + sizes[voxel]++] = row;
      } else if (voxels < most) {
        slots_[slot] = static_cast<int32_t>(voxels);
        cells[voxels] = cell;
        sizes[voxels] = 1;
        indices[voxels++ * width] = row;
      }
    }
    voxels_ = voxels;
  }

  const VoxelizeProblem& problem_;
  CloudTable clouds_;
  int32_t* slots_;  // each holds a voxel, or -1
  int64_t voxels_ = 0;
  int64_t cleared_ = 0;  // rows of the indices
  Planes<3, kTile> planes_;
  std::array<std::array<int32_t, kTile>, 3> steps_;
  std::array<int32_t, kTile> homes_;
  std::array<int32_t, kTile> inside_;
};

class Reducer {
  static constexpr int64_t kAhead = 8;  // rows that are prefetched

 public:
  Reducer(Arena& arena, const VoxelReduceProblem& problem)
      : problem_(problem),
        rows_(problem.features.shape[0]),
        channels_(problem.features.shape[1]),
        cells_(arena.Take<Cell>(rows_)),
        room_(arena.Take<uint64_t>(2 * rows_)),
        transposed_(channels_ > 1 && problem.features.stride[1] > std::max<int64_t>(problem.features.stride[0], 1)),
        wideRows_(arena.Take<Real>(channels_ * (transposed_ ? rows_ : 1))),
        wideTotals_(arena.Take<Real>(channels_)) {}

  void Run() const {
    ReadCells(problem_.cells, {kCellLimit, kCellLimit, kCellLimit, kCellLimit}, cells_);
    const CellOrder order(cells_, rows_, room_);
    auto* voxels = static_cast<Cell*>(problem_.voxels.data);
    auto* inverse = static_cast<int32_t*>(problem_.inverse.data);
    auto* sizes = static_cast<int32_t*>(problem_.sizes.data);
    Pad(problem_.inverse, 0, -1);
    int32_t count = 0;
    Cell last = kNoCell;
    for (int64_t i = 0, start = 0; i < order.Count(); ++i) {
      const Cell cell = cells_[order[i]];
      const bool begins = !SameCell(cell, last);
      count += static_cast<int32_t>(begins);
      start = begins ? i : start;
      voxels[count - 1] = last = cell;
      sizes[count - 1] = static_cast<int32_t>(i - start + 1);
      inverse[order[i]] = count - 1;
    }
    if (transposed_) WithFloats(problem_.features, [&](const auto* data) { CopyRows(data); });
    for (int64_t voxel = 0, first = 0; voxel < count && channels_ > 0; first += sizes[voxel++]) {
      StopIfInterruptedEvery<256>(voxel);
      Reduce(order, first, sizes[voxel], voxel);
    }
    SetCount(problem_.count, count);
    if (!problem_.padded) return;
    Pad(problem_.reduced, count, 0);
    Pad(problem_.voxels, count, -1);
    Pad(problem_.sizes, count, 0);
    Pad(problem_.sources, count, -1);
  }

 private:
  void Reduce(const CellOrder& order, int64_t first, int32_t size, int64_t voxel) const {
    const int64_t channels = channels_;
    const bool narrow = problem_.reduced.type != kRealType;
    const bool traced = problem_.sources.shape[1] > 0;
    Real* __restrict totals = narrow ? wideTotals_ : static_cast<Real*>(problem_.reduced.data) + voxel * channels;
    int32_t* __restrict sources = traced ? static_cast<int32_t*>(problem_.sources.data) + voxel * channels : nullptr;
    for (int64_t i = first; i < first + size; ++i) {
      const int32_t row = order[i];
      const Real* __restrict values = Row(row, order[std::min(i + kAhead, order.Count() - 1)]);
      if (i == first) {
        for (int64_t c = 0; c < channels; ++c) totals[c] = values[c];
        if (traced) std::fill_n(sources, channels, row);
      } else if (problem_.reduction != Reduction::kMax) {
        for (int64_t c = 0; c < channels; ++c) totals[c] += values[c];
      } else {
        for (int64_t c = 0; traced && c < channels; ++c) sources[c] = values[c] <= totals[c] ? sources[c] : row;
        for (int64_t c = 0; c < channels; ++c) {
          totals[c] = values[c] <= totals[c] || std::isnan(totals[c]) ? totals[c] : values[c];
        }
      }
    }
    if (problem_.reduction == Reduction::kMean && size > 1) {
      for (int64_t c = 0; c < channels; ++c) totals[c] /= static_cast<Real>(size);
    }
    if (!narrow) return;
    WithFloats(problem_.reduced, [&](auto* data) {
      for (int64_t c = 0; c < channels; ++c) Narrow(totals[c], data[voxel * channels + c]);
    });
  }

  // Read in the order of the cells, each element would miss the cache.
  template <class T>
  void CopyRows(const T* data) const {
    constexpr int64_t kTileRows = 512;
    constexpr int64_t kTileChannels = 8;  // their lines may all share one set of the cache
    const auto [rowStride, columnStride] = problem_.features.stride;
    for (int64_t top = 0; top < rows_; top += kTileRows) {
      StopIfInterrupted();
      for (int64_t c = 0; c < channels_; c += kTileChannels) {
        for (int64_t row = top; row < std::min(top + kTileRows, rows_); ++row) {
          WidenRun(data + row * rowStride + c * columnStride, columnStride, std::min(channels_ - c, kTileChannels),
                   wideRows_ + row * channels_ + c);
        }
      }
    }
  }

  [[nodiscard]] const Real* Row(int64_t row, int64_t later) const {
    const std::array<int64_t, 2>& stride = problem_.features.stride;
    if (transposed_ || (problem_.features.type == kRealType && stride[1] == 1)) {
      const Real* data = transposed_ ? wideRows_ : static_cast<const Real*>(problem_.features.data);
      const int64_t pitch = transposed_ ? channels_ : stride[0];
      for (int64_t c = 0; c < channels_; c += 64 / sizeof(Real)) __builtin_prefetch(data + later * pitch + c);
      return data + row * pitch;
    }
    WithFloats(problem_.features,
               [&](const auto* data) { WidenRun(data + row * stride[0], stride[1], channels_, wideRows_); });
    return wideRows_;
  }

  const VoxelReduceProblem& problem_;
  int64_t rows_;
  int64_t channels_;
  Cell* cells_;
  uint64_t* room_;
  bool transposed_;
  Real* wideRows_;  // all of transposed features, and otherwise the row in hand
  Real* wideTotals_;
};

}  // namespace

template <>
Plan MakePlan(const VoxelizeProblem& problem) {
  return PlanWith<Voxelizer>(problem);
}

template <>
Plan MakePlan(const VoxelReduceProblem& problem) {
  return PlanWith<Reducer>(problem);
}

}  // namespace geomops::GEOMOPS_LEVEL
