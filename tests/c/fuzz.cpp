#include "tests/c/fuzz.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace {

// Each draw is a statement or a braced element of its own, because compilers order a call's arguments differently.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t Below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }
  bool OneIn(int64_t odds) { return Below(odds) == 0; }
  float Unit() { return static_cast<float>(Below(1 << 24)) / (1 << 24); }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(static_cast<int64_t>(choices.size()))];
  }

  aclDataType FloatType() { return Pick({ACL_FLOAT, ACL_FLOAT, ACL_FLOAT16, ACL_BF16}); }
  aclDataType IntegerType() { return Pick({ACL_INT32, ACL_INT64}); }
  float OddFloat() {
    return Pick<float>({NAN, INFINITY, -INFINITY, -0.0F, 1e-40F, 1e-20F, 65504, 1e20F, 3e38F, -3e38F});
  }

  // Mostly small; at times beside a power of two, where tiles end, or anywhere up to `most`.
  int64_t Extent(int64_t most) {
    int64_t extent = Below(Pick({4, 12, 12, 40}));
    if (OneIn(8)) {
      extent = int64_t{8} << Below(OneIn(8) ? 11 : 6);
      extent += Below(3) - 1;
    } else if (OneIn(60)) {
      extent = Below(most + 1);
    }
    return std::min(extent, most);
  }

  // Dense, or with its axes in any order and gaps on each. Only an input may repeat elements.
  Tensor Layout(aclDataType type, const Dims& shape, bool input) {
    const int64_t offset = OneIn(2) ? 0 : Below(19);
    if (OneIn(3)) return {type, shape, {}, offset};
    Dims order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (size_t axis = 1; axis < order.size(); ++axis) {
      if (OneIn(3)) std::swap(order[axis], order[Below(static_cast<int64_t>(axis))]);
    }
    Dims strides(shape.size());
    int64_t step = Pick({1, 1, 1, 1, 2, 3, 7});
    for (const int64_t axis : order) {
      strides[axis] = input && OneIn(12) ? Below(3) : step;
      step = step * shape[axis] + Pick({0, 0, 1, 2, 13, 90});
    }
    Tensor tensor(type, shape, strides, offset);
    if (shape.size() == 3 && OneIn(2)) tensor.format = ACL_FORMAT_NCL;
    return tensor;
  }

  // On a coarse grid, for ties and exact thresholds, or anywhere in [0, range).
  Tensor Floats(aclDataType type, const Dims& shape, float range) {
    Tensor tensor = Layout(type, shape, true);
    const float levels = Pick<float>({1, 4, 16, 1 << 24, 1 << 24});
    const bool odd = OneIn(4);
    for (int64_t element = 0; element < tensor.Count(); ++element) {
      tensor.SetFloat(element, odd && OneIn(12) ? OddFloat() : std::floor(Unit() * levels) / levels * range);
    }
    return tensor;
  }

  // Two random corners each, or mostly well-formed boxes, crowded or sparse.
  Tensor Boxes(aclDataType type, const Dims& shape) {
    Tensor boxes = Floats(type, shape, Pick<float>({16, 16, 16, 1000, 1e-21F}));
    if (OneIn(4)) return boxes;
    const float spread = Pick<float>({0.25F, 1, 8});
    const float origin = Pick<float>({0, 0, -8, 3000});
    for (int64_t element = 0; element < boxes.Count(); ++element) {
      const float value = boxes.Float(element);
      boxes.SetFloat(element, element % 4 < 2 ? origin + value * spread : boxes.Float(element - 2) + value + 1);
    }
    return boxes;
  }

  // Counts that sum to `total`, at times with some that make no sense.
  Tensor Counts(aclDataType type, int64_t batches, int64_t total) {
    Tensor counts = Layout(type, {batches}, true);
    const bool odd = OneIn(5);
    for (int64_t batch = 0; batch < batches; ++batch) {
      const int64_t count =
          batch + 1 == batches ? total : Below(std::min(total, 3 * total / (batches - batch) + 1) + 1);
      total -= count;
      counts.SetInteger(batch, odd && OneIn(3) ? OddInteger() : count);
    }
    return counts;
  }

  int64_t OddInteger() {
    return Pick<int64_t>({0, 1, 5, -1, INT32_MIN, int64_t{1} << 31, (int64_t{1} << 32) + 1, INT64_MAX, INT64_MIN});
  }

 private:
  std::mt19937_64 engine_;
};

