// What differs between the chips. Each expectation is from the vendor's page for the call.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "op_sim/device.h"
#include "tests/sim/families.h"
#include "tests/sim/rig.h"

namespace sim_test {
namespace {

constexpr const char* kA2 = "Ascend910B2";
constexpr const char* k950 = "Ascend950PR_9579";
constexpr const char* k310P = "Ascend310P3";
constexpr const char* k910A = "Ascend910A";
constexpr const char* kX90 = "KirinX90";
constexpr const char* k9030 = "Kirin9030";

using Chips = std::vector<std::string>;

std::string ReportOn(const std::string& chip, const Kernel& kernel) {
  const ScopedSetting setting("GEOMOPS_SIM_SOC", chip.c_str());
  return Report({kernel}, {1, op_sim::AutoSync::kOff, op_sim::CurrentChip().arch});
}

void PassesOn(const Chips& chips, const Kernel& kernel) {
  for (const std::string& chip : chips) CHECK_EQ(chip + ReportOn(chip, kernel), chip);
}

// The kernel passes on these chips, and gets a report with this text on every other.
void OnlyOn(const Chips& chips, const std::string& text, const Kernel& kernel) {
  PassesOn(chips, kernel);
  for (const std::string chip : {kA2, k950, k310P, k910A, kX90, k9030}) {
    if (std::count(chips.begin(), chips.end(), chip) == 0) CheckHas(chip + ": " + ReportOn(chip, kernel), text);
  }
}

void Needs(const Chips& chips, const Kernel& kernel) { OnlyOn(chips, ": unsupported ", kernel); }

LocalTensor<uint32_t> Zeros(const LocalTensor<float>& tensor) {
  Duplicate(As<uint32_t>(tensor), 0U, kFloats);
  PipeBarrier<PIPE_V>();
  return As<uint32_t>(tensor);
}

}  // namespace

TEST(ChipsHaveTheirCores) {
  const auto check = [](const char* name, uint32_t arch, uint32_t aiCores, uint32_t vectorCores) {
    const ScopedSetting setting("GEOMOPS_SIM_SOC", name);
    const op_sim::Chip chip = op_sim::CurrentChip();
    CHECK(chip.name == name && chip.arch == arch && chip.aiCores == aiCores && chip.vectorCores == vectorCores);
  };
  check("Ascend910_9362", 2201, 20, 40);
  check("Ascend950PR_957b", 3510, 28, 56);
  check("Ascend950DT_95A1", 3510, 36, 72);
  check("Ascend310P1", 2002, 10, 8);
  check("Ascend910B", 1001, 30, 0);
  check(kX90, 3003, 1, 1);
  check(k9030, 3113, 1, 1);
  const ScopedSetting cores("GEOMOPS_SIM_CORES", "3");
  check(kA2, 2201, 24, 3);
  check(k310P, 2002, 3, 7);
  check(k910A, 1001, 3, 0);
}

TEST(AKernelRunsOnlyOnItsOwnFamily) {
  auto* memory = static_cast<uint8_t*>(op_sim::Allocate(8));
  const auto run = [&](const char* chip, void (*launch)(uint8_t*, void*)) {
    const ScopedSetting setting("GEOMOPS_SIM_SOC", chip);
    op_sim::Stream stream;
    launch(memory, &stream);
    if (const auto fault = stream.Synchronize()) return *fault;
    uint32_t words[2];
    op_sim::Copy(words, memory, sizeof(words));
    return std::to_string(words[0]) + " " + std::to_string(words[1]);
  };
  CHECK_EQ(run(k310P, LaunchIdentify<2002>), "2002 8");
  CHECK_EQ(run(k950, LaunchIdentify<3510>), "3510 2");
  CHECK_EQ(run(k310P, LaunchIdentify<3510>),
           "bad launch: kernel Identify is built for __NPU_ARCH__ 3510, and the Ascend310P3 is 2002");
  op_sim::Free(memory);
}

TEST(MissingArithmetic) {
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { Maxs(r.z, r.x, 1.0F, 8); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { Adds(As<int32_t>(r.z), As<int32_t>(r.x), 1, 8); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { Relu(r.z, r.x, 8); });
  Needs({kA2, k950, k310P}, [](Rig& r) { SubRelu(r.z, r.x, r.y, 8); });
  Needs({kA2, k950}, [](Rig& r) { ShiftLeft(As<int32_t>(r.z), As<int32_t>(r.x), 1, 8); });
  Needs({kA2, k950}, [](Rig& r) { Duplicate(As<bfloat16_t>(r.z), bfloat16_t(1), 8); });
  Needs({k950}, [](Rig& r) {
    const auto z = As<bfloat16_t>(r.z);
    Add(z, Put<bfloat16_t>(r.x, {256}), Put<bfloat16_t>(r.y, {3}), 1);
    CHECK_EQ(ToFloat(At(z, 0)), 260);
  });
  CheckHas(ReportOn(kA2, [](Rig& r) { Div(As<int32_t>(r.z), As<int32_t>(r.x), As<int32_t>(r.y), 8); }),
           ": unsupported ");
  Needs({k950}, [](Rig& r) { And(As<uint32_t>(r.z), As<uint32_t>(r.x), As<uint32_t>(r.y), 8); });
}

TEST(MissingFunctionsAndRegisters) {
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { Sin(r.z, r.x, 8); });
  Needs({kA2, k950, k310P}, [](Rig& r) { Ceil(r.z, r.x, 8); });
  Needs({kA2, k950, k310P}, [](Rig& r) { Compare(r.x, r.y, CMPMODE::LT, 64, {}); });
  Needs({kA2, k950, k310P}, [](Rig& r) { ReducePairElem<ReduceType::SUM>(r.z, r.x, 64, 1, 1, 1, 8); });
  Needs({kA2, k950}, [](Rig& r) { Gatherb(As<uint32_t>(r.z), As<uint32_t>(r.x), Zeros(r.y), 1, {}); });
  Needs({kA2, k950, k310P}, [](Rig&) { InitSocState(); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig&) { SetMaskCount(), SetMaskNorm(); });
  Needs({kA2, k950}, [](Rig&) { SetAtomicAdd<int32_t>(); });
}

TEST(MissingCasts) {
  Needs({kA2, k950}, [](Rig& r) { Cast(As<int64_t>(r.z), As<int32_t>(r.x), RoundMode::CAST_NONE, 8); });
  Needs({kA2, k950}, [](Rig& r) { Cast(As<bfloat16_t>(r.z), r.x, RoundMode::CAST_RINT, 8); });
  Needs({kA2, k950}, [](Rig& r) { Cast(r.z, As<bfloat16_t>(r.x), RoundMode::CAST_NONE, 8); });
  Needs({kA2, k950, kX90, k9030}, [](Rig& r) { Cast(As<half>(r.z), r.x, RoundMode::CAST_RINT, 8); });
  Needs({kA2, k950, k310P, k910A, kX90, k9030}, [](Rig& r) { Cast(As<half>(r.z), r.x, RoundMode::CAST_NONE, 8); });
}

TEST(MissingComparisonsAndSelections) {
  const auto compareIntegers = [](CMPMODE mode) {
    return [=](Rig& r) { Compare(r.bits, As<int32_t>(r.x), As<int32_t>(r.y), mode, 64); };
  };
  Needs({kA2, k950, kX90, k9030}, compareIntegers(CMPMODE::EQ));
  Needs({k950}, compareIntegers(CMPMODE::LT));
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { CompareScalar(r.bits, r.x, 1.0F, CMPMODE::LT, 64); });
  Needs({kA2, k950, k310P, kX90, k9030},
        [](Rig& r) { Select(r.z, r.bits, r.x, 1.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64); });
  PassesOn({k910A}, [](Rig& r) { Select(r.z, r.bits, r.x, r.y, SELMODE::VSEL_CMPMASK_SPR, 64); });
}

