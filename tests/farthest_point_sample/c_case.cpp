#include "aclnnop/aclnn_geom_farthest_point_sample.h"
#include "tests/c/checks.h"
#include "tests/c/geometry.h"

namespace {

// To the 24 bits of a float, with any exponent.
double Rounded(double value) {
  const auto single = static_cast<float>(value);
  if (std::isnormal(single) || value == 0) return single;
  int exponent = 0;
  const auto fraction = static_cast<float>(std::frexp(value, &exponent));
  return std::ldexp(double{fraction}, exponent);
}

double Gap(const Point& a, const Point& b) {
  const auto square = [](double from, double to) { return Rounded(Rounded(from - to) * Rounded(from - to)); };
  return Rounded(Rounded(square(a.x, b.x) + square(a.y, b.y)) + square(a.z, b.z));
}

template <bool kRepeating>
void SampleNaively(Call& call) {
  const Tensor& xyz = call["xyz"];
  const Dims starts = CloudBoundaries(xyz, call.Has("xyzBatchCnt") ? &call["xyzBatchCnt"] : nullptr);
  const int64_t samples = call.Integer("sampleNum");
  for (int64_t cloud = 0; cloud < call["out"].shape[0]; ++cloud) {
    const std::vector<Point> points = PointsOf(xyz, starts[cloud], starts[cloud + 1]);
    std::vector<double> gaps(points.size());
    for (size_t i = 0; i < points.size(); ++i) gaps[i] = SquaredDistance(points[i], points[i]) == 0 ? HUGE_VAL : -2;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const auto farthest = std::max_element(gaps.begin(), gaps.end());
      const int64_t index = farthest != gaps.end() && *farthest > -2 ? farthest - gaps.begin() : -1;
      call["out"].SetInteger(cloud * samples + sample, index);
      if (index < 0) continue;
      for (size_t i = 0; i < points.size(); ++i) {
        if (gaps[i] > 0) gaps[i] = std::min(gaps[i], Gap(points[i], points[index]));
      }
      if (!kRepeating) gaps[index] = -1;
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
  call["xyz"] = dice.Floats(type, stacked ? Dims{n, 3} : Dims{clouds, n, 3},
                            dice.Pick<float>({4, 4, 4, 1e6F, 1e-10F, 1e-25F, 1e38F}));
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

const Parameter kDense{"xyz", Tensor(ACL_FLOAT, {2, 3, 3}).Fill(kLine)};
const Parameter kStack{"xyz", Tensor(ACL_FLOAT, {6, 3}).Fill(kLine)};
const Parameter kCounts{"xyzBatchCnt", Tensor(ACL_INT32, {2}).Fill({0, 6})};

const Entry kSampling(ENTRY(aclnnGeomFarthestPointSample), {kDense, {"sampleNum", 3}, kSamples},
                      {SampleNaively<false>, DrawSampling, EnlargeSampling});
const Entry kStackSampling(ENTRY(aclnnGeomStackFarthestPointSample), {kStack, kCounts, {"sampleNum", 3}, kSamples},
                           {SampleNaively<false>, DrawSampling, nullptr});
const Entry kRepeating(ENTRY(aclnnGeomRepeatingFarthestPointSample), {kDense, {"sampleNum", 3}, kSamples},
                       {SampleNaively<true>, DrawSampling, nullptr});
const Entry kStackRepeating(ENTRY(aclnnGeomStackRepeatingFarthestPointSample),
                            {kStack, kCounts, {"sampleNum", 3}, kSamples},
                            {SampleNaively<true>, DrawSampling, nullptr});

}  // namespace

TEST(SamplesAreLocalToTheCloud) {
  CHECK_EQ(Output(kSampling.Sample(), "out"), "0 2 1 0 2 1");
  CHECK_EQ(Output(kRepeating.Sample(), "out"), "0 2 1 0 2 0");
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
