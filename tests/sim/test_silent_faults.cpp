// Calls that the chip accepts and gets wrong.
#include "tests/sim/rig.h"

namespace sim_test {

TEST(CopyRoundsDown) {
  Catches("rounded-down copy: of 36 bytes the chip copies only 32",
          [](Rig& r, bool faulty) { DataCopy(r.z, r.in, faulty ? 9 : 16); });
}

TEST(CompareSkipsItsTail) {
  Catches("compare tail", [](Rig& r, bool faulty) { Compare(r.bits, r.x, r.y, CMPMODE::LT, faulty ? 100 : 128); });
}

TEST(RepeatsWrap) {
  Catches("wrapped parameter: 256", [](Rig& r, bool faulty) { Abs(r.z, r.x, 8, faulty ? 256 : 255, {1, 1, 1, 1}); });
}

TEST(StrideWraps) {
  Catches("wrapped parameter: 256", [](Rig& r, bool faulty) {
    BinaryRepeatParams strides;
    strides.src1RepStride = faulty ? 256 : 255;
    Add(r.z, r.x, r.y, 8, 2, strides);
  });
}

TEST(GatherCountWraps) {
  Catches("needs 256 repeats", [](Rig& r, bool faulty) {
    const LocalTensor<uint32_t> offsets(TPosition::VECCALC, 1 << 16, 1 << 14);
    const LocalTensor<float> dst(TPosition::VECCALC, 2 << 16, 1 << 14);
    Duplicate(offsets, 0U, 1 << 14);
    PipeBarrier<PIPE_V>();
    Gather(dst, r.x, offsets, 0, (1 << 14) - (faulty ? 0 : 1));
  });
}

TEST(SortOperandsStartOnTheirRepeats) {
  Catches("misaligned: dst", [](Rig& r, bool faulty) { Sort32(r.z[faulty ? 32 : 64], r.x, As<uint32_t>(r.y), 1); });
  Catches("misaligned: src0", [](Rig& r, bool faulty) { Sort32(r.z, r.x[faulty ? 8 : 32], As<uint32_t>(r.y), 1); });
}

TEST(StridedCompareBits) {
  Catches("a dst of bits",
          [](Rig& r, bool faulty) { Compare(r.bits, r.x, r.y, CMPMODE::LT, 64, 2, {1, 1, 1, faulty ? 1 : 8, 8, 8}); });
}

TEST(UnusedListIsTooLong) {
  Catches("length is 4096", [](Rig& r, bool faulty) {
    const uint16_t lengths[] = {4, 4, 0, static_cast<uint16_t>(faulty ? 4096 : 4095)};
    MrgSort(r.z, {r.y, r.y, r.y, r.y}, {lengths, false, 3, 1});
  });
}

TEST(TooManyRows) {
  Catches("blockCount is 4096", [](Rig& r, bool faulty) { DataCopy(r.z, r.in, {faulty ? 4096 : 4095, 0, 0, 0}); });
}

TEST(MaskPastTheRepeat) {
  Catches("mask is 65", [](Rig& r, bool faulty) { Abs(r.z, r.x, faulty ? 65 : 64, 1, {}); });
}

TEST(DestinationBlockStrideOfZero) {
  Catches("block stride of 0", [](Rig& r, bool faulty) { Abs(r.z, r.x, 64, 1, {faulty ? 0 : 1, 0, 8, 8}); });
}

TEST(PartialOverlap) {
  Catches("illegal overlap: in repeat 0", [](Rig& r, bool faulty) { Abs(r.x[faulty ? 8 : 0], r.x, 64); });
}

TEST(RepeatReadsAnEarlierResult) {
  Catches("reads what an earlier repeat wrote",
          [](Rig& r, bool faulty) { Abs(r.x[faulty ? 64 : 0], r.x[faulty ? 0 : 64], 256); });
}

TEST(OnlyTheSecondSourceAccumulates) {
  Catches("illegal overlap", [](Rig& r, bool faulty) {
    faulty ? Add(r.y, r.y, r.x, 64, 3, {1, 1, 1, 0, 0, 8}) : Add(r.y, r.x, r.y, 64, 3, {1, 1, 1, 0, 8, 0});
    CHECK_EQ(At(r.y, 1), 1 + 1 + 65 + 129);
  });
}

TEST(WideningInPlace) {
  Catches("illegal overlap", [](Rig& r, bool faulty) {
    Cast(As<half>(r.x), r.x, RoundMode::CAST_NONE, 256);
    PipeBarrier<PIPE_V>();
    Cast(faulty ? r.x : r.z, As<half>(r.x), RoundMode::CAST_NONE, 256);
  });
}

TEST(BrcbInPlace) {
  Catches("illegal overlap", [](Rig& r, bool faulty) { Brcb(faulty ? r.x : r.z, r.x, 1, {}); });
}

TEST(CastThatA2Lacks) {
  Catches("this call does not go from bfloat16 to half", [](Rig& r, bool faulty) {
    if (faulty) Cast(As<half>(r.z), As<bfloat16_t>(r.x), RoundMode::CAST_NONE, 8);
    Cast(r.z, As<bfloat16_t>(r.x), RoundMode::CAST_NONE, 8);
  });
}

TEST(RoundingThatA2Lacks) {
  Catches("this rounding mode does not go from float to bfloat16", [](Rig& r, bool faulty) {
    Cast(As<bfloat16_t>(r.z), r.x, faulty ? RoundMode::CAST_NONE : RoundMode::CAST_RINT, 8);
  });
}

TEST(OrderingIntegers) {
  Catches("only for equality", [](Rig& r, bool faulty) {
    CompareScalar(r.bits, As<int32_t>(r.x), 0, faulty ? CMPMODE::LT : CMPMODE::EQ, 64);
  });
}

TEST(SortingNan) {
  Catches("NaN in a sort", [](Rig& r, bool faulty) {
    Sort32(r.z, Put<float>(r.y, {faulty ? __builtin_nanf("") : __builtin_inff()}), As<uint32_t>(r.x), 1);
  });
}

TEST(MergingAnUnsortedList) {
  Catches("list 1 is not sorted", [](Rig& r, bool faulty) {
    const uint16_t lengths[] = {4, 4, 0, 0};
    MrgSort(r.z, {faulty ? r.x : r.y, r.y, r.y, r.y}, {lengths, false, 3, 1});
  });
}

}  // namespace sim_test
