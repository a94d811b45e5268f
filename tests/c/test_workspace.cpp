// A workspace sized for the largest input serves every smaller one: no size or limit may lower it by growing.
#include <regex>
#include <set>

#include "tests/c/checks.h"

namespace {

// For the entries whose names match: the shape of each tensor and the value of each limit. A letter is a size that
// varies; "-" leaves an optional tensor out.
const std::vector<std::pair<const char*, std::map<std::string, std::string>>> kShapes = {
    {"NonMaxSuppression",
     {{"boxes", "b N 4"}, {"scores", "b c N"}, {"maxOutputBoxesPerClass", "K"}, {"selectedIndices", "2000000000 3"}}},
    {"GeomNms", {{"boxes", "N 4"}, {"scores", "N"}, {"labels", "N"}, {"maxOutput", "K"}, {"keep", "N"}}},
    {"RotatedNms", {{"boxes", "N 5"}, {"scores", "N"}, {"labels", "N"}, {"maxOutput", "K"}, {"keep", "N"}}},
    {"MulticlassNms",
     {{"boxes", "b N 1 4"},
      {"scores", "b c N"},
      {"maxCandidates", "M"},
      {"keptBoxes", "b K 4"},
      {"keptScores", "b K"},
      {"labels", "b K"},
      {"indices", "b K"},
      {"counts", "b"}}},
    {"RotatedIouBackward",
     {{"boxes1", "N 5"},
      {"boxes2", "N 5"},
      {"overlap", "N 1"},
      {"gradOutput", "N 1"},
      {"gradBoxes1Optional", "N 5"},
      {"gradBoxes2Optional", "N 5"}}},
    {"RotatedIou", {{"boxes1", "M 5"}, {"boxes2", "N 5"}, {"overlap", "M N"}}},
    {"Iou.*Backward",
     {{"gradOutput", "N 1"},
      {"bBoxes", "N 4"},
      {"gtBoxes", "N 4"},
      {"gradBBoxesOptional", "N 4"},
      {"gradGtBoxesOptional", "N 4"}}},
    {"IouLoss", {{"bBoxes", "N 4"}, {"gtBoxes", "N 4"}, {"loss", "N 1"}}},
    {"Iou", {{"bBoxes", "M 4"}, {"gtBoxes", "N 4"}, {"overlap", "M N"}}},
    {"Stack.*PointSample", {{"xyz", "N 3"}, {"xyzBatchCnt", "b"}, {"sampleNum", "K"}, {"out", "b K"}}},
    {"PointSample", {{"xyz", "b N 3"}, {"sampleNum", "K"}, {"out", "b K"}}},
    {"StackNearestNeighbors",
     {{"xyz", "N 3"},
      {"centerXyz", "M 3"},
      {"xyzBatchCnt", "b"},
      {"centerXyzBatchCnt", "b"},
      {"k", "k"},
      {"distances", "M k"},
      {"indices", "M k"}}},
    {"NearestNeighbors",
     {{"xyz", "b N 3"}, {"centerXyz", "b M 3"}, {"k", "k"}, {"distances", "b M k"}, {"indices", "b M k"}}},
    {"PointsInBoxesAll", {{"points", "b N 3"}, {"boxes", "b c 7"}, {"out", "b N c"}}},
    {"PointsInBoxes", {{"points", "b N 3"}, {"boxes", "b M 7"}, {"out", "b N"}}},
    {"BallQuery",
     {{"xyz", "3 N"},
      {"centerXyz", "M 3"},
      {"xyzBatchCnt", "b"},
      {"centerXyzBatchCnt", "b"},
      {"sampleNum", "k"},
      {"out", "M k"}}},
    {"Voxelize",
     {{"xyz", "N 3"},
      {"xyzBatchCnt", "b"},
      {"maxPoints", "k"},
      {"maxVoxels", "K"},
      {"cells", "N 4"},
      {"indices", "N k"},
      {"sizes", "N"}}},
    {"VoxelReduce",
     {{"features", "N c"},
      {"cells", "N 4"},
      {"reduced", "N c"},
      {"voxels", "N 4"},
      {"inverse", "N"},
      {"sizes", "N"},
      {"sources", "N c"}}},
    {"VoxelNeighbors", {{"cells", "N 4"}, {"height", "h"}, {"outputs", "M 4"}, {"table", "M 3"}}},
    {"RoiAlignBackward",
     {{"gradOut", "N c x y"},
      {"rois", "N 5"},
      {"levels", "-"},
      {"gradFeatures[0]", "b c h w"},
      {"gradFeatures[1]", "-"}}},
    {"RoiAlign",
     {{"features[0]", "b c h w"}, {"features[1]", "-"}, {"rois", "N 5"}, {"levels", "-"}, {"out", "N c x y"}}},
};

using Sizes = std::map<char, int64_t>;

// Capitals grow to millions, and other letters to hundreds or thousands.
int64_t MostOf(char size) { return std::isupper(size) != 0 ? 3'000'000 : size < 'k' || size == 'w' ? 2000 : 128; }

// It has an address of its own and no memory, which phase 1 does not touch.
Tensor Unbacked(aclDataType type, const Dims& shape, int64_t number) {
  Tensor tensor(type, {1});
  tensor.shape = shape;
  tensor.strides.assign(shape.size(), 1);
  for (size_t axis = shape.size() - 1; axis > 0; --axis) tensor.strides[axis - 1] = tensor.strides[axis] * shape[axis];
  tensor.addressShift = number << 56;
  tensor.statesStorage = false;
  return tensor;
}

// Negative if the call is refused, as it is past the entry's limits.
int64_t WorkspaceOf(Call call, const std::map<std::string, std::string>& shapes, const Sizes& sizes) {
  int64_t number = 0;
  for (const auto& [name, text] : shapes) {
    Dims shape;
    std::istringstream words(text);
    for (std::string word; words >> word && word != "-";) {
      shape.push_back(std::isdigit(word[0]) != 0 ? std::stoll(word) : sizes.at(word[0]));
    }
    if (shape.empty()) {
      call.Set(name, kNull);
    } else if (call.entry->Find(name).kind != Kind::kTensor) {
      call.Set(name, shape[0]);
    } else if (call.Has(name)) {
      call[name] = Unbacked(call[name].type, shape, ++number);
    }
  }
  Launch launch(call);
  return launch.Prepare() == ACL_SUCCESS ? static_cast<int64_t>(launch.workspaceSize) : -1;
}

// Each optional argument is left out or not, and each flag is on or off.
Call Variant(const Entry& entry, Dice& dice) {
  Call call = entry.Sample();
  for (const Parameter& parameter : entry.parameters) {
    if (parameter.role == kOptional && dice.OneIn(2)) call.Set(parameter.name, kNull);
    if (parameter.kind == Kind::kBool && parameter.name != "aligned") call.Set(parameter.name, dice.OneIn(2));
  }
  return call;
}

// Evenly spread over the orders of magnitude.
int64_t AnyUpTo(Dice& dice, int64_t most) { return std::llround(std::pow(most, dice.Unit())); }

// Both sides of the round numbers where a tiling may change its mind, and of others.
std::set<int64_t> Steps(Dice& dice, int64_t most) {
  std::set<int64_t> steps{0, 1};
  for (int64_t power = 1; power <= most; power *= 2) {
    for (const int64_t step : {power, 3 * power / 2, power + dice.Below(power)})
      steps.insert({step - 1, step, step + 1});
  }
  return steps;
}

void CheckWorkspaceGrows(const Entry& entry, int sweeps) {
  const auto row = std::find_if(kShapes.begin(), kShapes.end(), [&](const auto& some) {
    return std::regex_search(entry.name, std::regex(some.first));
  });
  if (row == kShapes.end()) harness::Fail("kShapes has no row for ", entry.name);
  Dice dice(0);
  int accepted = 0;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    const Call call = Variant(entry, dice);
    Sizes sizes;
    for (const auto& [name, text] : row->second) {
      for (const char size : text) {
        if (std::isalpha(size) != 0) sizes[size] = AnyUpTo(dice, MostOf(size));
      }
    }
    auto& [grown, value] = *std::next(sizes.begin(), sweep % static_cast<int64_t>(sizes.size()));
    int64_t before = 0;
    for (const int64_t step : Steps(dice, MostOf(grown))) {
      value = step;
      const int64_t bytes = WorkspaceOf(call, row->second, sizes);
      if (bytes < 0) continue;
      if (bytes < before) {
        std::string all;
        for (const auto& [size, extent] : sizes) all += harness::Text(size, " = ", extent, ", ");
        harness::Fail(all, bytes, " bytes; with a smaller ", grown, ", ", before, ". The rest is ", call.Describe());
      }
      before = bytes;
      ++accepted;
    }
  }
  if (accepted < 20 * sweeps) harness::Fail("most calls were refused: ", geomopsLastError());
}

}  // namespace

TEST_EACH_ENTRY(WorkspaceNeverShrinks) { CheckWorkspaceGrows(entry, 20); }

TEST_EACH_ENTRY(SlowWorkspaceNeverShrinks) { CheckWorkspaceGrows(entry, 200); }