TEST(GatherHasNarrowerFieldsOnSomeChips) {
  const auto strided = [](uint16_t stride) {
    return [=](Rig& r) { Gather(r.z, r.x, Zeros(r.y), 0, uint64_t{8}, 1, stride); };
  };
  PassesOn({k310P}, strided(255));
  PassesOn({kA2, k950}, strided(256));
  CheckHas(ReportOn(k310P, strided(256)), "wrapped parameter: dstRepStride");

  const auto halfAt = [](uint32_t offset) {
    return [=](Rig& r) {
      Gather(As<half>(r.z), LocalTensor<half>(TPosition::VECCALC, 0, 1 << 16 | 16), Put<uint32_t>(r.y, {offset}), 0, 1);
    };
  };
  PassesOn({k950}, halfAt((1 << 17) - 2));
  PassesOn({kA2, k310P}, halfAt(1 << 17));
  CheckHas(ReportOn(k950, halfAt(1 << 17)), "cuts to 16 bits");
}

TEST(MissingMovesAndReductions) {
  Needs({kA2, k950}, [](Rig& r) { DataCopyPad(r.z, r.in, {1, 4, 0, 0, 0}, DataCopyPadExtParams<float>()); });
  Needs({kA2, k950}, [](Rig& r) { DataCopyPad(r.out, r.x, DataCopyExtParams{1, 4, 0, 0, 0}); });
  Needs({kA2, k950, k310P, k910A}, [](Rig& r) { DataCopy(r.z, r.x, 8); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { Brcb(r.z, r.x, 1, {}); });
  Needs({kA2, k950, k310P}, [](Rig& r) { Brcb(As<int32_t>(r.z), As<int32_t>(r.x), 1, {}); });
  Needs({kA2, k950, k310P}, [](Rig& r) { Gather(r.z, r.x, Zeros(r.y), 0, 8); });
  Needs({kA2, k950, k310P}, [](Rig& r) { CreateVecIndex(r.z, 0.0F, 8); });
  uint64_t kept = 0;
  Needs({kA2, k950, k310P}, [&](Rig& r) { GatherMask(r.z, r.x, 1, false, 0, {1, 1, 8, 0}, kept); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { BlockReduceMin(r.z, r.x, 1, 64, 1, 1, 8); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig& r) { WholeReduceMax(r.z, r.x, 64, 1, 1, 1, 8); });
  Needs({kA2, k950}, [](Rig& r) { WholeReduceMax(r.z, r.x, 64, 1, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE); });
}

TEST(MissingSortsAndScalarCalls) {
  const uint16_t lengths[] = {4, 4, 0, 0};
  Needs({kA2, k950}, [](Rig& r) { Sort32(r.z, r.x, As<uint32_t>(r.y), 1); });
  Needs({kA2, k950}, [&](Rig& r) { MrgSort(r.z, {r.y, r.y, r.y, r.y}, {lengths, false, 3, 1}); });
  Needs({k310P}, [&](Rig& r) { MrgSort4(r.z, {r.y, r.y, r.y, r.y}, {lengths, false, 3, 1}); });
  Needs({k310P}, [](Rig& r) { RpSort16(r.z, r.x, 1); });
  Needs({k310P, k910A}, [](Rig& r) { ProposalConcat(As<half>(r.z), As<half>(r.x), 1, 4); });
  Needs({kA2, k950, k310P, kX90, k9030}, [](Rig&) { ScalarGetSFFValue<1>(1); });
  Needs({kA2, k950}, [](Rig&) { ToFloat(bfloat16_t(1)); });
  Needs({kA2, k950, k310P, kX90, k9030},
        [](Rig& r) { DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(r.in); });
  CheckHas(ReportOn(k310P, [](Rig& r) { Sort32(r.z, r.x, As<uint32_t>(r.y), 1); }),
           "unsupported call: it is missing on Ascend 310P");
}

TEST(SizesOfTheUnifiedBuffer) {
  const auto reach = [](uint32_t kib, uint32_t bytes = 0) {
    return [=](Rig&) { Duplicate(LocalTensor<float>(TPosition::VECCALC, kib * 1024 + bytes - 32, 8), 0.0F, 8); };
  };
  OnlyOn({kA2, k950, k310P, k910A, kX90, k9030}, "", reach(118));
  OnlyOn({kA2, k950, k310P, k910A}, "on-chip overflow", reach(118, 32));
  OnlyOn({k950, k310P, k910A}, "on-chip overflow", reach(192, 32));
  OnlyOn({k310P, k910A}, "on-chip overflow", reach(248, 32));
  OnlyOn({}, "on-chip overflow", reach(256, 32));
  PassesOn({k950, k310P}, [&](Rig& r) { reach(248)(r), Brcb(r.z, r.x, 1, {}); });
  CheckHas(ReportOn(k310P, [&](Rig& r) { reach(248, 32)(r), Brcb(r.z, r.x, 1, {}); }),
           "Brcb uses the bytes from 253952");
}

TEST(NumbersOfEventIds) {
  OnlyOn({kA2, k950, k310P}, "the event id is 4", [](Rig&) {
    SetFlag<HardEvent::V_S>(EVENT_ID4);
    WaitFlag<HardEvent::V_S>(EVENT_ID4);
  });
  OnlyOn({kA2, k950, k310P}, "at most 4 queue buffers", [](Rig& r) {
    TQue<TPosition::VECIN, 1> queues[2];
    for (auto& queue : queues) r.pipe.InitBuffer(queue, 3, 32);
  });
}

TEST(ZeroCounts) {
  OnlyOn({kA2}, "zero count", [](Rig& r) { Add(r.z, r.x, r.y, 0); });
  OnlyOn({kA2}, "zero count", [](Rig& r) { Duplicate(r.z, 0.0F, 64, 0, 1, 8); });
  OnlyOn({kA2}, "zero count", [](Rig& r) { Compare(r.bits, r.x, r.y, CMPMODE::LT, 0); });
  OnlyOn({kA2, k950}, "zero count", [](Rig& r) { DataCopy(r.z, r.in, 0); });
}

TEST(SaturatingChipsMakeNoInfinityOrNan) {
  PassesOn({k310P, k910A, kX90}, [](Rig& r) {
    Div(r.z, Put<float>(r.x, {1, -1, 0}), Put<float>(r.y, {0, 0, 0}), 3);
    CHECK(At(r.z, 0) == FLT_MAX && At(r.z, 1) == -FLT_MAX && At(r.z, 2) == 0);
    Cast(As<half>(r.z), Put<float>(r.x, {1e9F}), RoundMode::CAST_NONE, 1);
    CHECK_EQ(static_cast<float>(At(As<half>(r.z), 0)), 65504);
    WholeReduceSum(As<half>(r.z), Put<half>(r.x, {60000, 60000, -30000, 100}), 4, 1, 1, 1, 8);
    CHECK_EQ(static_cast<float>(At(As<half>(r.z), 0)), static_cast<float>(half(65504 - 29904)));
  });
}

TEST(SaturatingChipsTakeNoInfinityOrNan) {
  for (const float value : {INFINITY, -INFINITY, NAN}) {
    const auto check = [&](const std::function<void(Rig&)>& use) {
      OnlyOn({kA2, k950}, "infinity or NaN", [&](Rig& r) { Put<float>(r.x, {value}), use(r); });
    };
    check([](Rig& r) { Min(r.z, r.y, r.x, 8); });
    check([&](Rig& r) { Adds(r.z, r.y, value, 8); });
    check([](Rig& r) { Compare(r.bits, r.x, r.y, CMPMODE::LT, 64); });
    check([](Rig& r) { Cast(As<half>(r.z), r.x, RoundMode::CAST_NONE, 8); });
    check([](Rig& r) { r.x.GetValue(0); });
    CheckHas(ReportOn(k310P, [&](Rig& r) { BlockReduceMax(r.z, Put<float>(r.x, {value}), 1, 8, 1, 1, 8); }),
             "infinity or NaN");
    CheckHas(ReportOn(k310P, [&](Rig& r) { Put<float>(r.x[4], {value}), RpSort16(r.z, r.x, 1); }), "infinity or NaN");
    PassesOn({k310P}, [&](Rig& r) { Brcb(r.z, Put<float>(r.x, {value}), 1, {}); });
  }
}

TEST(DivisionOfThe950) {
  static constexpr DivConfig kExact{DivAlgo::PRECISION_0ULP_FTZ_FALSE};
  static constexpr DivConfig kExactFlushed{DivAlgo::DIFF_COMPENSATION};
  Needs({k950}, [](Rig& r) { Div<float, kExact>(r.z, r.x, r.y, 8); });
  Needs({}, [](Rig& r) { Div<half, kExact>(As<half>(r.z), As<half>(r.x), As<half>(r.y), 8); });
  const ScopedSetting setting("GEOMOPS_SIM_DIV", "perturbed");
  PassesOn({k950}, [](Rig& r) {
    const auto wrong = [&] {
      uint32_t count = 0;
      for (uint32_t i = 0; i < kFloats; ++i) count += At(r.z, i) != static_cast<float>(i) / 7;
      return count;
    };
    Duplicate(r.y, 7.0F, kFloats), PipeBarrier<PIPE_V>();
    Div(r.z, r.x, r.y, kFloats), CHECK(wrong() > 0);
    Div<float, true, kExact>(r.z, r.x, r.y, 64, kFloats / 64, {}), CHECK(wrong() == 0);

    Put<float>(r.x, {FLT_MIN, FLT_MIN / 4}), Put<float>(r.y, {2, FLT_MIN});
    Div(r.z, r.x, r.y, 2), CHECK(At(r.z, 0) == 0 && At(r.z, 1) == 0);
    Div<float, kExactFlushed>(r.z, r.x, r.y, 2), CHECK(At(r.z, 0) == 0 && At(r.z, 1) == 0);
    Div<float, kExact>(r.z, r.x, r.y, 2), CHECK(At(r.z, 0) == FLT_MIN / 2 && At(r.z, 1) == 0.25F);
  });
}

TEST(SquareRootOfThe950) {
  static constexpr SqrtConfig kExact{SqrtAlgo::PRECISION_0ULP_FTZ_FALSE};
  Needs({k950}, [](Rig& r) { Sqrt<float, kExact>(r.z, r.x, 8); });
  PassesOn({k950}, [](Rig& r) {
    Sqrt(r.z, Put<float>(r.x, {0x1p-140F}), 1), CHECK_EQ(At(r.z, 0), 0);
    Sqrt<float, kExact>(r.z, r.x, 1), CHECK_EQ(At(r.z, 0), 0x1p-70F);
  });
  CheckHas(ReportOn(k950, [](Rig& r) { Sqrt<float, kExact>(r.z, Put<float>(r.x, {FLT_MAX}), 1); }),
           "documented only up to");
}

TEST(InterleavingOnThe950) {
  Needs({k950}, [](Rig& r) {
    Interleave(r.z, r.z[8], r.x, r.x[8], 4);
    CHECK(At(r.z, 1) == 8 && At(r.z, 2) == 1 && At(r.z, 8) == 2 && At(r.z, 11) == 11);
    DeInterleave(r.y, r.y[8], r.z, r.z[8], 4);
    for (const uint32_t i : {0, 1, 2, 3, 8, 9, 10, 11}) CHECK_EQ(At(r.y, i), i);
  });
}

TEST(MaskedLanesOfCompareAndBlockReduce) {
  OnlyOn({kA2, k310P, k910A, kX90, k9030}, "never-written data", [](Rig& r) {
    Compare(r.bits, r.x, r.y, CMPMODE::GT, 8, 1, {});
    CHECK(At(r.bits, 0) == 0xFC && At(r.bits, 1) == 0xFF);
  });
  const auto secondResult = [](float expected) {
    return [=](Rig& r) { BlockReduceMax(r.y, r.x, 1, 8, 1, 1, 8), CHECK(At(r.y, 0) == 7 && At(r.y, 1) == expected); };
  };
  PassesOn({kA2}, secondResult(1));
  PassesOn({k950}, secondResult(-INFINITY));
  CheckHas(ReportOn(k310P, secondResult(1)), "never-written data");
}

TEST(GatherMaskOfThe310PCountsTheWholeCall) {
  // The lowest bit of each of the first four words: lanes 0, 32, 64 and 96.
  const auto gather = [](uint32_t count, GatherMaskParams params, const std::vector<float>& expected) {
    return [=](Rig& r) {
      const LocalTensor<uint32_t> bits = Zeros(r.y);
      Put<uint32_t>(r.y, {1, 1, 1, 3});
      uint64_t kept = 0;
      GatherMask(r.z, r.x, bits, true, count, params, kept);
      CHECK_EQ(kept, expected.size());
      for (uint32_t i = 0; i < kept; ++i) CHECK_EQ(At(r.z, i), expected[i]);
    };
  };
  PassesOn({kA2, k950, k310P}, gather(97, {1, 1, 8, 1}, {0, 32, 64, 96}));
  PassesOn({kA2}, gather(97, {1, 1, 0, 0}, {0, 32, 64, 96}));
  PassesOn({k310P}, gather(97, {1, 1, 0, 0}, {0, 32, 0, 32}));
  PassesOn({k310P}, gather(66, {1, 9, 16, 0}, {0, 32, 128}));
  CheckHas(ReportOn(k310P, gather(97, {1, 1, 8, 8}, {})), "src1RepeatStride is 8");
  uint64_t kept = 0;
  CheckHas(ReportOn(k310P, [&](Rig& r) { GatherMask(r.z, r.x, 7, false, 0, {1, 1, 8, 0}, kept); }), "src1Pattern is 7");
  PassesOn({k310P}, [&](Rig& r) { GatherMask(r.z, r.x[kFloats - 72], 2, true, 72, {1, 0, 8, 0}, kept); });
  CHECK_EQ(kept, 36);
}

TEST(ProposalsSortLikeAStableSort) {
  for (uint32_t groups = 1; groups <= 16; ++groups) {
    PassesOn({k310P}, [=](Rig& r) {
      const uint32_t count = groups * 16;
      std::vector<float> scores(count);
      std::vector<uint32_t> order(count);
      for (uint32_t i = 0; i < count; ++i) scores[i] = static_cast<float>(i * 37 % 23), order[i] = i;
      const LocalTensor<uint32_t> indices = Put(r.x[1024], order);
      LocalTensor<float> concat;
      Concat(concat, Put(r.x, scores), r.y, groups), PipeBarrier<PIPE_V>();
      Sort<float, true>(r.z, concat, indices, r.y, groups);
      Extract(r.x, indices, r.z, groups);
      std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });
      for (uint32_t i = 0; i < count; ++i) CHECK(At(indices, i) == order[i] && At(r.x, i) == scores[order[i]]);
      CHECK_EQ(GetSortLen<float>(count), 8 * count);
    });
  }
}

TEST(ProposalsMergeUntilAListRunsOut) {
  const auto merge = [](Rig& r) {
    const MrgSortSrcList<float> lists{Put<float>(r.x, {1, 2, 3, 4, 9, 0, 0, 0, 0, 0, 0, 0, 5, 1, 0, 0}),
                                      Put<float>(r.y, {0, 0, 0, 0, 7, 2, 0, 0, 0, 0, 0, 0, 5, 3, 0, 0}), r.y, r.y};
    const uint16_t lengths[] = {2, 2, 0, 0};
    MrgSort4(r.z, lists, {lengths, true, 3, 1});
    Sync<HardEvent::V_S>();
    uint16_t taken[4];
    GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]);
    CHECK(taken[0] == 2 && taken[1] == 1);
    CHECK(At(r.z, 3) == 4 && At(r.z, 5) == 0 && At(r.z, 13) == 2 && At(r.z, 21) == 1);
  };
  PassesOn({k310P}, merge);
  CheckHas(ReportOn(k310P, [&](Rig& r) { merge(r), At(r.z, 6); }), "never-written data");
}

}  // namespace sim_test
