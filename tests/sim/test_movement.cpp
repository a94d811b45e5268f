// Results of copies, gathers, reductions and sorts, against naive loops.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/sim/rig.h"

namespace sim_test {

namespace {

std::vector<float> ScoresWithTies(uint32_t count) {
  std::vector<float> scores(count);
  for (uint32_t i = 0; i < count; ++i) scores[i] = static_cast<float>(i * 37 % 23) - 11;
  return scores;
}

template <typename T>
void CheckSort(Rig& r, uint32_t groups) {
  const std::vector<float> scores = ScoresWithTies(32 * groups);
  std::vector<uint32_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto values = Put(r.x, std::vector<T>(scores.begin(), scores.end()));
  const auto indices = Put(r.x[kFloats / 2], order);
  auto scratch = As<T>(r.y);
  Sort<T, true>(As<T>(r.z), values, indices, scratch, groups);
  Extract(values, indices, As<T>(r.z), groups);
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });
  for (uint32_t i = 0; i < order.size(); ++i) {
    CHECK_EQ(At(indices, i), order[i]);
    CHECK_EQ(static_cast<float>(At(values, i)), scores[order[i]]);
  }
}

void Expect(const LocalTensor<float>& tensor, const std::vector<float>& values) {
  for (uint32_t i = 0; i < values.size(); ++i) CHECK_EQ(At(tensor, i), values[i]);
}

}  // namespace

TEST(CopiesCountGapsInTheirOwnUnits) {
  Passes([](Rig& r) {
    DataCopy(r.y, r.in, {2, 1, 2, 1});
    Expect(r.y[7], {7, 1, 1, 1, 1, 1, 1, 1, 1, 24});
    DataCopy(r.z, r.x, {2, 1, 1, 0});
    Expect(r.z[7], {7, 16});
    DataCopyPad(r.work, r.x, DataCopyExtParams{2, 8, 1, 4, 0});
    Sync<HardEvent::MTE3_S>();
    CHECK(r.work.GetValue(1) == 1 && r.work.GetValue(3) == 16 && r.work.GetValue(4) == 17);
  });
}

TEST(PaddedLoadsFillTheirBlocks) {
  Passes([](Rig& r) {
    DataCopyPad(r.z, r.in[5], {2, 12, 4, 0, 0}, {true, 0, 0, -1.0F});
    Expect(r.z, {5, 6, 7, 5, 5, 5, 5, 5, 9, 10, 11, 9});
    DataCopyPad(r.z, r.in[5], {1, 12, 0, 0, 0}, {true, 2, 1, -1.0F});
    Expect(r.z, {-1, -1, 5, 6, 7, -1, -1, -1});
  });
}

TEST(BrcbGatherAndRamp) {
  Passes([](Rig& r) {
    Brcb(r.z, r.x, 2, {});
    for (uint32_t i = 0; i < 128; ++i) CHECK_EQ(At(r.z, i), i / 8);
    Gather(r.z, r.x, Put<uint32_t>(r.y, {400, 8, 8, 40}), 4, 4);
    Expect(r.z, {101, 3, 3, 11});
    CreateVecIndex(As<int32_t>(r.z), -3, 203);
    for (int32_t i = 0; i < 203; ++i) CHECK_EQ(At(As<int32_t>(r.z), i), i - 3);
  });
}

TEST(GatherMaskPatterns) {
  Passes([](Rig& r) {
    uint64_t count = 0;
    const std::pair<uint32_t, uint32_t> firstAndStep[] = {{0, 2}, {1, 2}, {0, 4}, {1, 4}, {2, 4}, {3, 4}, {0, 1}};
    for (uint8_t pattern = 1; pattern <= 7; ++pattern) {
      const auto [first, step] = firstAndStep[pattern - 1];
      GatherMask(r.z, r.x, pattern, false, 0, {1, 2, 8, 0}, count);
      CHECK_EQ(count, 128 / step);
      for (uint32_t i = 0; i < count; ++i) CHECK_EQ(At(r.z, i), first + i * step);
    }
    const auto bits = Put<uint32_t>(r.y, {0x80000001, 2, 0xF4, 0, 0, 0, 0, 0, 8, 0, 0});
    GatherMask(r.z, r.x, bits, false, 0, {1, 2, 8, 0}, count);
    CHECK_EQ(count, 6);
    Expect(r.z, {0, 31, 33, 64, 95, 97});
    GatherMask(r.z, r.x, bits, true, 69, {1, 2, 16, 1}, count);
    CHECK_EQ(count, 6);
    Expect(r.z, {0, 31, 33, 66, 68, 131});
  });
}

TEST(Reductions) {
  Passes([](Rig& r) {
    Put<float>(r.y, {3, 9, 9, -2, -2});
    WholeReduceMax(r.z, r.y, 64, 1, 1, 1, 8);
    CHECK(At(r.z, 0) == 9 && At(As<uint32_t>(r.z), 1) == 1);
    WholeReduceMin(r.z, r.y, 64, 1, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE);
    CHECK(At(As<uint32_t>(r.z), 0) == 3 && At(r.z, 1) == -2);
    WholeReduceSum(r.z[1], r.x, 5, 2, 1, 1, 1);
    Expect(r.z[1], {10, 50});
    BlockReduceSum(r.z, r.x, 1, 10, 1, 1, 8);
    Expect(r.z, {28, 17});
    uint64_t mask[] = {0x060003};
    BlockReduceMax(r.z, r.x, 1, mask, 1, 1, 8);
    Expect(r.z, {1, 17, 18});
    BlockReduceMin(r.z, r.x, 2, 64, 1, 1, 8);
    Expect(r.z[7], {56, 64});
    WholeReduceMax(r.z, Put<float>(r.y, {1, __builtin_nanf(""), 5}), 3, 1, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE);
    CHECK(std::isnan(At(r.z, 0)));
  });
}

