#include <array>
#include <map>

#include "aclnnop/aclnn_geom_voxels.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

namespace {

using Cell = std::array<int64_t, 4>;
using Members = std::map<Cell, Dims>;

constexpr int64_t kLimit = 1 << 30;
constexpr std::array kAxes = {"Z", "Y", "X"};
constexpr std::array kSides = {"depth", "height", "width"};

// The rows after the values are padding, or unspecified. Values past the end are dropped.
void Write(Call& call, const char* name, const Dims& values, int64_t padding) {
  Tensor& output = call[name];
  const auto written = static_cast<int64_t>(values.size());
  for (int64_t i = 0; i < output.Count(); ++i) output.SetInteger(i, i < written ? values[i] : padding);
  if (call.Integer("padded") == 0) output.unspecifiedFrom = written;
}

Members RowsOfEachCell(const Tensor& cells, const Cell& bounds) {
  Members members;
  for (int64_t row = 0; row < cells.shape[0]; ++row) {
    Cell cell{};
    bool inside = true;
    for (int column = 0; column < 4; ++column) {
      cell[column] = cells.Integer(4 * row + column);
      inside = inside && cell[column] >= 0 && cell[column] < bounds[column];
    }
    if (inside) members[cell].push_back(row);
  }
  return members;
}

// Along one axis, or -1.
int64_t StepOf(const Call& call, float coordinate, const std::string& axis, const std::string& sizeName) {
  const auto size = static_cast<float>(call.Real(sizeName));
  const float offset = coordinate - static_cast<float>(call.Real(axis + "0"));
  const float side = std::round(static_cast<float>(call.Real(axis + "1") - call.Real(axis + "0")) / size);
  return offset >= 0 && offset / size < side ? static_cast<int64_t>(offset / size) : -1;
}

void VoxelizeNaively(Call& call) {
  const Tensor& xyz = call["xyz"];
  const Dims starts = call.Has("xyzBatchCnt") ? Boundaries(call["xyzBatchCnt"], xyz.shape[0]) : Dims{0, xyz.shape[0]};
  const int64_t width = call.Integer("maxPoints");
  Dims cells;
  Dims indices;
  Dims sizes;
  for (size_t cloud = 0; cloud + 1 < starts.size(); ++cloud) {
    std::map<Cell, size_t> voxels;
    for (int64_t row = starts[cloud]; row < starts[cloud + 1]; ++row) {
      const Cell cell{static_cast<int64_t>(cloud), StepOf(call, xyz.Float(3 * row + 2), "z", "sizeZ"),
                      StepOf(call, xyz.Float(3 * row + 1), "y", "sizeY"),
                      StepOf(call, xyz.Float(3 * row), "x", "sizeX")};
      if (*std::min_element(cell.begin(), cell.end()) < 0) continue;
      if (voxels.count(cell) == 0) {
        if (static_cast<int64_t>(voxels.size()) == call.Integer("maxVoxels")) continue;
        voxels[cell] = sizes.size();
        cells.insert(cells.end(), cell.begin(), cell.end());
        indices.resize(indices.size() + width, -1);
        sizes.push_back(0);
      }
      if (int64_t& size = sizes[voxels[cell]]; size < width) indices[voxels[cell] * width + size++] = row;
    }
  }
  Write(call, "cells", cells, -1);
  Write(call, "indices", indices, -1);
  Write(call, "sizes", sizes, 0);
  call["count"].SetInteger(0, static_cast<int64_t>(sizes.size()));
}

void ReduceNaively(Call& call) {
  const Tensor& features = call["features"];
  const int64_t channels = features.shape[1];
  const std::string& reduce = call.Text("reduce");
  Dims cells;
  Dims sizes;
  Dims sources;
  Dims inverse(features.shape[0], -1);
  for (int64_t i = 0; i < features.Count(); ++i) call["reduced"].SetFloat(i, 0);
  for (const auto& [cell, rows] : RowsOfEachCell(call["cells"], {kLimit, kLimit, kLimit, kLimit})) {
    const auto voxel = static_cast<int64_t>(sizes.size());
    for (const int64_t row : rows) inverse[row] = voxel;
    for (int64_t channel = 0; channel < channels; ++channel) {
      float total = features.Float(rows[0] * channels + channel);
      sources.push_back(rows[0]);
      for (size_t i = 1; i < rows.size(); ++i) {
        const float value = features.Float(rows[i] * channels + channel);
        if (!(value <= total)) sources.back() = rows[i];
        total = reduce == "max" ? Max(value, total) : total + value;
      }
      call["reduced"].SetFloat(voxel * channels + channel,
                               total / static_cast<float>(reduce == "mean" ? rows.size() : 1));
    }
    cells.insert(cells.end(), cell.begin(), cell.end());
    sizes.push_back(static_cast<int64_t>(rows.size()));
  }
  if (call.Integer("padded") == 0) call["reduced"].unspecifiedFrom = static_cast<int64_t>(sources.size());
  Write(call, "voxels", cells, -1);
  Write(call, "inverse", inverse, -1);
  Write(call, "sizes", sizes, 0);
  Write(call, "sources", sources, -1);
  call["count"].SetInteger(0, static_cast<int64_t>(sizes.size()));
}

struct Window {
  explicit Window(const Call& call) {
    for (int axis = 0; axis < 3; ++axis) {
      const auto of = [&](const std::string& name) { return call.Integer(name + kAxes[axis]); };
      const bool centred = call.Integer("submanifold") != 0;
      const int64_t padding = centred ? of("kernel") / 2 * of("dilation") : of("padding");
      inputs[axis + 1] = call.Integer(kSides[axis]);
      strides[axis + 1] = centred ? 1 : of("stride");
      outputs[axis + 1] =
          (inputs[axis + 1] + 2 * padding - (of("kernel") - 1) * of("dilation") - 1) / strides[axis + 1] + 1;
      for (Cell shift : std::exchange(shifts, {})) {
        for (int64_t position = 0; position < of("kernel"); ++position) {
          shift[axis + 1] = position * of("dilation") - padding;
          shifts.push_back(shift);
        }
      }
    }
  }

