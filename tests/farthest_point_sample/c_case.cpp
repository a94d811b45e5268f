#include "aclnnop/aclnn_geom_farthest_point_sample.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

namespace {

void SampleNaively(Call& call) {
  const Tensor& xyz = call["xyz"];
  const Dims starts = CloudBoundaries(xyz, call.Has("xyzBatchCnt") ? &call["xyzBatchCnt"] : nullptr);
  const int64_t samples = call.Integer("sampleNum");
  for (int64_t cloud = 0; cloud < call["out"].shape[0]; ++cloud) {
    const std::vector<Point> points = PointsOf(xyz, starts[cloud], starts[cloud + 1]);
    std::vector<float> gaps(points.size());
    for (size_t i = 0; i < points.size(); ++i) gaps[i] = SquaredDistance(points[i], points[i]) == 0 ? 1e10F : -1;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const auto farthest = std::max_element(gaps.begin(), gaps.end());
      const int64_t index = farthest != gaps.end() && *farthest >= 0 ? farthest - gaps.begin() : -1;
      call["out"].SetInteger(cloud * samples + sample, index);
      for (size_t i = 0; i < points.size() && index >= 0; ++i) {
        gaps[i] = std::fmin(gaps[i], SquaredDistance(points[i], points[index]));
      }
    }
  }
}

void DrawSampling(Dice& dice, Call& call) {
  const int64_t n = dice.Extent(20000);
  const bool stacked = call.Has("xyzBatchCnt");
  const int64_t clouds = dice.OneIn(8) ? dice.Extent(stacked ? 600 : 20000 / (n + 30)) : dice.Pick({1, 1, 2, 3});
  const int64_t samples = dice.Extent(20 * kMostPairs / (stacked ? n + 200 * clouds + 1 : (n + 200) * clouds + 1));
  const aclDataType type = dice.FloatType();
  call.Set("sampleNum", samples);
  call["xyz"] = dice.Floats(type, stacked ? Dims{n, 3} : Dims{clouds, n, 3}, 4);
  if (stacked) call["xyzBatchCnt"] = dice.Counts(dice.IntegerType(), clouds, n);
  call["out"] = dice.Layout(ACL_INT32, {clouds, samples});
}

void EnlargeSampling(Dice& dice, Call& call) {
  call.Set("sampleNum", 50);
  call["xyz"] = dice.Uniform({4, 10000, 3});
  call["out"] = Tensor(ACL_INT32, {4, 50});
}

const std::vector<float> kLine{0, 0, 0, 1, 0, 0, 3, 0, 0, 7, 0, 0, 7, 0, 0, 8, 0, 0};
const Parameter kSamples{"out", Tensor(ACL_INT32, {2, 3}), kOutput};

const Entry kSampling(ENTRY(aclnnGeomFarthestPointSample),
                      {{"xyz", Tensor(ACL_FLOAT, {2, 3, 3}).Fill(kLine)}, {"sampleNum", 3}, kSamples},
                      {SampleNaively, DrawSampling, EnlargeSampling});

const Entry kStackSampling(ENTRY(aclnnGeomStackFarthestPointSample),
                           {{"xyz", Tensor(ACL_FLOAT, {6, 3}).Fill(kLine)},
                            {"xyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({0, 6})},
                            {"sampleNum", 3},
                            kSamples},
                           {SampleNaively, DrawSampling, nullptr});

}  // namespace

TEST(SamplesAreLocalToTheCloud) {
  CHECK_EQ(Output(kSampling.Sample(), "out"), "0 2 1 0 2 0");
  CHECK_EQ(Output(kStackSampling.Sample(), "out"), "-1 -1 -1 0 5 2");
}

TEST(BadSamplingArguments) {
  for (const int64_t m : {-1LL, 1LL << 31}) CheckRefused(kSampling.With("sampleNum", m), "sampleNum must be");
  CheckRefused(kSampling.With("sampleNum", 2), "out must have shape (2, 2), got (2, 3)");
  CheckRefused(kSampling.With("xyz", Tensor(ACL_FLOAT, {2, 3, 4})), "xyz must have shape (B, N, 3), got (2, 3, 4)");
  CheckRefused(kSampling.With("xyz", Broadcast(ACL_FLOAT, {2, 1 << 30, 3})), "at most 2000000000 points");
  CheckRefused(kSampling.With("xyz", Broadcast(ACL_FLOAT, {1 << 29, 1, 3})), "at most 2^28 clouds");
  CheckRefused(kSampling.With("out", Tensor(ACL_INT64, {2, 3})), "out must be int32, got int64");
  CheckRefused(kStackSampling.With("xyz", Tensor(ACL_FLOAT, {3, 6})), "xyz must have shape (N, 3), got (3, 6)");
  CheckRefused(kStackSampling.With("xyzBatchCnt", Tensor(ACL_INT32, {3})), "out must have shape (3, 3)");
}
