#include "op_host/roi_align/tiling.h"

#include <algorithm>

#include "op_host/lib/tiling.h"

namespace geomops {
namespace {

// How the kernels want a tensor: its axes from the one of stride 1 outwards, and what that first is padded to.
struct Order {
  std::array<size_t, 4> axes;
  int64_t quantum;
};

constexpr int64_t kRunsPerCore = 12;  // at least, so that regions of all sizes even out
constexpr int64_t kLongestRun = 7;
constexpr int64_t kTilesPerCore = 4;
constexpr int32_t kNarrowestTile = 2;

constexpr Order kChannelsLast{{1, 3, 2, 0}, kBlockWords};
constexpr Order kPlanarMap{{3, 2, 1, 0}, 1};
constexpr Order kPlanarBins{{2, 3, 1, 0}, kRoiPlanarLanes};

// Only the first two strides bind: copies never span the other axes.
bool LiesIn(const View<4>& view, const Order& order) {
  const auto& [run, second, third, outer] = order.axes;
  const auto steps = [&](size_t over, size_t axis) {
    return view.shape[axis] == 1 || view.stride[axis] >= view.shape[over] * view.stride[over];
  };
  return view.type == ElementType::kFloat32 && (view.stride[run] == 1 || view.shape[run] == 1) &&
         view.shape[run] % order.quantum == 0 && steps(run, second) && (run != 1 || steps(second, third));
}

// Copies take the stride of an axis with one element as a gap, so it must step over the axis before it.
void FillUnusedStrides(View<4>& view, const Order& order) {
  int64_t dense = 1;
  for (const size_t axis : order.axes) {
    if (view.shape[axis] == 1) view.stride[axis] = dense;
    dense = view.shape[axis] * view.stride[axis];
  }
}

// Returns the number of elements, padding included.
int64_t Pack(View<4>& view, const Order& order) {
  int64_t elements = 1;
  for (const size_t axis : order.axes) {
    view.stride[axis] = elements;
    elements *= RoundUp(view.shape[axis], axis == order.axes[0] ? order.quantum : 1);
  }
  return elements;
}

// Two things keep the workspace from shrinking as a contiguous tensor grows: it is copied even where its axes of one
// element let it pass for another order, and its copy takes at least `leastElements`.
RoiImages Place(RoiAlignLayout& layout, const View<4>& given, bool isOutput, const Order& order,
                int64_t leastElements = 0) {
  RoiOperand& operand = layout.operands.emplace_back(RoiOperand{given, given, isOutput, std::nullopt});
  View<4>& used = operand.used;
  FillUnusedStrides(used, order);
  const bool byChance = order.axes[0] != 3 && given.stride[3] == 1;
  if (std::count(given.shape.begin(), given.shape.end(), 0) == 0 && (byChance || !LiesIn(used, order))) {
    used.data = nullptr;
    used.type = ElementType::kFloat32;
    operand.copyOffset = layout.workspace.Take(std::max(Pack(used, order), leastElements) * kWordBytes);
  }
  return {0, used.stride[0], used.stride[1], used.stride[2], used.stride[3]};
}

int32_t Small(int64_t value) { return static_cast<int32_t>(value); }

// Chunks of channels are about equal.
void ChooseLanes(RoiTiling& tiling, int64_t channels) {
  if (tiling.planar) {
    tiling.channels = Small(channels);
    tiling.lanes = kRoiPlanarLanes;
    tiling.chunks = CeilDiv(tiling.pooling.rows, kRoiPlanarLanes);
    return;
  }
  tiling.channels = Small(RoundUp(channels, kBlockWords));
  tiling.chunks = CeilDiv(tiling.channels, kRoiMostLanes);
  tiling.lanes = Small(RoundUp(CeilDiv(channels, tiling.chunks), kBlockWords));
}

void CutIntoTiles(RoiTiling& tiling, int32_t side) {
  tiling.tileSide = side;
  tiling.imageTileRows = 0;
  tiling.imageTiles = 0;
  for (int32_t level = 0; level < tiling.mapCount; ++level) {
    RoiMap& map = tiling.maps[level];
    map.firstTileRow = tiling.imageTileRows;
    map.firstTile = tiling.imageTiles;
    tiling.imageTileRows += CeilDiv(map.height, tiling.tileSide);
    tiling.imageTiles += int64_t{CeilDiv(map.height, tiling.tileSide)} * CeilDiv(map.width, tiling.tileSide);
  }
  tiling.tasks = tiling.images * tiling.imageTiles * tiling.chunks;
}

// Tiles are as large as fit, unless the maps would then have too few for the cores.
void TileMaps(RoiAlignLayout& layout, const Chip& chip) {
  RoiTiling& tiling = layout.tiling;
  for (int32_t side = kRoiWidestTile; side >= kNarrowestTile; side /= 2) {
    CutIntoTiles(tiling, side);
    if (side * side * tiling.lanes <= kRoiTileFloats && tiling.tasks >= kTilesPerCore * chip.vectorCores) break;
  }
  tiling.boundsPitch = RoundUp(tiling.regions, kRoiBoundsPadding);
  tiling.boundsCores = CoresFor(chip, tiling.boundsPitch / kRoiBoundsPiece);
  layout.boundsOffset = layout.workspace.Take(kRoiBoundsPlanes * tiling.boundsPitch * kWordBytes);
}

}  // namespace

RoiAlignLayout Tile(const RoiAlignProblem& problem, const Chip& chip) {
  RoiAlignLayout layout{};
  RoiTiling& tiling = layout.tiling;
  const int64_t channels = problem.bins.shape[1];
  tiling.rois = LayoutOf(problem.rois, 0, 1);
  tiling.hasLevels = problem.levels.has_value();
  if (problem.levels) tiling.levels = LayoutOf(*problem.levels, 0);
  tiling.pooling = problem.pooling;
  const int64_t mostPlanar = problem.pooling.turned || problem.backward ? 0 : kBlockWords - 1;
  tiling.planar = channels <= mostPlanar;
  tiling.images = Small(problem.maps[0].view.shape[0]);
  tiling.regions = problem.rois.shape[0];
  ChooseLanes(tiling, channels);

  for (const auto& [view, scale] : problem.maps) {
    const RoiImages pixels = Place(layout, view, problem.backward, tiling.planar ? kPlanarMap : kChannelsLast);
    tiling.maps[tiling.mapCount++] = {pixels, Small(view.shape[2]), Small(view.shape[3]), static_cast<float>(scale), 0,
                                      0};
  }
  View<4> fewChannels = problem.bins;
  fewChannels.shape[1] = std::min(channels, mostPlanar);
  tiling.bins = Place(layout, problem.bins, !problem.backward, tiling.planar ? kPlanarBins : kChannelsLast,
                      Pack(fewChannels, kPlanarBins));

  if (problem.backward) {
    TileMaps(layout, chip);
  } else {
    tiling.tasks = tiling.regions * (tiling.planar ? channels : problem.pooling.rows) * tiling.chunks;
    tiling.run = Small(std::clamp<int64_t>(tiling.tasks / (kRunsPerCore * chip.vectorCores), 1, kLongestRun));
  }
  tiling.cores = CoresFor(chip, tiling.tasks);
  return layout;
}

}  // namespace geomops