  // Whether an output reads the cell under this shift. If so, the cell becomes that output.
  bool Invert(Cell& cell, const Cell& shift) const {
    for (int column = 0; column < 4; ++column) {
      const int64_t offset = cell[column] - shift[column];
      cell[column] = offset / strides[column];
      if (offset < 0 || offset % strides[column] != 0 || cell[column] >= outputs[column]) return false;
    }
    return true;
  }

  Cell inputs{kLimit};
  Cell outputs{kLimit};
  Cell strides{1};
  std::vector<Cell> shifts{Cell{}};
};

std::vector<Cell> OutputsOf(const Call& call, const Window& window, const Members& inputs) {
  if (call.Integer("submanifold") != 0) {
    std::vector<Cell> outputs(call["cells"].shape[0], {-1, -1, -1, -1});
    for (const auto& [cell, rows] : inputs) {
      for (const int64_t row : rows) outputs[row] = cell;
    }
    return outputs;
  }
  std::vector<Cell> outputs;
  for (const auto& input : inputs) {
    for (const Cell& shift : window.shifts) {
      if (Cell cell = input.first; window.Invert(cell, shift)) outputs.push_back(cell);
    }
  }
  std::sort(outputs.begin(), outputs.end());
  outputs.erase(std::unique(outputs.begin(), outputs.end()), outputs.end());
  return outputs;
}

void MakeTableNaively(Call& call) {
  const Window window(call);
  const Members inputs = RowsOfEachCell(call["cells"], window.inputs);
  Dims cells;
  Dims table;
  for (const Cell& output : OutputsOf(call, window, inputs)) {
    cells.insert(cells.end(), output.begin(), output.end());
    for (Cell cell : window.shifts) {
      for (int column = 0; column < 4; ++column) cell[column] += output[column] * window.strides[column];
      const auto found = inputs.find(cell);
      table.push_back(found == inputs.end() ? -1 : found->second[0]);
    }
  }
  Write(call, "outputs", cells, -1);
  Write(call, "table", table, -1);
  call["count"].SetInteger(0, static_cast<int64_t>(cells.size() / 4));
}

Tensor Contiguous(Dice& dice, const Dims& shape, aclDataType type = ACL_INT32) {
  return {type, shape, {}, dice.Below(9)};
}

// Near both ends of each column's range, and at times outside it.
Tensor DrawCells(Dice& dice, int64_t rows, const Cell& bounds) {
  const aclDataType type = dice.IntegerType();
  Tensor cells = dice.Layout(type, {rows, 4}, true);
  const int64_t spread = dice.Pick({1, 2, 5});
  for (int64_t i = 0; i < cells.Count(); ++i) {
    const int64_t near = dice.Below(spread);
    cells.SetInteger(i, dice.OneIn(50) ? dice.OddInteger() : dice.OneIn(2) ? near : bounds[i % 4] - 1 - near);
  }
  return cells;
}

void DrawVoxelize(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(6000);
  const aclDataType type = dice.FloatType();
  call["xyz"] = dice.Floats(type, {n, 3}, 5);
  const int64_t clouds = dice.Extent(40);
  call["xyzBatchCnt"] = dice.Counts(dice.IntegerType(), clouds, n);
  if (dice.OneIn(2)) call.Set("xyzBatchCnt", kNull);
  for (const char* name : {"sizeX", "sizeY", "sizeZ"})
    call.Set(name, dice.Pick<double>({4, 2, 1.25, 0.3125, 0.1, 1e-5}));
  const int64_t width = 1 + dice.Extent(200);
  call.Set("maxPoints", width);
  call.Set("maxVoxels", dice.OneIn(2) ? n : dice.Extent(n + 1));
  call.Set("padded", dice.OneIn(2));
  call["cells"] = Contiguous(dice, {n, 4});
  call["indices"] = Contiguous(dice, {n, width});
  call["sizes"] = Contiguous(dice, {n});
}

void DrawReduce(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(6000);
  const int64_t channels = dice.Extent(kMostPairs / (n + 100));
  const aclDataType type = dice.FloatType();
  call["features"] = dice.Floats(type, {n, channels}, 4);
  for (int64_t i = 0; i < n * channels; ++i) call["features"].SetFloat(i, call["features"].Float(i) + 0.0F);  // no -0
  Cell bounds{};
  for (int64_t& bound : bounds) bound = dice.Pick<int64_t>({1, 3, 1500, kLimit});
  call["cells"] = DrawCells(dice, n, bounds);
  call.Set("reduce", dice.Pick({"mean", "sum", "max", "max"}));
  call.Set("padded", dice.OneIn(2));
  call["reduced"] = Contiguous(dice, {n, channels}, type);
  call["voxels"] = Contiguous(dice, {n, 4});
  call["inverse"] = Contiguous(dice, {n});
  call["sizes"] = Contiguous(dice, {n});
  call["sources"] = Contiguous(dice, {n, call.Text("reduce") == "max" && dice.OneIn(2) ? channels : 0});
}

void DrawTable(Dice& dice, Call& call) {
  Cell bounds{dice.Pick<int64_t>({1, 3, kLimit})};
  int64_t positions = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const auto set = [&](const std::string& name, int64_t value) { call.Set(name + kAxes[axis], value); };
    const int64_t size = dice.Pick({1, 2, 3, 3, 5});
    const int64_t dilation = dice.Pick({1, 1, 2, 3});
    bounds[axis + 1] = (size - 1) * dilation + dice.Pick({1, 2, 5, 1500, 1000000});
    positions *= size;
    call.Set(kSides[axis], bounds[axis + 1]);
    set("kernel", size);
    set("dilation", dilation);
    set("stride", dice.Pick({1, 2, 2, 3, 6}));
    set("padding", dice.Below(3));
  }
  const int64_t n = dice.Extent(kMostPairs / (positions + 5));
  call["cells"] = DrawCells(dice, n, bounds);
  call.Set("submanifold", dice.OneIn(2));
  call.Set("padded", dice.OneIn(2));
  const int64_t rows = dice.Pick({n, 4 * n, dice.Below(n + 1)});
  call["outputs"] = Contiguous(dice, {rows, 4});
  call["table"] = Contiguous(dice, {rows, positions});
}

