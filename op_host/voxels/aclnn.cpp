#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <vector>

#include "aclnnop/aclnn_geom_voxels.h"
#include "op_host/executor.h"
#include "op_host/packed.h"
#include "op_host/voxels/problem.h"

using namespace geomops;

namespace {

using Triple = std::array<int64_t, 3>;

constexpr int64_t kAnyRows = -1;

// Reads a call's outputs, and keeps each off the arguments before it.
class Outputs {
 public:
  Outputs(std::initializer_list<Footprint> inputs) : taken_(inputs) {}

  template <size_t Rank>
  View<Rank> Read(const aclTensor* given, const char* name, std::array<int64_t, Rank> shape,
                  ElementType type = ElementType::kInt32) {
    const bool integers = type == ElementType::kInt32 || type == ElementType::kInt64;
    const auto tensor = ReadTensor<Rank>(given, name, integers ? Kind::kInteger : Kind::kReal);
    Require(tensor.type == type, name, " must be ", type, ", got ", tensor.type);
    if (shape[0] == kAnyRows) shape[0] = tensor.shape[0];
    RequireShape(tensor, shape);
    for (const Footprint& other : taken_) RequireWritable(tensor, {other});
    const int64_t columns = Rank == 2 ? shape[Rank - 1] : 1;
    const bool contiguous =
        (shape[0] == 1 || tensor.stride[0] == columns) && (columns == 1 || tensor.stride[Rank - 1] == 1);
    Require(contiguous || tensor.begin == tensor.end, name, " must be contiguous, got strides ", tensor.stride);
    taken_.push_back(tensor);
    return tensor;
  }

  View<1> ReadCount(const aclTensor* given) { return Read<1>(given, "count", {1}, ElementType::kInt64); }

 private:
  std::vector<Footprint> taken_;
};

Tensor<2> ReadCells(const aclTensor* given) {
  const auto cells = ReadTensor<2>(given, "cells", Kind::kInteger);
  Require(cells.shape[1] == kCellColumns && cells.shape[0] <= kMostCellRows,
          "cells must have shape (N, 4) with N at most 2^24, got ", cells.shape);
  return cells;
}

// The quotient is float32's, so that a half rounds as in mmcv and spconv.
GridAxis ReadAxis(const char* name, double size, double low, double high) {
  Require(size >= 0x1p-40 && size <= 0x1p40, "the size along ", name, " must be in [2^-40, 2^40], got ", size);
  Require(std::abs(low) <= 0x1p40 && std::abs(high) <= 0x1p40, "the bounds along ", name,
          " must be within 2^40 of zero, got ", low, " and ", high);
  const float cells = std::round(static_cast<float>(high - low) / static_cast<float>(size));
  Require(cells >= 1 && cells <= kLongestGridSide, "the grid must have 1 to 2^20 cells along ", name, ", got ", cells);
  return {low, size, static_cast<int32_t>(cells)};
}

Reduction ReadReduction(const char* reduce) {
  RequireNotNull(reduce, "reduce");
  const std::string_view name = reduce;
  if (name == "mean") return Reduction::kMean;
  if (name == "sum") return Reduction::kSum;
  Require(name == "max", R"(reduce must be "mean", "sum" or "max", got ")", name, '"');
  return Reduction::kMax;
}

void RequireSizes(const char* name, const Triple& sizes, int64_t least) {
  const auto [smallest, largest] = std::minmax_element(sizes.begin(), sizes.end());
  Require(*smallest >= least && *largest <= kLongestGridSide, name, " must be in [", least, ", 2^20], got ", sizes);
}

ConvolutionWindow ReadWindow(const Triple& shape, const Triple& kernel, Triple stride, Triple padding,
                             const Triple& dilation, bool submanifold) {
  RequireSizes("the grid's shape", shape, 1);
  RequireSizes("the kernel's size", kernel, 1);
  RequireSizes("the stride", stride, 1);
  RequireSizes("the padding", padding, 0);
  RequireSizes("the dilation", dilation, 1);
  Require(kernel[0] * kernel[1] * kernel[2] <= kMostPositions, "the kernel must have at most ", kMostPositions,
          " positions, got ", kernel);
  Triple spans{};
  Triple outputs = shape;
  for (size_t axis = 0; axis < 3; ++axis) {
    spans[axis] = (kernel[axis] - 1) * dilation[axis] + 1;
    if (submanifold) {
      stride[axis] = 1;
      padding[axis] = kernel[axis] / 2 * dilation[axis];
    } else {
      outputs[axis] = (shape[axis] + 2 * padding[axis] - spans[axis] + stride[axis]) / stride[axis];
    }
  }
  RequireSizes("the dilated kernel's size", spans, 1);
  RequireSizes("the output's shape", outputs, 1);

  ConvolutionWindow window{{}, submanifold};
  for (size_t axis = 0; axis < 3; ++axis) {
    const auto of = [axis](const Triple& sizes) { return static_cast<int32_t>(sizes[axis]); };
    const int32_t period = of(stride) / std::gcd(of(stride), of(dilation));
    window.axes[axis] = {of(shape), of(outputs), of(kernel), of(stride), of(padding), of(dilation), period};
  }
  return window;
}

}  // namespace

