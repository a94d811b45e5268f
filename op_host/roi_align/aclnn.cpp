#include <algorithm>
#include <cfloat>
#include <cmath>

#include "aclnnop/aclnn_geom_roi_align.h"
#include "op_host/array.h"
#include "op_host/executor.h"
#include "op_host/packed.h"
#include "op_host/roi_align/problem.h"
#include "op_host/tensor.h"

using namespace geomops;

namespace {

constexpr int64_t kLongestSide = int64_t{1} << 24;  // float32 tells so many pixels apart
constexpr int64_t kMostChannels = int64_t{1} << 24;
constexpr int64_t kMostBins = 4096;  // along a side
constexpr int64_t kMostRatio = 1024;

// What both directions take.
struct Arguments {
  const aclTensorList* maps;
  const aclTensor* rois;
  const aclTensor* levels;
  const double* scales;
  int64_t ratio;
  bool aligned;
  const aclTensor* bins;
  bool backward;
};

using MapNames = std::array<const char*, roi::kMostMaps>;
constexpr MapNames kFeatureNames{"features[0]", "features[1]", "features[2]", "features[3]",
                                 "features[4]", "features[5]", "features[6]", "features[7]"};
constexpr MapNames kGradientNames{"gradFeatures[0]", "gradFeatures[1]", "gradFeatures[2]", "gradFeatures[3]",
                                  "gradFeatures[4]", "gradFeatures[5]", "gradFeatures[6]", "gradFeatures[7]"};

std::vector<Tensor<4>> ReadMaps(const aclTensorList* list, bool backward) {
  const char* const name = backward ? "gradFeatures" : "features";
  const MapNames& names = backward ? kGradientNames : kFeatureNames;
  RequireNotNull(list, name);
  const std::vector<const aclTensor*> given = TensorsOf(*list);
  Require(!given.empty() && given.size() <= roi::kMostMaps, name, " must hold 1 to ", roi::kMostMaps, " maps, got ",
          given.size());
  std::vector<Tensor<4>> maps;
  for (const aclTensor* tensor : given) {
    const Tensor<4>& map = maps.emplace_back(ReadTensor<4>(tensor, names[maps.size()], Kind::kReal));
    const auto [images, channels, height, width] = map.shape;
    RequireSameType(map, maps[0]);
    RequireShape(map, {maps[0].shape[0], maps[0].shape[1], height, width});
    Require(channels <= kMostChannels && std::max(height, width) <= kLongestSide, map.name,
            " must have at most 2^24 channels, rows and columns, got ", map.shape);
  }
  return maps;
}

roi::Pooling ReadPooling(const Arguments& arguments, const Tensor<2>& rois, const Tensor<4>& bins) {
  Require(arguments.ratio <= kMostRatio, "samplingRatio must be at most ", kMostRatio, ", got ", arguments.ratio);
  Require(rois.shape[1] == roi::kUprightColumns || rois.shape[1] == roi::kTurnedColumns,
          "rois must have shape (K, 5) or (K, 6), got ", rois.shape);
  Require(std::max(bins.shape[2], bins.shape[3]) <= kMostBins, bins.name, " must have at most ", kMostBins,
          " rows and columns, got ", bins.shape);
  return {static_cast<int32_t>(bins.shape[2]), static_cast<int32_t>(bins.shape[3]),
          static_cast<int32_t>(std::max<int64_t>(arguments.ratio, 0)), arguments.aligned,
          rois.shape[1] == roi::kTurnedColumns};
}

Plan PlanRoiAlign(const Arguments& arguments) {
  const std::vector<Tensor<4>> maps = ReadMaps(arguments.maps, arguments.backward);
  const auto rois = ReadTensor<2>(arguments.rois, "rois", Kind::kReal);
  const auto bins = ReadTensor<4>(arguments.bins, arguments.backward ? "gradOut" : "out", Kind::kReal);
  RoiAlignProblem problem{{}, rois, std::nullopt, bins, ReadPooling(arguments, rois, bins), arguments.backward};
  Require((BytesOf(rois.type) == sizeof(double)) == (BytesOf(maps[0].type) == sizeof(double)),
          "rois must be float64 if the maps are, and only then, got ", rois.type, " and ", maps[0].type);
  RequireSameType(bins, maps[0]);
  RequireShape(bins, {rois.shape[0], maps[0].shape[1], bins.shape[2], bins.shape[3]});

  Tensor<1> levels{};
  if (arguments.levels != nullptr || maps.size() > 1) {
    levels = ReadTensor<1>(arguments.levels, "levels", Kind::kInteger);
    RequireShape(levels, {rois.shape[0]});
    problem.levels = levels;
  }

  RequireNotNull(arguments.scales, "spatialScales");
  for (size_t level = 0; level < maps.size(); ++level) {
    const double scale = arguments.scales[level];
    Require(std::abs(scale) <= FLT_MAX, "spatialScales must be finite in float32, got ", scale);
    problem.maps.push_back({maps[level], scale});
    if (!arguments.backward) RequireWritable(bins, {maps[level], rois, levels});
    if (arguments.backward) RequireWritable(maps[level], {bins, rois, levels});
    for (size_t other = 0; arguments.backward && other < level; ++other) RequireWritable(maps[level], {maps[other]});
  }

  const auto isEmpty = [](const Tensor<4>& tensor) { return tensor.begin == tensor.end; };
  if (arguments.backward ? std::all_of(maps.begin(), maps.end(), isEmpty) : isEmpty(bins)) return {};
  if (isEmpty(bins)) problem.rois.shape[0] = problem.bins.shape[0] = 0;
  return MakePlan(problem);
}

}  // namespace

aclnnStatus aclnnGeomRoiAlignGetWorkspaceSize(const aclTensorList* features, const aclTensor* rois,
                                              const aclTensor* levels, const double* spatialScales,
                                              int64_t samplingRatio, bool aligned, const aclTensor* out,
                                              uint64_t* workspaceSize, aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanRoiAlign({features, rois, levels, spatialScales, samplingRatio, aligned, out, /*backward=*/false});
  });
}

aclnnStatus aclnnGeomRoiAlign(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnGeomRoiAlignBackwardGetWorkspaceSize(const aclTensor* gradOut, const aclTensor* rois,
                                                      const aclTensor* levels, const double* spatialScales,
                                                      int64_t samplingRatio, bool aligned,
                                                      const aclTensorList* gradFeatures, uint64_t* workspaceSize,
                                                      aclOpExecutor** executor) {
  return Prepare(__func__, workspaceSize, executor, [&] {
    return PlanRoiAlign(
        {gradFeatures, rois, levels, spatialScales, samplingRatio, aligned, gradOut, /*backward=*/true});
  });
}

aclnnStatus aclnnGeomRoiAlignBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                      aclrtStream stream) {
  return Execute(__func__, workspace, workspaceSize, executor, stream);
}

GEOMOPS_PACKED(aclnnGeomRoiAlign)
GEOMOPS_PACKED(aclnnGeomRoiAlignBackward)