TEST(FullSortIsDescendingAndStable) {
  for (uint32_t groups = 1; groups <= 32; ++groups) {
    Passes([=](Rig& r) { CheckSort<float>(r, groups); });
    Passes([=](Rig& r) { CheckSort<half>(r, groups); });
  }
}

TEST(MergeStopsWhenAListRunsOut) {
  Passes([](Rig& r) {
    const MrgSortSrcList<float> lists{Put<float>(r.x, {9, 0, 5, 1, 1, 2}), Put<float>(r.y, {7, 3, 5, 4}), r.y, r.y};
    const uint16_t lengths[] = {3, 2, 0, 0};
    MrgSort(r.z, lists, {lengths, true, 3, 1});
    Sync<HardEvent::V_S>();
    uint16_t taken[4];
    GetMrgSortResult(taken[0], taken[1], taken[2], taken[3]);
    CHECK(taken[0] == 2 && taken[1] == 2 && taken[2] == 0 && taken[3] == 0);
    Expect(r.z, {9, 0, 7, 3, 5, 1, 5, 4});
    MrgSort(r.z, lists, {lengths, false, 3, 1});
    Expect(r.z[8], {1, 2});
  });
}

namespace {

// Source block i starts row i of a matrix with 32 columns. The destination's blocks are dense.
template <typename T>
void TransposeRows(const LocalTensor<T>& to, const LocalTensor<T>& from, const TransDataTo5HDParams& params) {
  LocalTensor<T> dst[16];
  LocalTensor<T> src[16];
  for (uint32_t i = 0; i < 16; ++i) dst[i] = to[i * 32 / sizeof(T)], src[i] = from[i * 32];
  TransDataTo5HD(dst, src, params);
}

void TransposeByAddress(const LocalTensor<float>& to, const LocalTensor<float>& from,
                        const TransDataTo5HDParams& params) {
  uint64_t dst[16];
  uint64_t src[16];
  for (uint32_t i = 0; i < 16; ++i) dst[i] = to[i * 8].GetPhyAddr(), src[i] = from[i * 32].GetPhyAddr();
  TransDataTo5HD<float>(dst, src, params);
}

}  // namespace

TEST(TransposeTurnsColumnsIntoBlocks) {
  Passes([](Rig& r) {
    TransposeRows(r.z, r.x, {false, false, 4, 16, 1});
    TransposeByAddress(r.z[512], r.x, {false, false, 4, 16, 1});
    for (uint32_t i = 0; i < 1024; ++i) {
      const uint32_t source = i % 16 * 32 + i % 512 / 16;
      CHECK(At(r.z, i) == static_cast<float>(source));
    }
    TransposeRows(r.z, r.x, {false, false, 1, 16, 2});  // a lone repeat starts one stride on
    CHECK(At(r.z, 1) == 32 && At(r.z, 129) == 32 + 16);

    std::vector<int16_t> ramp(512);
    for (int16_t i = 0; i < 512; ++i) ramp[i] = i;
    TransposeRows(As<int16_t>(r.z), Put(r.y, ramp), {false, false, 2, 16, 1});
    for (uint32_t i = 0; i < 512; ++i) CHECK(At(As<int16_t>(r.z), i) == ramp[i % 16 * 32 + i / 16]);
  });
}

TEST(TransposeIsChecked) {
  const TransDataTo5HDParams steps(false, false, 4, 16, 1);
  Catches("illegal overlap", [&](Rig& r, bool faulty) { TransposeRows(r.x[faulty ? 504 : 512], r.x, steps); });
  Catches("out of bounds",
          [&](Rig& r, bool faulty) { TransposeByAddress(r.y[kFloats - (faulty ? 504 : 512)], r.x, steps); });
  Catches("not GetPhyAddr() of any on-chip byte",
          [&](Rig& r, bool faulty) { TransposeByAddress(r.z[faulty ? 1 << 20 : 0], r.x, steps); });
  Catches("in each tensor of dst, which is room for one more repeat",
          [&](Rig& r, bool faulty) { TransposeRows(r.z[kFloats - (faulty ? 632 : 640)], r.x, steps); });
  Catches("in each tensor of src, which is room for one more repeat",
          [&](Rig& r, bool faulty) { TransposeRows(r.z, r.x[kFloats - (faulty ? 512 : 520)], steps); });
  Catches("read after write", [&](Rig& r, bool faulty) {
    TransposeRows(r.z, r.x, steps);
    Abs(r.y, r.z[faulty ? 504 : 512], 8);
  });
  Catches("never-written data", [&](Rig& r, bool faulty) {
    Duplicate(r.z, 0.0F, 15 * 32), PipeBarrier<PIPE_V>();
    TransposeRows(r.y, r.z, steps);
    At(r.y, faulty ? 15 : 14);
  });
}

TEST(MergeCountsNeedAFlagAndASuspension) {
  const auto merge = [](Rig& r, bool suspends, bool flags) {
    uint16_t counts[] = {4, 4, 0, 0};
    MrgSort(r.z, {r.y, r.y, r.y, r.y}, {counts, suspends, 3, 1});
    if (flags) Sync<HardEvent::V_S>();
    GetMrgSortResult(counts[0], counts[1], counts[2], counts[3]);
  };
  Catches("the counts of a merge: no V_S flag after MrgSort", [&](Rig& r, bool faulty) { merge(r, true, !faulty); });
  Catches("must have had ifExhaustedSuspension", [&](Rig& r, bool faulty) { merge(r, !faulty, true); });
  Passes([&](Rig& r) { merge(r, true, false); }, {1, op_sim::AutoSync::kOn});
}

}  // namespace sim_test
