#include "aclnnop/aclnn_geom_nearest_neighbors.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

namespace {

void SearchNaively(Call& call) {
  const bool stacked = call.Has("xyzBatchCnt");
  const Dims pointStarts = CloudBoundaries(call["xyz"], stacked ? &call["xyzBatchCnt"] : nullptr);
  const Dims centerStarts = CloudBoundaries(call["centerXyz"], stacked ? &call["centerXyzBatchCnt"] : nullptr);
  const int64_t k = call.Integer("k");
  for (int64_t element = 0; element < call["indices"].Count(); ++element) {
    call["distances"].SetFloat(element, INFINITY);
    call["indices"].SetInteger(element, -1);
  }
  for (size_t cloud = 0; cloud + 1 < centerStarts.size(); ++cloud) {
    const std::vector<Point> points = PointsOf(call["xyz"], pointStarts[cloud], pointStarts[cloud + 1]);
    int64_t row = centerStarts[cloud];
    for (const Point& center : PointsOf(call["centerXyz"], row, centerStarts[cloud + 1])) {
      std::vector<std::pair<float, int64_t>> found;
      for (size_t i = 0; i < points.size(); ++i) {
        const float square = SquaredDistance(center, points[i]);
        if (square < 0x1p126F) found.emplace_back(square, i);
      }
      std::sort(found.begin(), found.end());
      for (int64_t i = 0; i < std::min(k, static_cast<int64_t>(found.size())); ++i) {
        call["distances"].SetFloat(row * k + i,
                                   call.Integer("squared") != 0 ? found[i].first : std::sqrt(found[i].first));
        call["indices"].SetInteger(row * k + i, found[i].second);
      }
      ++row;
    }
  }
}

void DrawSearch(Dice& dice, Call& call) {
  const bool stacked = call.Has("xyzBatchCnt");
  const int64_t n = dice.Extent(20000);
  const int64_t clouds = dice.OneIn(8) ? dice.Extent(stacked ? 600 : 20000 / (n + 30)) : dice.Pick({1, 1, 2, 3});
  const int64_t m = dice.Extent(5 * kMostPairs / (n + 50) / (stacked ? 1 : clouds + 1));
  const int64_t k = 1 + dice.Extent(255);
  const auto shape = [&](int64_t rows, int64_t columns) {
    return stacked ? Dims{rows, columns} : Dims{clouds, rows, columns};
  };
  const aclDataType type = dice.FloatType();
  const aclDataType countType = dice.IntegerType();
  call.Set("k", k);
  call.Set("squared", dice.Below(2));
  call["xyz"] = dice.Floats(type, shape(n, 3), 4);
  call["centerXyz"] = dice.Floats(type, shape(m, 3), 4);
  if (stacked) call["xyzBatchCnt"] = dice.Counts(countType, clouds, n);
  if (stacked) call["centerXyzBatchCnt"] = dice.Counts(countType, clouds, m);
  call["distances"] = dice.Layout(ACL_FLOAT, shape(m, k));
  call["indices"] = dice.Layout(ACL_INT32, shape(m, k));
}

void EnlargeSearch(Dice& dice, Call& call) {
  call["xyz"] = dice.Uniform({2, 100, 3});
  call["centerXyz"] = dice.Uniform({2, 10000, 3});
  call["distances"] = Tensor(ACL_FLOAT, {2, 10000, 3});
  call["indices"] = Tensor(ACL_INT32, {2, 10000, 3});
}

const std::vector<float> kAround{3, 4, 0, 0, 0, 2, 1, 0, 0, -1, 0, 0};

const Entry kNeighbors(ENTRY(aclnnGeomNearestNeighbors),
                       {{"xyz", Tensor(ACL_FLOAT, {2, 2, 3}).Fill(kAround)},
                        {"centerXyz", Tensor(ACL_FLOAT, {2, 1, 3}).Fill({0, 0, 0, 0, 0, 0})},
                        {"k", 3},
                        {"squared", 0},
                        {"distances", Tensor(ACL_FLOAT, {2, 1, 3}), kOutput},
                        {"indices", Tensor(ACL_INT32, {2, 1, 3}), kOutput}},
                       {SearchNaively, DrawSearch, EnlargeSearch});

const Entry kStackNeighbors(ENTRY(aclnnGeomStackNearestNeighbors),
                            {{"xyz", Tensor(ACL_FLOAT, {4, 3}).Fill(kAround)},
                             {"centerXyz", Tensor(ACL_FLOAT, {2, 3}).Fill({0, 0, 0, 0, 0, 0})},
                             {"xyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({1, 3})},
                             {"centerXyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({1, 1})},
                             {"k", 3},
                             {"squared", 0},
                             {"distances", Tensor(ACL_FLOAT, {2, 3}), kOutput},
                             {"indices", Tensor(ACL_INT32, {2, 3}), kOutput}},
                            {SearchNaively, DrawSearch, nullptr});

}  // namespace

TEST(NeighborsAreLocalToTheCloud) {
  CHECK_EQ(Output(kNeighbors.Sample(), "indices"), "1 0 -1 0 1 -1");
  CHECK_EQ(Output(kStackNeighbors.Sample(), "indices"), "0 -1 -1 1 2 0");
}

TEST(BadNeighborArguments) {
  for (const int64_t k : {0, 257}) CheckRefused(kNeighbors.With("k", k), "k must be in [1, 256], got");
  CheckRefused(kNeighbors.With("k", 2), "distances must have shape (2, 1, 2), got (2, 1, 3)");
  CheckRefused(kNeighbors.With("centerXyz", Tensor(ACL_FLOAT, {3, 1, 3})), "centerXyz must have shape (2, 1, 3)");
  CheckRefused(kNeighbors.With("centerXyz", Tensor(ACL_FLOAT16, {2, 1, 3})), "centerXyz must have the type of xyz");
  CheckRefused(kNeighbors.With("distances", Tensor(ACL_FLOAT16, {2, 1, 3})), "distances must be float32");
  CheckRefused(kNeighbors.With("indices", Tensor(ACL_INT64, {2, 1, 3})), "indices must be int32");
  CheckRefused(kStackNeighbors.With("centerXyzBatchCnt", Tensor(ACL_INT32, {3})), "must have shape (2), got (3)");
  CheckRefused(kStackNeighbors.With("centerXyzBatchCnt", Tensor(ACL_INT64, {2})), "must have the type of");
}
