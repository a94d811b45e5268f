// Calls that depend on a register or on the kernel's set-up: masks, padding, atomic copies and static tensors.
#include "op_sim/device.h"
#include "tests/sim/rig.h"

namespace sim_test {
namespace {

// Runs a kernel that has no TPipe.
std::string BareReport(const std::function<void()>& kernel) {
  op_sim::Stream stream;
  op_sim::Launch("Bare", {op_sim::CurrentChip().arch, op_sim::AutoSync::kOff}, 1, &stream, kernel);
  return stream.Synchronize().value_or("");
}

}  // namespace

TEST(TheMaskRegisterStandsForTheMask) {
  Passes([](Rig& r) {
    SetVectorMask<float>(0, 0b101);
    Add<float, false>(r.y, r.x, r.x, MASK_PLACEHOLDER, 2, {});
    CHECK(At(r.y, 1) == 1 && At(r.y, 2) == 4 && At(r.y, 66) == 132 && At(r.y, 67) == 1);
    Duplicate(r.y, 5.0F, 4, 1, 1, 8), PipeBarrier<PIPE_V>();
    Duplicate<float, false>(r.y, 6.0F, MASK_PLACEHOLDER, 1, 1, 8);
    CHECK(At(r.y, 3) == 6 && At(r.y, 4) == 1);
    Abs(r.z, r.x, 1);
    Duplicate<float, false>(r.y, 7.0F, MASK_PLACEHOLDER, 1, 1, 8);
    CHECK(At(r.y, 63) == 7 && At(r.y, 64) == 128);
  });
  Catches("the mask is 65", [](Rig&, bool faulty) { SetVectorMask<float>(faulty ? 65 : 64); });
}

TEST(ACountingMaskCoversTheWholeCall) {
  Passes([](Rig& r) {
    SetMaskCount();
    SetVectorMask<float, MaskMode::COUNTER>(70);
    Muls<float, false>(r.y, r.x, 2.0F, MASK_PLACEHOLDER, 1, {1, 1, 8, 16});
    CHECK(At(r.y, 63) == 126 && At(r.y, 69) == 2 * 133 && At(r.y, 70) == 1);
    ReduceRepeat<ReduceType::SUM, float, float, false>(r.z, r.x, MASK_PLACEHOLDER, 1, 1, 1, 8);
    CHECK(At(r.z, 0) == 2016 && At(r.z, 1) == 64 + 65 + 66 + 67 + 68 + 69);
    ReduceDataBlock<ReduceType::MAX, float, float, false>(r.y, r.x, MASK_PLACEHOLDER, 1, 1, 1, 8);
    CHECK(At(r.y, 7) == 63 && At(r.y, 8) == 69 && At(r.y, 9) == 18);
    SetMaskNorm();
  });
  Catches("not modelled", [](Rig& r, bool faulty) {
    SetMaskCount();
    if (!faulty) SetMaskNorm();
    Brcb(r.z, r.x, 1, {});
  });
}

TEST(AComparisonWaitsInItsRegister) {
  Catches("the result of a comparison: no PipeBarrier<PIPE_V> after Compare", [](Rig& r, bool faulty) {
    Compare(r.x, r.y, CMPMODE::GT, 64, {});
    if (!faulty) PipeBarrier<PIPE_V>();
    GetCmpMask(r.bits);
    CHECK_EQ(At(As<uint64_t>(r.bits), 0), ~uint64_t{3});
  });
  CheckHas(Report({[](Rig& r) { GetCmpMask(r.bits); }}), "unknown state");
}

TEST(PaddingComesFromItsRegister) {
  Catches("never-written data", [](Rig& r, bool faulty) {
    if (!faulty) SetPadValue(9.0F);
    DataCopyPad(r.z, r.in, {1, 4, 0, 0, 0}, DataCopyPadExtParams<float>(false, 0, 1, 0));
    CHECK_EQ(At(r.z, 1), 9);
  });
}

TEST(CoresAddAtomically) {
  const Kernel clear = [](Rig& r) {
    if (GetBlockIdx() == 0) DataCopy(r.out, r.y, 8);
  };
  const auto add = [](uint32_t atomicCores) {
    return [=](Rig& r) {
      SetAtomicAdd<float>();
      if (block_idx >= atomicCores) DisableDmaAtomic();
      DataCopy(r.out, r.x, 8);
    };
  };
  const Kernel check = [](Rig& r) { CHECK_EQ(r.out.GetValue(5), 1 + 3 * 5); };
  CHECK_EQ(Report({clear, add(3), check}, {3}), "");
  CheckHas(Report({clear, add(2)}, {3}), "race between cores");
  CheckHas(Report({add(3)}, {3}), "never-written data");
}

TEST(AnOnChipAddressIsNoOffset) {
  Catches("failed assertion", [](Rig& r, bool faulty) {
    ASSERT(static_cast<uint32_t>(r.y.GetPhyAddr(8) - (faulty ? 0 : r.x.GetPhyAddr())) == 4 * (kFloats + 8));
  });
}

TEST(AKernelMustNotEndInCountingMode) {
  Catches("left-over state", [](Rig&, bool faulty) {
    SetMaskCount();
    if (!faulty) SetMaskNorm();
  });
}

TEST(The310PKeepsCachedLinesForTheNextKernel) {
  const auto read = [](const char* chip, const std::function<void(GlobalTensor<float>&)>& then) {
    const ScopedSetting setting("GEOMOPS_SIM_SOC", chip);
    GlobalTensor<float> count;
    count.SetGlobalBuffer(static_cast<float*>(op_sim::Allocate(4)));
    op_sim::Fill(count.GetPhyAddr(0), 0, 4);
    const std::string report = BareReport([&] { count.GetValue(0), then(count); });
    op_sim::Free(count.GetPhyAddr(0));
    return report;
  };
  CheckHas(read("Ascend310P3", [](auto&) {}), "a line stays for the next kernel");
  CHECK_EQ(read("Ascend910B2", [](auto&) {}), "");
  CHECK_EQ(read("Ascend310P3", [](auto&) { TPipe pipe; }), "");
  CHECK_EQ(
      read("Ascend310P3", [](auto& count) { DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(count); }),
      "");
}

TEST(StaticTensors) {
  const auto allocate = [](bool initialises, uint32_t lastFloats) {
    return BareReport([=] {
      if (initialises) InitSocState();
      LocalMemAllocator<Hardware::UB> allocator;
      const LocalTensor<half> first = allocator.Alloc<half, 16>();
      CHECK_EQ(first.GetSize(), 16);
      const LocalTensor<float> last = allocator.Alloc<TPosition::VECCALC, float>(lastFloats);
      CHECK(last.GetPhyAddr() - first.GetPhyAddr() == 32 && allocator.GetCurAddr() == 32 + 4 * lastFloats);
    });
  };
  CHECK_EQ(allocate(true, 48 * 1024 - 8), "");
  CheckHas(allocate(true, 48 * 1024 - 7), "on-chip overflow");
  CheckHas(allocate(false, 8), "without InitSocState");
  CheckHas(BareReport([] { LocalMemAllocator<> first, second; }), "only one LocalMemAllocator");
}

TEST(SetSizeChangesOnlyTheSize) {
  Catches("out of bounds", [](Rig& r, bool faulty) {
    r.x.SetSize(16);
    CHECK(r.x.GetSize() == 16 && r.x[8].GetSize() == 8 && r.x.GetValue(20) == 20);
    r.x.SetSize(kFloats + (faulty ? 1 : 0));
  });
}

TEST(AUsersWorkspaceFollowsTheLibrarys) {
  const auto use = [](size_t bytes) {
    auto* workspace = static_cast<uint8_t*>(op_sim::Allocate(bytes));
    const std::string report = BareReport([=] {
      GlobalTensor<uint8_t> user;
      user.SetGlobalBuffer(GetUserWorkspace(workspace));
      user.SetValue(0, 1);
      CHECK(user[2].GetPhyAddr() == workspace + (16 << 20) + 2);
    });
    op_sim::Free(workspace);
    return report;
  };
  CHECK_EQ(use((16 << 20) + 32), "");
  CheckHas(use(32), "out of bounds");
}

}  // namespace sim_test
