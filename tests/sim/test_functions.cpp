// Roots, exponentials, the library's functions and compound calls. The expected values are NumPy's.
#include <cmath>

#include "tests/sim/rig.h"

namespace sim_test {

TEST(ElementaryFunctions) {
  Passes([](Rig& r) {
    const auto x = Put<float>(r.x, {2, -1.5F});
    Sqrt(r.z, x, 2), CHECK(At(r.z, 0) == 1.4142135F && std::isnan(At(r.z, 1)));
    Exp(r.z, x, 2), CHECK(At(r.z, 0) == 7.389056F && At(r.z, 1) == 0.22313017F);
    Sin(r.z, x, 2), CHECK(At(r.z, 0) == 0.9092974F && At(r.z, 1) == -0.997495F);
    Cos(r.z, x, r.bits, 2), CHECK(At(r.z, 0) == -0.41614684F && At(r.z, 1) == 0.0707372F);
    Floor(r.z, x, 2), CHECK(At(r.z, 0) == 2 && At(r.z, 1) == -2);
    Ceil(r.z, x, 2), CHECK(At(r.z, 0) == 2 && At(r.z, 1) == -1);
    Exp(As<half>(r.z), Put<half>(r.x, {12}), 1), CHECK(std::isinf(static_cast<float>(At(As<half>(r.z), 0))));
  });
}

TEST(CompoundCalls) {
  Passes([](Rig& r) {
    const auto x = Put<float>(r.x, {2, -1.5F});
    LeakyRelu(r.z, x, 0.5F, 2), CHECK(At(r.z, 0) == 2 && At(r.z, 1) == -0.75F);
    AddRelu(r.z, x, r.y, 2), CHECK(At(r.z, 0) == 3 && At(r.z, 1) == 0);
    Axpy(r.y, x, 3.0F, 2), CHECK(At(r.y, 0) == 7 && At(r.y, 1) == -3.5F && At(r.y, 2) == 1);
  });
  CheckHas(Report({[](Rig& r) { Axpy(r.z, r.x, 3.0F, 2), At(r.z, 0); }}), "never-written data");
}

TEST(SquareRootsArePerturbedLikeQuotients) {
  const ScopedSetting setting("GEOMOPS_SIM_DIV", "perturbed");
  Passes([](Rig& r) {
    Sqrt(r.z, r.x, kFloats);
    uint32_t moved = 0;
    for (uint32_t i = 0; i < kFloats; ++i) {
      const float exact = std::sqrt(static_cast<float>(i));
      const float got = At(r.z, i);
      CHECK(got == std::nextafter(exact, got));
      moved += got != exact;
    }
    CHECK(moved > kFloats / 32 && moved < kFloats / 8);
  });
}

TEST(TheLibrarysFunctionsHaveRules) {
  Catches("illegal overlap", [](Rig& r, bool faulty) { Floor(faulty ? r.x : r.z, r.x, 8); });
  Catches("documented only up to 65504",
          [](Rig& r, bool faulty) { Sin(r.z, Put<float>(r.x, {faulty ? 65505.0F : 65504.0F}), 1); });
  Catches("at least 96 bytes", [](Rig& r, bool faulty) { Sin(r.z, r.x, r.bits[kFloats - (faulty ? 64 : 96)], 8); });
  Catches("never-written data",
          [](Rig& r, bool faulty) { Cos(r.z, r.x, faulty ? As<uint8_t>(r.y) : r.bits, 8), At(r.y, 0); });
  Catches("never-written data", [](Rig& r, bool faulty) {
    faulty ? Sin<float, true>(r.z, r.x, 8) : Sin(r.z, r.x, 8);
    At(r.x, 0);
  });
}

TEST(NamesOfCann9) {
  Passes([](Rig& r) {
    ReduceRepeat<ReduceType::MAX, float>(r.z, r.x, 10, 2, 1, 1, 8);
    CHECK(At(r.z, 0) == 9 && At(As<uint32_t>(r.z), 1) == 9 && At(r.z, 2) == 73);
    ReduceDataBlock<ReduceType::MIN>(r.z, r.x, 64, 2, 1, 1, 8), CHECK(At(r.z, 1) == 8 && At(r.z, 15) == 120);
    uint64_t mask[] = {0b110111};
    ReducePairElem<ReduceType::SUM>(r.y, r.x, mask, 2, 1, 1, 8);
    CHECK(At(r.y, 1) == 2 && At(r.y, 2) == 9 && At(r.y, 3) == 1 && At(r.y, 32) == 129);
    Compares(r.bits, r.x, 3.0F, CMPMODE::LT, 64), CHECK_EQ(At(r.bits, 0), 7);
    CHECK(GetSFFValue<1>(12) == 2 && GetBitCount<1>(12) == 2 && CountLeadingZero(12) == 60);
  });
}

TEST(GatherOfBlocks) {
  const auto gather = [](Rig& r, uint32_t offset) {
    Gatherb(As<uint32_t>(r.z), As<uint32_t>(r.x), Put<uint32_t>(r.y, {offset, 0, 0, 0, 0, 0, 0, 32}), 1, {});
    CHECK(At(r.z, 1) == 17 && At(r.z, 8) == 0 && At(r.z, 63) == 15);
  };
  Catches("splits a block", [&](Rig& r, bool faulty) { gather(r, faulty ? 68 : 64); });
  Catches("out of bounds", [&](Rig& r, bool faulty) { gather(r, faulty ? 4 * kFloats : 64); });
}

}  // namespace sim_test