aclnnStatus aclnnGeomVoxelizeGetWorkspaceSize(const aclTensor* xyz, const aclTensor* xyzBatchCnt, double sizeX,
                                              double sizeY, double sizeZ, double x0, double y0, double z0, double x1,
                                              double y1, double z1, int64_t maxPoints, int64_t maxVoxels, bool padded,
                                              aclTensor* cells, aclTensor* indices, aclTensor* sizes, aclTensor* count,
                                              uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const auto points = ReadTensor<2>(xyz, "xyz", Kind::kReal);
    Require(points.shape[1] == 3 && points.shape[0] <= kMostCellRows,
            "xyz must have shape (N, 3) with N at most 2^24, got ", points.shape);
    VoxelizeProblem problem{};
    problem.clouds.points = Batched(points);
    Tensor<1> counts{};
    if (xyzBatchCnt != nullptr)
      problem.clouds.counts = counts = ReadTensor<1>(xyzBatchCnt, "xyzBatchCnt", Kind::kInteger);
    Require(counts.shape[0] <= kLongestGridSide, "xyzBatchCnt must have at most 2^20 clouds, got ", counts.shape[0]);
    problem.grid = {ReadAxis("x", sizeX, x0, x1), ReadAxis("y", sizeY, y0, y1), ReadAxis("z", sizeZ, z0, z1)};
    Require(maxPoints >= 1 && maxPoints <= kMostCellRows, "maxPoints must be in [1, 2^24], got ", maxPoints);
    Require(maxVoxels >= 0, "maxVoxels must be at least 0, got ", maxVoxels);
    problem.maxVoxels = std::min(maxVoxels, points.shape[0]);
    problem.padded = padded;

    Outputs outputs{points, counts};
    problem.cells = outputs.Read<2>(cells, "cells", {kAnyRows, kCellColumns});
    const int64_t rows = problem.cells.shape[0];
    const int64_t most = std::min(points.shape[0], problem.clouds.Count() * problem.maxVoxels);
    Require(rows >= most, "cells must have at least ", most, " rows, got ", rows);
    problem.indices = outputs.Read<2>(indices, "indices", {rows, maxPoints});
    problem.sizes = outputs.Read<1>(sizes, "sizes", {rows});
    problem.count = outputs.ReadCount(count);
    return MakePlan(problem);
  });
}

aclnnStatus aclnnGeomVoxelReduceGetWorkspaceSize(const aclTensor* features, const aclTensor* cells, const char* reduce,
                                                 bool padded, aclTensor* reduced, aclTensor* voxels, aclTensor* inverse,
                                                 aclTensor* sizes, aclTensor* sources, aclTensor* count,
                                                 uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const auto values = ReadTensor<2>(features, "features", Kind::kReal);
    const auto keys = ReadCells(cells);
    const int64_t rows = keys.shape[0];
    const int64_t channels = values.shape[1];
    RequireShape(values, {rows, channels});
    Require(channels <= kMostCellRows, "features must have at most 2^24 channels, got ", channels);
    const Reduction reduction = ReadReduction(reduce);
    const bool traced = reduction == Reduction::kMax && ReadTensor<2>(sources, "sources", Kind::kInteger).shape[1] > 0;

    Outputs outputs{values, keys};
    return MakePlan(VoxelReduceProblem{
        values, keys, reduction, padded, outputs.Read<2>(reduced, "reduced", values.shape, values.type),
        outputs.Read<2>(voxels, "voxels", keys.shape), outputs.Read<1>(inverse, "inverse", {rows}),
        outputs.Read<1>(sizes, "sizes", {rows}), outputs.Read<2>(sources, "sources", {rows, traced ? channels : 0}),
        outputs.ReadCount(count)});
  });
}

aclnnStatus aclnnGeomVoxelNeighborsGetWorkspaceSize(const aclTensor* cells, int64_t depth, int64_t height,
                                                    int64_t width, int64_t kernelZ, int64_t kernelY, int64_t kernelX,
                                                    int64_t strideZ, int64_t strideY, int64_t strideX, int64_t paddingZ,
                                                    int64_t paddingY, int64_t paddingX, int64_t dilationZ,
                                                    int64_t dilationY, int64_t dilationX, bool submanifold, bool padded,
                                                    aclTensor* outputs, aclTensor* table, aclTensor* count,
                                                    uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    const auto inputs = ReadCells(cells);
    const ConvolutionWindow window =
        ReadWindow({depth, height, width}, {kernelZ, kernelY, kernelX}, {strideZ, strideY, strideX},
                   {paddingZ, paddingY, paddingX}, {dilationZ, dilationY, dilationX}, submanifold);
    Require(submanifold || inputs.shape[0] * window.Reach() <= kMostCellRows, "the ", inputs.shape[0],
            " cells times the ", window.Reach(), " outputs that one can reach must be at most 2^24");

    Outputs results{inputs};
    const View<2> found = results.Read<2>(outputs, "outputs", {kAnyRows, kCellColumns});
    return MakePlan(VoxelNeighborProblem{inputs, window, padded, found,
                                         results.Read<2>(table, "table", {found.shape[0], window.Positions()}),
                                         results.ReadCount(count)});
  });
}

aclnnStatus aclnnGeomVoxelize(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomVoxelReduce(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomVoxelNeighbors(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                    aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomVoxelize)
GEOMOPS_PACKED(aclnnGeomVoxelReduce)
GEOMOPS_PACKED(aclnnGeomVoxelNeighbors)
