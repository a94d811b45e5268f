#include "op_host/lib/relayout/tiling.h"

#include <algorithm>
#include <tuple>

#include "op_host/lib/tiling.h"

namespace geomops {
namespace {

constexpr int64_t kUsualColumns = 128;  // a line of floats
constexpr int64_t kMostColumns = 256;   // leaves two steps of rows

// Rows and columns that follow each other in both views become one axis.
void MergeLastAxes(View<4>& from, View<4>& to) {
  const auto follow = [](const View<4>& view) { return view.stride[2] == view.shape[3] * view.stride[3]; };
  if (!follow(from) || !follow(to)) return;
  for (View<4>* view : {&from, &to}) {
    view->shape = {view->shape[0], view->shape[1], 1, view->shape[2] * view->shape[3]};
    view->stride[2] = view->shape[3] * view->stride[3];
  }
}

// Of the axes that are not `taken`, the one with the least key.
template <typename Key>
size_t Best(const Key& key, std::initializer_list<size_t> taken = {}) {
  const auto rank = [&](size_t axis) { return std::pair{std::count(taken.begin(), taken.end(), axis), key(axis)}; };
  return std::min<size_t>({3, 2, 1, 0}, [&](size_t a, size_t b) { return rank(a) < rank(b); });
}

// The axis along which copies run.
size_t RunAxis(const View<4>& view) {
  return Best(
      [&](size_t axis) { return std::tuple{view.stride[axis] != 1, view.shape[axis] == 1, view.stride[axis]}; });
}

// Pixels of under a block, as in an RGB picture, would be loaded one by one. A strided run of them is far quicker.
size_t LoadedAxis(const View<4>& view) {
  const size_t run = RunAxis(view);
  return view.stride[3] * BytesOf(view.type) < kBlockBytes && view.shape[3] > view.shape[run] ? 3 : run;
}

// A tile's rows are whole lines on both sides where they can be. If the destination's are short and are not, a tile
// takes all of each, so that no two cores store to one line.
void ShapeTiles(RelayoutCopy& copy) {
  const int64_t rows = RoundUp(copy.rows, kRelayoutStep);
  const int64_t fit = kRelayoutTile / rows;
  const bool allRows = copy.transposes && rows <= kMostColumns && copy.rows % kUsualColumns != 0;
  const int64_t step = allRows && fit < kUsualColumns ? kRelayoutStep : kUsualColumns;
  const int64_t wanted = std::clamp(fit / step * step, step, kMostColumns);
  copy.tileColumns = Narrow(std::min(wanted, RoundUp(copy.columns, kRelayoutStep)));
  copy.tileRows = Narrow(std::min<int64_t>(kRelayoutTile / copy.tileColumns / kRelayoutStep * kRelayoutStep, rows));
  const uint32_t skewed = copy.tileColumns | kRelayoutStep;
  copy.pitch = copy.transposes && skewed * copy.tileRows <= kRelayoutPaddedTile ? skewed : copy.tileColumns;
}

// Lowers `cores` to as many as may store the copy.
RelayoutCopy TileCopy(View<4> from, View<4> to, const Chip& chip, uint32_t& cores) {
  MergeLastAxes(from, to);
  const auto longest = [&](size_t axis) { return -from.shape[axis]; };
  const size_t column = LoadedAxis(from);
  RelayoutCopy copy{};
  copy.transposes = RunAxis(to) != column;
  const size_t row = copy.transposes ? RunAxis(to) : Best(longest, {column});
  const size_t inner = Best(longest, {row, column});
  const size_t outer = Best(longest, {row, column, inner});

  const size_t toRow = copy.transposes ? column : row;
  const size_t toColumn = copy.transposes ? row : column;
  copy.from = {reinterpret_cast<uintptr_t>(from.data), from.stride[outer], from.stride[inner],
               LayoutOf(from, row, column)};
  copy.to = {reinterpret_cast<uintptr_t>(to.data), to.stride[outer], to.stride[inner], LayoutOf(to, toRow, toColumn)};
  copy.innerCount = from.shape[inner];
  copy.rows = from.shape[row];
  copy.columns = from.shape[column];
  ShapeTiles(copy);
  copy.tiles =
      from.shape[outer] * copy.innerCount * CeilDiv(copy.rows, copy.tileRows) * CeilDiv(copy.columns, copy.tileColumns);

  const int64_t shortestStride = std::max(copy.columns, kBlockBytes / BytesOf(from.type));
  if (copy.rows == 1) copy.from.matrix.rowStride = shortestStride;
  copy.wholeTiles = from.stride[column] == 1 && copy.from.matrix.rowStride >= shortestStride;

  const View<2> stored{
      to.data, to.type, {to.shape[toRow], to.shape[toColumn]}, {to.stride[toRow], to.stride[toColumn]}};
  cores = std::min(cores, StoringCores(chip, stored, std::min<int64_t>(stored.shape[1], kRelayoutStep)));
  return copy;
}

}  // namespace

RelayoutTiling TileRelayouts(const std::vector<Relayout>& relayouts, const Chip& chip) {
  RelayoutTiling tiling{{}, 0, chip.vectorCores};
  RelayoutCopy* copy = tiling.copies;
  for (const auto& [from, to] : relayouts) {
    *copy = TileCopy(from, to, chip, tiling.cores);
    tiling.tiles += copy++->tiles;
  }
  tiling.cores = std::min(tiling.cores, CoresFor(chip, tiling.tiles));
  return tiling;
}

}  // namespace geomops