const std::vector<float> kCells{0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 2};

const Entry kVoxelize(ENTRY(aclnnGeomVoxelize),
                      {{"xyz", Tensor(ACL_FLOAT, {3, 3}).Fill({2.5F, 0, 0, 0.5F, 0, 0, 2, 0, 0})},
                       {"xyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({3, 0}), kOptional},
                       {"sizeX", 1.0},
                       {"sizeY", 1.0},
                       {"sizeZ", 1.0},
                       {"x0", 0.0},
                       {"y0", 0.0},
                       {"z0", 0.0},
                       {"x1", 4.0},
                       {"y1", 4.0},
                       {"z1", 4.0},
                       {"maxPoints", 2},
                       {"maxVoxels", 3},
                       {"padded", true},
                       {"cells", Tensor(ACL_INT32, {3, 4}), kOutput},
                       {"indices", Tensor(ACL_INT32, {3, 2}), kOutput},
                       {"sizes", Tensor(ACL_INT32, {3}), kOutput},
                       {"count", Tensor(ACL_INT64, {1}), kOutput}},
                      {VoxelizeNaively, DrawVoxelize, nullptr});

const Entry kReduce(ENTRY(aclnnGeomVoxelReduce),
                    {{"features", Tensor(ACL_FLOAT, {3, 2}).Fill({1, 4, 5, 6, 2, 4})},
                     {"cells", Tensor(ACL_INT32, {3, 4}).Fill(kCells)},
                     {"reduce", "max"},
                     {"padded", true},
                     {"reduced", Tensor(ACL_FLOAT, {3, 2}), kOutput},
                     {"voxels", Tensor(ACL_INT32, {3, 4}), kOutput},
                     {"inverse", Tensor(ACL_INT32, {3}), kOutput},
                     {"sizes", Tensor(ACL_INT32, {3}), kOutput},
                     {"sources", Tensor(ACL_INT32, {3, 2}), kOutput},
                     {"count", Tensor(ACL_INT64, {1}), kOutput}},
                    {ReduceNaively, DrawReduce, nullptr});

const Entry kTable(ENTRY(aclnnGeomVoxelNeighbors),
                   {{"cells", Tensor(ACL_INT32, {3, 4}).Fill(kCells)},
                    {"depth", 1},
                    {"height", 1},
                    {"width", 4},
                    {"kernelZ", 1},
                    {"kernelY", 1},
                    {"kernelX", 3},
                    {"strideZ", 1},
                    {"strideY", 1},
                    {"strideX", 1},
                    {"paddingZ", 0},
                    {"paddingY", 0},
                    {"paddingX", 0},
                    {"dilationZ", 1},
                    {"dilationY", 1},
                    {"dilationX", 1},
                    {"submanifold", false},
                    {"padded", true},
                    {"outputs", Tensor(ACL_INT32, {3, 4}), kOutput},
                    {"table", Tensor(ACL_INT32, {3, 3}), kOutput},
                    {"count", Tensor(ACL_INT64, {1}), kOutput}},
                   {MakeTableNaively, DrawTable, nullptr});

}  // namespace

