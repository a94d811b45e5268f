// Results of arithmetic, comparisons and casts, against scalar C++ and the vendor's table of special values.
#include <cmath>
#include <cstdlib>
#include <map>

#include "tests/sim/rig.h"

namespace sim_test {

namespace {

using op_sim::BitCast;

constexpr float kNan = __builtin_nanf("");
constexpr float kInf = __builtin_inff();

template <typename T>
void CheckArithmetic(Rig& r) {
  const auto a = Put<T>(r.x, {7, -3, 0, 100});
  const auto b = Put<T>(r.y, {2, 5, -4, 100});
  const auto z = As<T>(r.z);
  const auto expect = [&](std::vector<float> values) {
    for (uint32_t i = 0; i < 4; ++i) CHECK_EQ(static_cast<float>(At(z, i)), values[i]);
  };
  Add(z, a, b, 4), expect({9, 2, -4, 200});
  Sub(z, a, b, 4), expect({5, -8, 4, 0});
  Mul(z, a, b, 4), expect({14, -15, 0, 10000});
  Max(z, a, b, 4), expect({7, 5, 0, 100});
  Min(z, a, b, 4), expect({2, -3, -4, 100});
  Adds(z, a, T(2), 4), expect({9, -1, 2, 102});
  Muls(z, a, T(2), 4), expect({14, -6, 0, 200});
  Maxs(z, a, T(2), 4), expect({7, 2, 2, 100});
  Mins(z, a, T(2), 4), expect({2, -3, 0, 2});
  Sub(z, a, b, 4, 1, {}), expect({5, -8, 4, 0});
  Muls(z, a, T(3), 2, 1, {}), expect({21, -9, 4, 0});
  if constexpr (!std::is_same_v<T, int32_t>) SubRelu(z, a, b, 4), expect({5, 0, 4, 0});
  if constexpr (!std::is_same_v<T, int16_t>) Relu(z, a, 4), expect({7, 0, 0, 100});
  if constexpr (!std::is_integral_v<T>) Abs(z, a, 4), expect({7, 3, 0, 100});
  if constexpr (!std::is_integral_v<T>) Div(z, b, Put<T>(r.x, {4, -2, 8, 100}), 4), expect({0.5, -2.5, -0.5, 1});
}

template <typename To, typename From>
To CastOne(Rig& r, From value, RoundMode mode) {
  Cast(As<To>(r.z), Put<From>(r.x, {value}), mode, 1);
  return At(As<To>(r.z), 0);
}

float HalfByDefinition(int bits) {
  return std::ldexp(static_cast<float>(bits < 1024 ? bits : 1024 + bits % 1024), std::max(bits / 1024, 1) - 25);
}

std::vector<float> Quotients(const char* mode) {
  setenv("GEOMOPS_SIM_DIV", mode, 1);
  std::vector<float> quotients;
  Passes([&](Rig& r) {
    Div(r.z, r.y, r.x[8], kFloats - 8);
    for (uint32_t i = 0; i < kFloats - 8; ++i) quotients.push_back(At(r.z, i));
  });
  unsetenv("GEOMOPS_SIM_DIV");
  return quotients;
}

}  // namespace

TEST(ArithmeticOfEachType) {
  Passes(CheckArithmetic<float>);
  Passes(CheckArithmetic<half>);
  Passes(CheckArithmetic<int16_t>);
  Passes(CheckArithmetic<int32_t>);
}

TEST(SpecialValues) {
  Passes([](Rig& r) {
    const auto a = Put<float>(r.x, {kNan, 1, 0.0F, -0.0F});
    const auto b = Put<float>(r.y, {1, kNan, -0.0F, 0.0F});
    Max(r.z, a, b, 4);
    CHECK(std::isnan(At(r.z, 0)) && std::isnan(At(r.z, 1)) && !std::signbit(At(r.z, 2)) && !std::signbit(At(r.z, 3)));
    Min(r.z, a, b, 4);
    CHECK(std::isnan(At(r.z, 0)) && std::isnan(At(r.z, 1)) && std::signbit(At(r.z, 2)) && std::signbit(At(r.z, 3)));
    Relu(r.z, a, 4);
    CHECK(std::isnan(At(r.z, 0)) && !std::signbit(At(r.z, 3)));
    Adds(As<int32_t>(r.z), Put<int32_t>(r.x, {INT32_MAX}), 1, 1);
    CHECK_EQ(At(As<int32_t>(r.z), 0), INT32_MIN);
  });
}

TEST(Logic) {
  Passes([](Rig& r) {
    const auto a = Put<uint16_t>(r.x, {0xF00C});
    const auto b = Put<uint16_t>(r.y, {0x300A});
    const auto z = As<uint16_t>(r.z);
    And(z, a, b, 1), CHECK_EQ(At(z, 0), 0x3008);
    Or(z, a, b, 1), CHECK_EQ(At(z, 0), 0xF00E);
    Not(z, a, 1), CHECK_EQ(At(z, 0), 0x0FF3);
    ShiftLeft(z, a, uint16_t{4}, 1), CHECK_EQ(At(z, 0), 0x00C0);
    ShiftRight(z, a, uint16_t{4}, 1), CHECK_EQ(At(z, 0), 0x0F00);
    ShiftRight(As<int16_t>(z), As<int16_t>(a), int16_t{4}, 1), CHECK_EQ(At(z, 0), 0xFF00);
    CHECK(ScalarGetSFFValue<1>(12) == 2 && ScalarGetSFFValue<1>(0) == -1 && ScalarGetSFFValue<0>(7) == 3);
    CHECK(ScalarGetCountOfValue<1>(13) == 3 && ScalarGetCountOfValue<0>(13) == 61 && ScalarCountLeadingZero(13) == 60);
  });
}

TEST(MasksAndStrides) {
  Passes([](Rig& r) {
    uint64_t mask[] = {0xF0000000000001F5};
    Add(r.y, r.x, r.x[8], mask, 3, {2, 3, 0, 16, 5, 1});
    for (uint32_t repeat = 0; repeat < 3; ++repeat) {
      for (uint32_t lane = 0; lane < 64; ++lane) {
        const auto place = [&](uint32_t blockStride, uint32_t repeatStride) {
          return 8 * (repeat * repeatStride + lane / 8 * blockStride) + lane % 8;
        };
        CHECK_EQ(At(r.y, place(2, 16)), (mask[0] >> lane & 1) != 0 ? place(3, 5) + 8 + place(0, 1) : 1);
      }
    }
  });
}

TEST(ComparisonsAreFalseForNan) {
  Passes([](Rig& r) {
    const auto a = Put<float>(r.x, {0, 1, 2, kNan});
    for (const auto& [mode, bits] : {std::pair{CMPMODE::LT, 1},
                                     {CMPMODE::EQ, 2},
                                     {CMPMODE::LE, 3},
                                     {CMPMODE::GT, 4},
                                     {CMPMODE::NE, 5},
                                     {CMPMODE::GE, 6}}) {
      Compare(r.bits, a, r.y, mode, 64);
      CHECK_EQ(At(r.bits, 0) & 0xF, bits);
      CompareScalar(r.bits, a, 1.0F, mode, 1, 1, {});  // the mask is ignored
      CHECK_EQ(At(r.bits, 0) & 0xF, bits);
    }
  });
}

TEST(SelectConsumesOrReusesBits) {
  Passes([](Rig& r) {
    CompareScalar(r.bits, r.x, 66.0F, CMPMODE::LT, 128);
    PipeBarrier<PIPE_V>();
    Select(r.z, r.bits, r.x, r.y, SELMODE::VSEL_TENSOR_TENSOR_MODE, 100);
    for (uint32_t i = 0; i < 100; ++i) CHECK_EQ(At(r.z, i), i < 66 ? i : 1);
    Select(r.z, r.bits, r.x, r.y, SELMODE::VSEL_CMPMASK_SPR, 64, 2, {});
    for (uint32_t i = 0; i < 128; ++i) CHECK_EQ(At(r.z, i), i);
  });
}

TEST(EveryHalfAndEveryTie) {
  for (int bits = 0; bits < 0x7C00; ++bits) {
    const float value = HalfByDefinition(bits);
    const float tie = (value + HalfByDefinition(bits + 1)) / 2;
    CHECK_EQ(op_sim::HalfToFloat(bits), value);
    CHECK_EQ(op_sim::FloatToHalf(-value), bits | 0x8000);
    CHECK_EQ(op_sim::FloatToHalf(std::nextafter(tie, 0.0F)), bits);
    CHECK_EQ(op_sim::FloatToHalf(tie), bits + bits % 2);
    CHECK_EQ(op_sim::FloatToHalf(std::nextafter(tie, kInf)), bits + 1);
  }
  CHECK(std::isnan(static_cast<float>(half(kNan))) && std::isnan(ToFloat(ToBfloat16(kNan))) && half(1e9F) == kInf);
}

TEST(RoundingModes) {
  Passes([](Rig& r) {
    // What 2.5, -2.5 and 3.25 round to.
    const std::pair<RoundMode, std::vector<int>> modes[] = {{RoundMode::CAST_RINT, {2, -2, 3}},
                                                            {RoundMode::CAST_FLOOR, {2, -3, 3}},
                                                            {RoundMode::CAST_CEIL, {3, -2, 4}},
                                                            {RoundMode::CAST_ROUND, {3, -3, 3}},
                                                            {RoundMode::CAST_TRUNC, {2, -2, 3}}};
    for (const auto& [mode, results] : modes) {
      auto result = results.begin();
      for (const float value : {2.5F, -2.5F, 3.25F}) {
        const int sign = value < 0 ? -1 : 1;
        const auto shifted = [&](int by) { return value + static_cast<float>(sign * by); };
        CHECK_EQ(CastOne<int32_t>(r, value, mode), *result);
        CHECK_EQ(CastOne<float>(r, value, mode), *result);
        // From 1024, 128 and 2^23 on, these types hold whole numbers only.
        CHECK_EQ(static_cast<float>(CastOne<half>(r, shifted(1024), mode)), *result + sign * 1024);
        CHECK_EQ(ToFloat(CastOne<bfloat16_t>(r, shifted(128), mode)), *result + sign * 128);
        CHECK_EQ(CastOne<float>(r, static_cast<int>(4 * value) + sign * (4 << 23), mode) / 4,
                 *result + sign * (1 << 23));
        ++result;
      }
    }
    CHECK_EQ(static_cast<float>(CastOne<half>(r, 1026.25F, RoundMode::CAST_ODD)), 1027);
  });
}

TEST(CastsSaturate) {
  Passes([](Rig& r) {
    CHECK_EQ(CastOne<int32_t>(r, 3e9F, RoundMode::CAST_RINT), INT32_MAX);
    CHECK_EQ(CastOne<int32_t>(r, -kInf, RoundMode::CAST_RINT), INT32_MIN);
    CHECK_EQ(CastOne<int32_t>(r, kNan, RoundMode::CAST_RINT), 0);
    CHECK_EQ(CastOne<int32_t>(r, int64_t{1} << 40, RoundMode::CAST_NONE), INT32_MAX);
    CHECK_EQ(CastOne<int64_t>(r, -5, RoundMode::CAST_NONE), -5);
  });
}

TEST(PerturbedDivisionMovesSomeQuotientsByOneUlp) {
  const std::vector<float> exact = Quotients("exact");
  const std::vector<float> perturbed = Quotients("perturbed");
  std::map<int32_t, int> moves;
  for (size_t i = 0; i < exact.size(); ++i) {
    CHECK_EQ(exact[i], 1 / static_cast<float>(i + 8));
    ++moves[BitCast<int32_t>(perturbed[i]) - BitCast<int32_t>(exact[i])];
  }
  CHECK(moves.size() == 3 && moves[-1] > 30 && moves[1] > 30 && moves[0] > 1800);
  CHECK(perturbed == Quotients("perturbed"));
}

}  // namespace sim_test