// These keep the naive loops quick.
constexpr int64_t kMostPairs = 40000;
constexpr int64_t kMostBoxes = 5000;

void DrawIou(Dice& dice, Call& call) {
  call.aligned = dice.OneIn(4);
  call.mode = dice.Pick({"iou", "iof"});
  call.eps = dice.Pick<float>({0, -0.0F, 0.01F, 1});
  int64_t m = dice.Extent(9000);
  int64_t n = call.aligned ? m : dice.Extent(kMostPairs / (m + 1));
  if (dice.OneIn(2)) std::swap(m, n);
  const aclDataType type = dice.FloatType();
  call["bBoxes"] = dice.Boxes(type, {m, 4});
  call["gtBoxes"] = dice.Boxes(type, {n, 4});
  call["overlap"] = dice.Layout(type, {m, call.aligned ? 1 : n}, false);
}

void DrawBallQuery(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(20000);
  const int64_t m = dice.Extent(5 * kMostPairs / (n + 50));
  const int64_t batches = dice.OneIn(8) ? dice.Extent(600) : dice.Pick({1, 1, 2, 3});
  call.sampleNum = 1 + dice.Extent(kMostPairs / (m + 4));
  call.radius = dice.OneIn(10) ? dice.Pick<double>({1e-30, 1e30, 1e300, INFINITY}) : dice.Pick({0.1, 0.5, 1.0, 2.0});
  if (dice.OneIn(3)) call.minRadius = std::min(call.radius, 1e20) * dice.Pick({0.0, 0.25, 0.5, 0.99});
  const aclDataType type = dice.FloatType();
  const aclDataType countType = dice.IntegerType();
  call["xyz"] = dice.Floats(type, {3, n}, 4);
  call["centerXyz"] = dice.Floats(type, {m, 3}, 4);
  call["xyzBatchCnt"] = dice.Counts(countType, batches, n);
  call["centerXyzBatchCnt"] = dice.Counts(countType, batches, m);
  call["out"] = dice.Layout(ACL_INT32, {m, call.sampleNum}, false);
}

// Returns the most rows that one class can select.
int64_t DrawNmsScalars(Dice& dice, Call& call, int64_t n) {
  call.iouThreshold = dice.Pick<double>({0, 0.1, 0.25, 0.3, 1.0 / 3, 0.5, 0.5, 0.7, 1, dice.Unit()});
  call.limit = dice.Pick({n, n, dice.Below(n + 2), dice.Below(5), dice.OddInteger()});
  call.padded = call.entry == Entry::kVendorNms || dice.OneIn(2);
  return call.entry == Entry::kLabelledNms && call.limit < 0 ? n : std::clamp<int64_t>(call.limit, 0, n);
}

Tensor DrawScores(Dice& dice, const Dims& shape) {
  const aclDataType type = dice.FloatType();
  return dice.Floats(type, shape, dice.Pick<float>({1, 1, 1, -1}));
}

void DrawOnnxNms(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(kMostBoxes);
  const int64_t batches = dice.OneIn(8) ? dice.Extent(kMostBoxes / (n + 80)) : 1 + dice.Below(2);
  const int64_t classes = dice.OneIn(4) ? dice.Extent(kMostBoxes / (n + 10) / (batches + 1)) : 1 + dice.Below(2);
  const int64_t rows = batches * classes * DrawNmsScalars(dice, call, n);
  if (dice.OneIn(2)) call.scoreThreshold = dice.Pick<float>({0, 0.25F, 0.5F, 0.9F, -0.5F, dice.OddFloat()});
  if (!call.scoreThreshold && dice.OneIn(2)) call.nullArgument = "scoreThreshold";
  call.centerPointBox = static_cast<int32_t>(dice.Below(2));
  call["boxes"] = dice.Boxes(dice.FloatType(), {batches, n, 4});
  call["scores"] = DrawScores(dice, {batches, classes, n});
  const Dims shape = {rows + (dice.OneIn(2) ? 0 : dice.Extent(9000)), 3};
  call["selectedIndices"] = dice.Layout(dice.IntegerType(), shape, false);
  if (call.entry == Entry::kOnnxNms) call["selectedCount"] = dice.Layout(dice.IntegerType(), {1}, false);
}

