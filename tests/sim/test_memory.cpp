// Bounds, alignment, races in global memory, and never-written data.
#include "tests/sim/rig.h"

namespace sim_test {

TEST(PastTheEndOfATensor) {
  Catches("out of bounds: dst", [](Rig& r, bool faulty) { Abs(r.z[8], r.x, faulty ? kFloats - 7 : kFloats - 8); });
}

TEST(StridePastTheEnd) {
  Catches("out of bounds: src0", [](Rig& r, bool faulty) { Abs(r.z, r.x, 64, faulty ? 17 : 16, {1, 1, 8, 16}); });
}

TEST(BeforeTheStartOfATensor) {
  Catches("out of bounds", [](Rig& r, bool faulty) { r.y.GetValue(faulty ? -1 : 0); });
}

TEST(TensorWithoutMemory) {
  Catches("without memory", [](Rig& r, bool faulty) { Abs(faulty ? LocalTensor<float>() : r.z, r.x, 8); });
}

TEST(BufferWithoutInitBuffer) {
  Catches("had no InitBuffer", [](Rig& r, bool faulty) {
    TBuf<TPosition::VECCALC> buffer;
    if (!faulty) r.pipe.InitBuffer(buffer, 32);
    buffer.Get<float>();
  });
}

TEST(EmptyBuffer) {
  Catches("more than 0 bytes", [](Rig& r, bool faulty) {
    TBuf<TPosition::VECCALC> buffer;
    r.pipe.InitBuffer(buffer, faulty ? 0 : 1);
  });
  Catches("more than 0 bytes", [](Rig& r, bool faulty) {
    TQue<TPosition::VECIN, 1> queue;
    r.pipe.InitBuffer(queue, 1, faulty ? 0 : 1);
  });
}

TEST(SlicePastItsBuffer) {
  Catches("of a TBuf of 64", [](Rig& r, bool faulty) {
    TBuf<TPosition::VECCALC> buffer;
    r.pipe.InitBuffer(buffer, 33);
    buffer.GetWithOffset<float>(faulty ? 9 : 8, 32);
  });
}

TEST(GatherPastItsSource) {
  Catches("out of bounds: src", [](Rig& r, bool faulty) {
    Gather(r.z, r.x, Put<uint32_t>(r.y, {0, 4 * (faulty ? kFloats : kFloats - 1)}), 0, 2);
  });
}

TEST(PastTheEndOfGlobalMemory) {
  Catches("of a global allocation of 8192", [](Rig& r, bool faulty) {
    DataCopyPad(r.out[kFloats - 3], r.x, DataCopyExtParams{2, 4, 0, faulty ? 8 : 4, 0});
  });
}

TEST(BeforeGlobalMemory) {
  Catches("from byte -4", [](Rig& r, bool faulty) { r.in.GetValue(faulty ? -1 : 0); });
}

TEST(HostPointer) {
  Catches("does not point into allocated global memory", [](Rig& r, bool faulty) {
    float host[8];
    if (faulty) r.in.SetGlobalBuffer(host);
    DataCopy(r.z, r.in, 8);
  });
}

TEST(MisalignedOperand) {
  Catches("misaligned: src1", [](Rig& r, bool faulty) { Add(r.z, r.x, r.y[faulty ? 4 : 8], 8); });
}

TEST(MisalignedCopy) {
  Catches("misaligned: dst", [](Rig& r, bool faulty) { DataCopy(r.z[faulty ? 1 : 0], r.in[1], 8); });
}

TEST(MisalignedGather) {
  Catches("splits an element",
          [](Rig& r, bool faulty) { Gather(r.z, r.x, Put<uint32_t>(r.y, {faulty ? 2U : 4U}), 0, 1); });
}

TEST(OnChipOverflow) {
  Catches("on-chip overflow", [](Rig& r, bool faulty) {
    TBuf<TPosition::VECCALC> buffer;
    r.pipe.InitBuffer(buffer, 192 * 1024 - 13 * kFloats + (faulty ? 1 : 0));
  });
}

TEST(SelectNeedsItsScratch) {
  Catches("Select uses the bytes from 188416", [](Rig& r, bool faulty) {
    TBuf<TPosition::VECCALC> buffer;
    r.pipe.InitBuffer(buffer, 184 * 1024 - 13 * kFloats + (faulty ? 1 : 0));
    Select(r.z, r.bits, r.x, r.y, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64);
  });
}

TEST(CoresWriteTheSameBytes) {
  Catches("race between cores: byte 8 of a global allocation of 8192: core 0 writes",
          [](Rig& r, bool faulty) {
            DataCopyPad(r.out[GetBlockIdx() * (faulty ? 2 : 3)], r.x, DataCopyExtParams{1, 12, 0, 0, 0});
          },
          {2});
}

TEST(CoresInterleaveRows) {
  Catches("race between cores",
          [](Rig& r, bool faulty) {
            DataCopyPad(r.out[GetBlockIdx()], r.x, DataCopyExtParams{9, 4, 0, faulty ? 4 : 8, 0});
          },
          {3});
}

TEST(CoreReadsWhatAnotherWrites) {
  Catches("core 0 reads there in DataCopy",
          [](Rig& r, bool faulty) {
            if (GetBlockIdx() == 0) DataCopy(r.z, r.work, 8);
            if (GetBlockIdx() == 1) DataCopy(r.work[faulty ? 7 : 8], r.x, 8);
          },
          {2});
}

TEST(ScalarWritesShareALine) {
  Catches("shared cache line", [](Rig& r, bool faulty) { r.out.SetValue(GetBlockIdx() * (faulty ? 15 : 16), 1.0F); },
          {2});
}

TEST(ReadingBackAStore) {
  Catches("no MTE3_MTE2 flag", [](Rig& r, bool faulty) {
    DataCopy(r.work, r.x, 8);
    if (!faulty) Sync<HardEvent::MTE3_MTE2>();
    DataCopy(r.z, r.work, 8);
  });
}

TEST(StoresToTheSameBytes) {
  Catches("no PipeBarrier<PIPE_MTE3>", [](Rig& r, bool faulty) {
    DataCopy(r.out, r.x, 8);
    if (!faulty) PipeBarrier<PIPE_MTE3>();
    DataCopy(r.out[4], r.y, 8);
  });
}

TEST(CopyMissesADirtyLine) {
  Catches("stale data cache", [](Rig& r, bool faulty) {
    r.work.SetValue(0, 1.0F);
    if (!faulty) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(r.work);
    Sync<HardEvent::S_MTE2>();
    DataCopy(r.z, r.work, 8);
  });
}

TEST(ScalarReadOfAStaleLine) {
  Catches("stale data cache", [](Rig& r, bool faulty) {
    r.in.GetValue(0);
    DataCopy(r.in[8], r.y, 8);
    Sync<HardEvent::MTE3_S>();
    if (!faulty) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(r.in);
    CHECK_EQ(r.in.GetValue(8), 1);
  });
}

TEST(IdleLanesMayHoldGarbage) {
  Catches("it reaches an output, at byte 20", [](Rig& r, bool faulty) {
    Abs(r.z, r.x, 5);
    PipeBarrier<PIPE_V>();
    Mul(r.y, r.z, r.x, 64);
    PipeBarrier<PIPE_V>();
    Cast(As<int32_t>(r.z), r.y, RoundMode::CAST_RINT, 64);
    Sync<HardEvent::V_MTE3>();
    DataCopyPad(r.out, r.z, DataCopyExtParams{1, faulty ? 24 : 20, 0, 0, 0});
  });
}

TEST(GarbageIsFollowedThroughAWorkspace) {
  const Kernel store = [](Rig& r) {
    Abs(r.z, r.x, 5);
    Sync<HardEvent::V_MTE3>();
    DataCopy(r.work, r.z, 8);
  };
  const auto load = [](uint32_t index) -> Kernel {
    return [=](Rig& r) {
      DataCopy(r.z, r.work, 8);
      CHECK_EQ(At(r.z, index), 4);
    };
  };
  CheckHas(Report({store, load(5)}), "never-written data");
  CHECK_EQ(Report({store, load(4)}), "");
}

TEST(EachCoreStartsWithGarbage) {
  const Kernel kernel = [](Rig& r) {
    if (GetBlockIdx() == 0) r.z.SetValue(0, 1.0F);
    r.z.GetValue(0);
  };
  CheckHas(Report({kernel}, {2}), "core 1, GetValue");
}

TEST(ScalarReadOfUnwrittenGlobalMemory) {
  Catches("never-written data", [](Rig& r, bool faulty) { (faulty ? r.work : r.in).GetValue(0); });
}

TEST(GarbageBitsAreClearedByAnd) {
  Catches("an address or a branch", [](Rig& r, bool faulty) {
    Abs(r.z, r.x, 5);
    PipeBarrier<PIPE_V>();
    CompareScalar(r.bits, r.z, 1.0F, CMPMODE::GT, 64);
    const auto wanted = Put<uint64_t>(r.y, {faulty ? 0x3FU : 0x1FU});
    And(As<uint16_t>(r.bits), As<uint16_t>(r.bits), As<uint16_t>(wanted), 4);
    CHECK_EQ(At(As<uint64_t>(r.bits), 0), 0x1C);
  });
}

TEST(SelectDropsGarbage) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    Select(r.x, Put<uint64_t>(r.y, {faulty ? 1U : 2U}), r.z, 7.0F, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);
    CHECK_EQ(At(r.x, 0), 7);
  });
}

