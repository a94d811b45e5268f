#include <map>

#include "aclnnop/aclnn_geom_roi_align.h"
#include "op_common/region.h"
#include "opdev/common_types.h"
#include "tests/c/checks.h"

namespace {

using namespace geomops::roi;

// The harness passes single tensors, so these make a list of one or two maps. The second has half the scale.
aclnnStatus Forward(const aclTensor* fine, const aclTensor* coarse, const aclTensor* rois, const aclTensor* levels,
                    double scale, int64_t ratio, bool aligned, const aclTensor* out, uint64_t* size,
                    aclOpExecutor** executor) {
  const aclTensor* const maps[] = {fine, coarse};
  const aclTensorList list{maps, coarse != nullptr ? 2U : 1U};
  const double scales[] = {scale, scale / 2};
  return aclnnGeomRoiAlignGetWorkspaceSize(&list, rois, levels, scales, ratio, aligned, out, size, executor);
}

aclnnStatus Backward(const aclTensor* gradOut, const aclTensor* rois, const aclTensor* levels, double scale,
                     int64_t ratio, bool aligned, const aclTensor* fine, const aclTensor* coarse, uint64_t* size,
                     aclOpExecutor** executor) {
  const aclTensor* const maps[] = {fine, coarse};
  const aclTensorList list{maps, coarse != nullptr ? 2U : 1U};
  const double scales[] = {scale, scale / 2};
  return aclnnGeomRoiAlignBackwardGetWorkspaceSize(gradOut, rois, levels, scales, ratio, aligned, &list, size,
                                                   executor);
}

bool IsBackward(const Call& call) { return call.Has("gradOut"); }
const char* BinsName(const Call& call) { return IsBackward(call) ? "gradOut" : "out"; }

std::string MapName(const Call& call, int64_t level) {
  return (IsBackward(call) ? "gradFeatures[" : "features[") + std::to_string(level) + "]";
}

using Weights = std::map<int64_t, float>;  // by pixel

// What each sample takes from the pixel after its own comes first.
Weights WeightsOf(const Bins<float>& axis, int32_t bin, int32_t size) {
  Weights weights;
  const Range samples = axis.Within(bin, -1, static_cast<float>(size));
  for (const int32_t step : {1, 0}) {
    for (int32_t sample = samples.first; sample < samples.end; ++sample) {
      const Straddle<float> at = StraddleAt(axis.Position(bin, sample), size);
      if (step < at.Pixels()) weights[at.pixel + step] += at.Weight(step);
    }
  }
  return weights;
}

// The pixels around every sample of a turned bin that is anywhere near the map.
std::vector<std::pair<int64_t, float>> CornersOf(const Region<float>& region, int32_t row, int32_t column,
                                                 int32_t height, int32_t width) {
  const float reach = static_cast<float>(height + width + 2) + (std::abs(region.x0) + std::abs(region.y0)) * 1e-6F;
  const float along = -region.x0 * region.cosine - region.y0 * region.sine;
  const float across = region.x0 * region.sine - region.y0 * region.cosine;
  const Range lines = region.y.Within(row, across - reach, across + reach);
  const Range samples = region.x.Within(column, along - reach, along + reach);
  std::vector<std::pair<int64_t, float>> corners;
  for (int32_t line = lines.first; line < lines.end; ++line) {
    for (int32_t sample = samples.first; sample < samples.end; ++sample) {
      const float u = region.x.Position(column, sample);
      const float v = region.y.Position(row, line);
      const float x = u * region.cosine - v * region.sine + region.x0;
      const float y = u * region.sine + v * region.cosine + region.y0;
      if (x < -1 || x > static_cast<float>(width) || y < -1 || y > static_cast<float>(height)) continue;
      const Straddle<float> down = StraddleAt(y, height);
      const Straddle<float> right = StraddleAt(x, width);
      for (int32_t corner = 0; corner < down.Pixels() * right.Pixels(); ++corner) {
        const auto [i, j] = std::div(corner, right.Pixels());
        corners.emplace_back(int64_t{down.pixel + i} * width + right.pixel + j, down.Weight(i) * right.Weight(j));
      }
    }
  }
  return corners;
}

// One channel of a region's bins and of its map. Either direction adds to its output.
struct Channel {
  void Pool(int32_t row, int32_t column) const {
    float sum = 0;
    if (pooling.turned) {
      for (const auto& [pixel, weight] : CornersOf(region, row, column, height, width)) sum += map[pixel] * weight;
    } else {
      const Weights down = WeightsOf(region.y, row, height);
      for (const auto& [x, across] : WeightsOf(region.x, column, width)) {
        float strip = 0;
        for (const auto& [y, weight] : down) strip += map[y * width + x] * weight;
        sum += strip * across;
      }
    }
    bins[row * pooling.columns + column] = sum * region.Share();
  }