TEST(VoxelsByHand) {
  CHECK_EQ(Output(kVoxelize.Sample(), "indices"), "0 2 1 -1 -1 -1");
  CHECK_EQ(Output(kReduce.Sample(), "sources"), "1 1 2 0 -1 -1");
  CHECK_EQ(Output(kTable.Sample(), "table"), "1 -1 0 -1 0 -1 -1 -1 -1");
}

TEST(BadVoxelArguments) {
  CheckRefused(kVoxelize.With("sizeY", 0.0), "the size along y must be in");
  CheckRefused(kVoxelize.With("z1", -1.0), "the grid must have 1 to 2^20 cells along z");
  CheckRefused(kVoxelize.With("cells", Tensor(ACL_INT32, {2, 4})), "cells must have at least 3 rows, got 2");
  CheckRefused(kVoxelize.With("indices", Tensor(ACL_INT32, {3, 2}, {3, 1})), "indices must be contiguous");
  CheckRefused(kReduce.With("reduce", "min"), "reduce must be");
  CheckRefused(kReduce.With("reduce", "sum"), "sources must have shape (3, 0)");
  CheckRefused(kReduce.With("count", Tensor(ACL_INT32, {1})), "count must be int64");
  CheckRefused(kTable.With("kernelX", 5), "the output's shape must be in");
  CheckRefused(kTable.With("strideZ", 0), "the stride must be in");
}