TEST(SelectByGarbage) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    r.bits.SetValue(0, 1);
    Sync<HardEvent::S_V>();
    Select(r.z, r.bits, r.x, r.y, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64);
    At(r.z, faulty ? 8 : 7);
  });
}

TEST(GarbageAsGatherOffsets) {
  Catches("through srcOffset",
          [](Rig& r, bool faulty) { Gather(r.y, r.x, Put<uint32_t>(r.z, {0, 4}), 0, faulty ? 3 : 2); });
}

TEST(GarbageAsGatherMaskBits) {
  Catches("through bit 32 of src1Pattern", [](Rig& r, bool faulty) {
    uint64_t count = 0;
    GatherMask(r.y, r.x, Put<uint32_t>(r.z, {5}), true, faulty ? 33 : 32, {1, 1, 0, 0}, count);
  });
}

TEST(GarbageAfterGatherMaskResults) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    uint64_t count = 0;
    GatherMask(r.y, r.x, Put<uint32_t>(r.z, {5}), true, 32, {1, 1, 0, 0}, count);
    At(r.y, faulty ? 2 : 1);
  });
}

TEST(GarbageInAReduction) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    WholeReduceSum(r.y, Put<float>(r.z, {1, 2}), faulty ? 3 : 2, 1, 1, 1, 8);
    At(r.y, 0);
  });
}

TEST(GarbageInASort) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    Sort32(r.y, Put(r.z, std::vector<float>(faulty ? 31 : 32)), As<uint32_t>(r.x), 1);
    At(r.y, 1);
  });
}

TEST(PaddingWithoutAValue) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    DataCopyPad(r.z, r.in, {1, 12, 0, 0, 0}, {!faulty, 0, 1, 9.0F});
    At(r.z, 3);
  });
}

}  // namespace sim_test
