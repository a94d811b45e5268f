#include "aclnnop/aclnn_geom_stack_ball_query.h"
#include "aclnnop/aclnn_stack_ball_query.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

namespace {

void Reference(Call& call) {
  const Tensor& xyz = call["xyz"];
  const Tensor& centers = call["centerXyz"];
  const Dims pointStarts = Boundaries(call["xyzBatchCnt"], xyz.shape[1]);
  const Dims centerStarts = Boundaries(call["centerXyzBatchCnt"], centers.shape[0]);
  const auto radius = static_cast<float>(call.Real("maxRadius"));
  const auto hollow = static_cast<float>(call.Has("minRadius") ? call.Real("minRadius") : 0);
  const int64_t samples = call.Integer("sampleNum");
  for (int64_t center = 0; center < centers.shape[0]; ++center) {
    const auto square = [&](int64_t point, int64_t axis) {
      const float difference = centers.Float(3 * center + axis) - xyz.Float(axis * xyz.shape[1] + point);
      return difference * difference;
    };
    Dims hits;
    for (size_t batch = 0; batch + 1 < centerStarts.size(); ++batch) {
      if (center < centerStarts[batch] || center >= centerStarts[batch + 1]) continue;
      for (int64_t point = pointStarts[batch]; point < pointStarts[batch + 1]; ++point) {
        const float distance = (square(point, 0) + square(point, 1)) + square(point, 2);
        if (distance > 0 && distance < hollow * hollow) continue;
        if (distance < radius * radius) hits.push_back(point - pointStarts[batch]);
      }
    }
    if (hits.empty()) hits.push_back(-1);
    hits.resize(samples, std::max<int64_t>(hits[0], 0));
    for (int64_t k = 0; k < samples; ++k) call["out"].SetInteger(center * samples + k, hits[k]);
  }
}

void Draw(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(20000);
  const int64_t m = dice.Extent(5 * kMostPairs / (n + 50));
  const int64_t batches = dice.OneIn(8) ? dice.Extent(600) : dice.Pick({1, 1, 2, 3});
  const int64_t samples = 1 + dice.Extent(kMostPairs / (m + 4));
  const aclDataType type = dice.FloatType();
  const aclDataType countType = dice.IntegerType();
  call.Set("sampleNum", samples);
  call.Set("maxRadius",
           dice.OneIn(10) ? dice.Pick<double>({1e-30, 1e-20, 1e30, 1e300, INFINITY}) : dice.Pick({0.1, 0.5, 1.0, 2.0}));
  const double hollow = std::min(call.Real("maxRadius"), 1e20) * dice.Pick({0.0, 0.25, 0.5, 0.99});
  if (call.Has("minRadius")) call.Set("minRadius", hollow);
  call["xyz"] = dice.Floats(type, {3, n}, 4);
  call["centerXyz"] = dice.Floats(type, {m, 3}, 4);
  call["xyzBatchCnt"] = dice.Counts(countType, batches, n);
  call["centerXyzBatchCnt"] = dice.Counts(countType, batches, m);
  call["out"] = dice.Layout(ACL_INT32, {m, samples});
}

void Enlarge(Dice& dice, Call& call) {
  call.Set("maxRadius", 0.05);
  call["xyz"] = dice.Uniform({3, 20000});
  call["centerXyz"] = dice.Uniform({8000, 3});
  call["xyzBatchCnt"].Fill({10000, 10000});
  call["centerXyzBatchCnt"].Fill({4000, 4000});
  call["out"] = Tensor(ACL_INT32, {8000, 2});
}

const Parameter kXyz{"xyz", Tensor(ACL_FLOAT, {3, 4}).Fill({0, 9, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0})};
const Parameter kCenters{"centerXyz", Tensor(ACL_FLOAT, {2, 3}).Fill({0, 0, 0, 0, 0, 0})};
const Parameter kPointCounts{"xyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({2, 2})};
const Parameter kCenterCounts{"centerXyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({1, 1})};
const Parameter kOut{"out", Tensor(ACL_INT32, {2, 2}), kOutput};

const Entry kBall(ENTRY(aclnnStackBallQuery),
                  {kXyz, kCenters, kPointCounts, kCenterCounts, {"maxRadius", 1}, {"sampleNum", 2}, kOut},
                  {Reference, Draw, Enlarge});

const Entry kHollowBall(
    ENTRY(aclnnGeomStackBallQuery),
    {kXyz, kCenters, kPointCounts, kCenterCounts, {"minRadius", 0.5}, {"maxRadius", 1}, {"sampleNum", 2}, kOut},
    {Reference, Draw, nullptr});

}  // namespace

TEST(BallQueryIndicesAreLocalToTheBatch) {
  Call call = kBall.Sample();
  CHECK_EQ(Output(call, "out"), "0 0 1 1");
  call["xyzBatchCnt"] = Tensor(ACL_INT64, {2}).Fill({2, 2});
  call["centerXyzBatchCnt"] = Tensor(ACL_INT64, {2}).Fill({1, 1});
  CHECK_EQ(Output(call, "out"), "0 0 1 1");
}

TEST(BallQueryClampsItsCounts) {
  const auto answer = [](const std::vector<float>& points, const std::vector<float>& centers) {
    Call call = kBall.Sample();
    call["xyzBatchCnt"].Fill(points);
    call["centerXyzBatchCnt"].Fill(centers);
    return Output(call, "out");
  };
  CHECK_EQ(answer({0, 4}, {1, 1}), "-1 0 0 3");
  CHECK_EQ(answer({-3, 4}, {1, 1}), "-1 0 0 3");
  CHECK_EQ(answer({3, 1e9F}, {1, 1e9F}), "0 0 0 0");
  CHECK_EQ(answer({2, 2}, {1, 0}), "0 0 -1 0");
}

TEST(BadBallQueryArguments) {
  for (const float hollow : {-0.5F, 1.0F, NAN})
    CheckRefused(kHollowBall.With("minRadius", hollow), "minRadius must be in [0, 1), got");
  for (const float radius : {0.0F, -1.0F, NAN}) CheckRefused(kBall.With("maxRadius", radius), "maxRadius must be");
  for (const int64_t k : {0LL, -1LL, 1LL << 31}) CheckRefused(kBall.With("sampleNum", k), "sampleNum must be");
  CheckRefused(kBall.With("sampleNum", 3), "out must have shape (2, 3), got (2, 2)");
  CheckRefused(kBall.With("xyz", Tensor(ACL_FLOAT, {4, 3})), "xyz must have shape (3, N), got (4, 3)");
  CheckRefused(kBall.With("centerXyz", Tensor(ACL_FLOAT, {2, 4})), "centerXyz must have shape (2, 3)");
  CheckRefused(kBall.With("centerXyz", Tensor(ACL_FLOAT16, {2, 3})), "centerXyz must have the type of xyz");
  CheckRefused(kBall.With("centerXyzBatchCnt", Tensor(ACL_INT32, {3})), "centerXyzBatchCnt must have shape (2)");
  CheckRefused(kBall.With("centerXyzBatchCnt", Tensor(ACL_INT64, {2})), "centerXyzBatchCnt must have the type of");
  CheckRefused(kBall.With("out", Tensor(ACL_INT64, {2, 2})), "out must be int32, got int64");
}