void DrawLabelledNms(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(kMostBoxes);
  const int64_t rows = DrawNmsScalars(dice, call, n);
  call["boxes"] = dice.Boxes(dice.FloatType(), {n, 4});
  call["scores"] = DrawScores(dice, {n});
  if (!dice.OneIn(3)) {
    Tensor& labels = call["labels"] = dice.Layout(dice.IntegerType(), {n}, true);
    const int64_t kinds = dice.Pick({0, 2, 80});
    for (int64_t box = 0; box < n; ++box) labels.SetInteger(box, kinds == 0 ? dice.OddInteger() : dice.Below(kinds));
  }
  const Dims shape = {rows + (dice.OneIn(2) ? 0 : dice.Extent(9000))};
  call["keep"] = dice.Layout(dice.IntegerType(), shape, false);
  call["keepCount"] = dice.Layout(dice.IntegerType(), {1}, false);
}

void CorruptScalar(Dice& dice, Call& call) {
  switch (dice.Below(7)) {
    case 0:
      call.eps = dice.OddFloat();
      break;
    case 1:
      call.aligned = !call.aligned;
      break;
    case 2:
      call.radius = dice.OddFloat();
      break;
    case 3:
      call.sampleNum = dice.OddInteger();
      break;
    case 4:
      call.limit = dice.OddInteger();
      break;
    case 5:
      call.iouThreshold = dice.OddFloat();
      break;
    default:
      call.centerPointBox = dice.Pick({-1, 2, INT32_MIN});
  }
}

}  // namespace

Call RandomCall(uint64_t seed) {
  Dice dice(seed);
  Call call;
  call.entry = kEntries[dice.Below(kEntries.size())];
  if (call.entry == Entry::kIou) {
    DrawIou(dice, call);
  } else if (call.entry == Entry::kBallQuery) {
    DrawBallQuery(dice, call);
  } else if (call.entry == Entry::kLabelledNms) {
    DrawLabelledNms(dice, call);
  } else {
    DrawOnnxNms(dice, call);
  }
  return call;
}

std::array<Call, 3> LargeCalls() {
  Dice dice(0);
  const auto uniform = [&](const Dims& shape) {
    Tensor tensor(ACL_FLOAT, shape);
    for (int64_t element = 0; element < tensor.Count(); ++element) tensor.SetFloat(element, dice.Unit());
    return tensor;
  };

  Call iou;
  iou["bBoxes"] = iou["gtBoxes"] = uniform({2000, 4});
  iou["overlap"] = Tensor(ACL_FLOAT, {2000, 2000});

  Call ball = SampleCall(Entry::kBallQuery);
  ball.radius = 0.05;
  ball["xyz"] = uniform({3, 20000});
  ball["centerXyz"] = uniform({8000, 3});
  ball["xyzBatchCnt"].Fill({10000, 10000});
  ball["centerXyzBatchCnt"].Fill({4000, 4000});
  ball["out"] = Tensor(ACL_INT32, {8000, ball.sampleNum});

  Call nms = SampleCall(Entry::kOnnxNms);
  nms.limit = 1000;
  nms["boxes"] = uniform({2, 3000, 4});
  nms["scores"] = uniform({2, 8, 3000});
  nms["selectedIndices"] = Tensor(ACL_INT32, {16 * nms.limit, 3});
  return {iou, ball, nms};
}

void Corrupt(Call& call, uint64_t seed) {
  Dice dice(~seed);
  Tensor& tensor = std::next(call.tensors.begin(), dice.Below(static_cast<int64_t>(call.tensors.size())))->second;
  const int64_t axis = dice.Below(static_cast<int64_t>(tensor.shape.size()));
  const auto nudge = [&](int64_t& value) { value = dice.OneIn(2) ? dice.OddInteger() : value + dice.Pick({-1, 1}); };
  switch (dice.Below(9)) {
    case 0:
      nudge(tensor.shape[axis]);
      break;
    case 1:
      nudge(tensor.strides[axis]);
      break;
    case 2:
      nudge(tensor.offset);
      break;
    case 3:
      tensor.type = dice.Pick({ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_INT32, ACL_INT64, ACL_DOUBLE, ACL_UINT16});
      break;
    case 4:
      tensor.format = dice.Pick({ACL_FORMAT_NCL, ACL_FORMAT_NCHW, ACL_FORMAT_FRACTAL_NZ});
      break;
    case 5:
      tensor.shape.resize(dice.Below(5), 1);
      tensor.strides.resize(tensor.shape.size(), 1);
      break;
    case 6:
      tensor.storage.resize(tensor.storage.size() / 2);
      break;
    default:
      CorruptScalar(dice, call);
  }
}