  void Spread(int32_t row) const {
    Weights strip;
    for (int32_t column = 0; column < pooling.columns; ++column) {
      const float term = bins[row * pooling.columns + column];
      if (pooling.turned) {
        for (const auto& [pixel, weight] : CornersOf(region, row, column, height, width)) {
          map[pixel] += term * (weight * region.Share());
        }
      } else {
        for (const auto& [x, weight] : WeightsOf(region.x, column, width)) strip[x] += term * weight;
      }
    }
    for (const auto& [y, weight] : WeightsOf(region.y, row, height)) {
      for (const auto& [x, sum] : strip) map[y * width + x] += sum * (weight * region.Share());
    }
  }

  const Region<float>& region;
  const Pooling& pooling;
  int32_t height;
  int32_t width;
  float* map;
  float* bins;
};

// The places of samples are the library's: the Python tests hold those to torchvision.
void Reference(Call& call) {
  std::map<std::string, std::vector<float>> values;
  for (const auto& [name, tensor] : call.tensors) {
    values[name].resize(tensor.Count());
    if (tensor.IsInteger() || IsOutput(call.entry->Find(name).role)) continue;
    for (int64_t element = 0; element < tensor.Count(); ++element) values[name][element] = tensor.Float(element);
  }
  const Dims& shape = call[BinsName(call)].shape;
  const int64_t columns = call["rois"].shape[1];
  const Pooling pooling{static_cast<int32_t>(shape[2]), static_cast<int32_t>(shape[3]),
                        static_cast<int32_t>(std::max<int64_t>(call.Integer("samplingRatio"), 0)),
                        call.Integer("aligned") != 0, columns == kTurnedColumns};
  for (int64_t index = 0; index < shape[0] && call[BinsName(call)].Count() > 0; ++index) {
    const int64_t level = call.Has("levels") ? call["levels"].Integer(index) : 0;
    const std::string name = MapName(call, level);
    if (!call.Has(name) || call[name].Count() == 0) continue;
    const Dims& map = call[name].shape;
    float row[kTurnedColumns] = {};
    std::copy_n(&values["rois"][index * columns], columns, row);
    const auto scale = static_cast<float>(call.Real("spatialScales") / static_cast<double>(1 + level));
    const int32_t image = ImageOf(row[0], static_cast<int32_t>(map[0]));
    Region<float> region;
    for (int64_t c = 0; c < shape[1] && image >= 0 && region.Describe(row, scale, pooling); ++c) {
      const Channel channel{region,
                            pooling,
                            static_cast<int32_t>(map[2]),
                            static_cast<int32_t>(map[3]),
                            &values[name][(image * shape[1] + c) * map[2] * map[3]],
                            &values[BinsName(call)][(index * shape[1] + c) * shape[2] * shape[3]]};
      for (int32_t p = 0; p < pooling.rows; ++p) {
        if (IsBackward(call)) channel.Spread(p);
        for (int32_t q = 0; q < pooling.columns && !IsBackward(call); ++q) channel.Pool(p, q);
      }
    }
  }
  for (auto& [name, tensor] : call.tensors) {
    if (IsOutput(call.entry->Find(name).role)) tensor.Fill(values[name]);
  }
}

Tensor Operand(Dice& dice, aclDataType type, const Dims& shape, bool isInput) {
  if (!dice.OneIn(3)) return isInput ? dice.Floats(type, shape, 4) : dice.Layout(type, shape);
  Tensor last(type, shape, {shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]});
  for (int64_t element = 0; isInput && element < last.Count(); ++element) last.SetFloat(element, dice.Unit());
  return last;
}

void Draw(Dice& dice, Call& call) {
  const aclDataType type = dice.FloatType();
  const int64_t images = dice.Pick({1, 1, 2, 3});
  const int64_t channels = dice.OneIn(3) ? dice.Pick({8, 16}) : dice.Extent(270);
  const int64_t rows = dice.Extent(20);
  const int64_t columns = dice.Extent(std::min<int64_t>(70, 2000 / (channels * rows + 1)));
  const int64_t regions = dice.Extent(2000 / (channels * rows * columns + 1) + 1);
  for (int64_t level = 0; level < 2; ++level) {
    const int64_t width = dice.Extent(std::min<int64_t>(300, 4000 / (channels + 1)));
    const int64_t height = dice.Extent(std::min<int64_t>(70, 4000 / (channels * width + 1) + 1));
    call[MapName(call, level)] = Operand(dice, type, {images, channels, height, width}, !IsBackward(call));
  }
  call[BinsName(call)] = Operand(dice, type, {regions, channels, rows, columns}, IsBackward(call));

  const aclDataType roisType = dice.FloatType();
  const int64_t numbers = dice.Pick({5, 5, 6});
  Tensor& rois = call["rois"] = dice.Floats(roisType, {regions, numbers}, dice.Pick<float>({4, 12, 12, 40}));
  Tensor& levels = call["levels"] = dice.Layout(dice.IntegerType(), {regions}, true);
  for (int64_t index = 0; index < regions; ++index) {
    if (numbers == kUprightColumns && !dice.OneIn(8)) {
      for (const int64_t far : {5 * index + 3, 5 * index + 4})
        rois.SetFloat(far, rois.Float(far) + rois.Float(far - 2));
    }
    if (!dice.OneIn(20)) rois.SetFloat(index * numbers, static_cast<float>(dice.Below(images)));
    levels.SetInteger(index, dice.OneIn(20) ? dice.OddInteger() : dice.Below(2));
  }
  if (dice.OneIn(3)) {
    call.Set(MapName(call, 1), kNull);
    call.Set("levels", kNull);
  }
  call.Set("spatialScales", dice.Pick({1.0, 1.0, 0.25, 0.3, -1.0}));
  call.Set("samplingRatio", dice.Pick<int64_t>({0, 0, -1, 1, 2}));
  call.Set("aligned", dice.OneIn(2));
}

void Enlarge(Dice& dice, Call& call) {
  for (int64_t level = 0; level < 2; ++level) call[MapName(call, level)] = dice.Uniform({1, 8, 300, 300});
  call[BinsName(call)] = dice.Uniform({700, 8, 7, 7});
  call["rois"] = dice.Uniform({700, 5});
  call["levels"] = Tensor(ACL_INT32, {700}).Fill(std::vector<float>(700));
  for (int64_t index = 0; index < 700; ++index) call["rois"].SetFloat(5 * index, 0);
}

const Tensor kFine = Tensor(ACL_FLOAT, {1, 1, 2, 4}).Fill({0, 1, 2, 3, 4, 5, 6, 7});
const Tensor kCoarse = Tensor(ACL_FLOAT, {1, 1, 1, 2}).Fill({8, 9});
const Tensor kBins = Tensor(ACL_FLOAT, {2, 1, 1, 2}).Fill({4, 8, 1, 2});
const Parameter kRois{"rois", Tensor(ACL_FLOAT, {2, 5}).Fill({0, 0, 0, 4, 2, 0, 0, 0, 4, 2})};
const Parameter kLevels{"levels", Tensor(ACL_INT64, {2}).Fill({0, 1})};

const Entry kForward("aclnnGeomRoiAlign", Forward, aclnnGeomRoiAlign,
                     {{"features[0]", kFine},
                      {"features[1]", kCoarse, kOptional},
                      kRois,
                      kLevels,
                      {"spatialScales", 1},
                      {"samplingRatio", 0},
                      {"aligned", true},
                      {"out", kBins, kOutput}},
                     {Reference, Draw, Enlarge});

const Entry kBackward("aclnnGeomRoiAlignBackward", Backward, aclnnGeomRoiAlignBackward,
                      {{"gradOut", kBins},
                       kRois,
                       kLevels,
                       {"spatialScales", 1},
                       {"samplingRatio", 0},
                       {"aligned", true},
                       {"gradFeatures[0]", kFine, kOutput},
                       {"gradFeatures[1]", kCoarse, kOptionalOutput}},
                      {Reference, Draw, Enlarge});

}  // namespace

TEST(RoiAlignGoesBothWays) {
  const auto gives = [](const Entry& entry, const char* name, const std::vector<float>& expected) {
    const Tensor result = Run(entry.Sample()).at(name);
    for (int64_t i = 0; i < result.Count(); ++i) CHECK_EQ(result.Float(i), expected.at(i));
  };
  gives(kForward, "out", {2.5, 4.5, 8, 9});
  gives(kBackward, "gradFeatures[0]", {1, 1, 2, 2, 1, 1, 2, 2});
  gives(kBackward, "gradFeatures[1]", {1, 2});
}

TEST(BadRoiAlignArguments) {
  CheckRefused(kForward.With("features[1]", Tensor(ACL_FLOAT, {1, 2, 1, 2})),
               "features[1] must have shape (1, 1, 1, 2)");
  CheckRefused(kForward.With("features[1]", Tensor(ACL_FLOAT16, {1, 1, 1, 2})), "features[1] must have the type of");
  CheckRefused(kForward.With("features[0]", Broadcast(ACL_FLOAT, {1, 1, 1, (1 << 24) + 1})), "at most 2^24");
  CheckRefused(kForward.With("rois", Tensor(ACL_FLOAT, {2, 4})), "rois must have shape (K, 5) or (K, 6), got (2, 4)");
  CheckRefused(kForward.With("levels", Tensor(ACL_INT32, {3})), "levels must have shape (2)");
  CheckRefused(kForward.With("spatialScales", 1e39), "spatialScales must be finite");
  CheckRefused(kForward.With("samplingRatio", 1025), "samplingRatio must be at most 1024");
  CheckRefused(kForward.With("out", Tensor(ACL_FLOAT, {3, 1, 1, 2})), "out must have shape (2, 1, 1, 2)");
  CheckRefused(kForward.With("out", Tensor(ACL_FLOAT, {2, 1, 1, 4097})), "out must have at most 4096");

  uint64_t size = 0;
  aclOpExecutor* executor = nullptr;
  const auto prepare = [&](const aclTensorList* list) {
    return aclnnGeomRoiAlignGetWorkspaceSize(list, nullptr, nullptr, nullptr, 0, true, nullptr, &size, &executor);
  };
  CHECK_EQ(prepare(nullptr), kNullArgument);
  CheckMessage("features is null");
  const aclTensor* const absent[9] = {};
  for (const uint64_t count : {0, 9}) {
    const aclTensorList* const list = aclCreateTensorList(absent, count);
    CHECK_EQ(prepare(list), kInvalidArgument);
    CheckMessage("features must hold 1 to 8 maps");
    aclDestroyTensorList(list);
  }
}
