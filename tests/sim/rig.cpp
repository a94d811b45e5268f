#include "tests/sim/rig.h"

#include <memory>
#include <numeric>

#include "op_sim/device.h"

namespace sim_test {
namespace {

constexpr uint32_t kBytes = kFloats * sizeof(float);

// Most tiny kernels store little or nothing.
const ScopedSetting kUnstored("GEOMOPS_SIM_UNSTORED", "allow");

template <typename T>
LocalTensor<T> NewTensor(TPipe& pipe) {
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, kFloats * sizeof(T));
  return buffer.Get<T>();
}

void RunOnRig(const Kernel& kernel, void* in, void* work, void* out) {
  Rig rig;
  rig.in.SetGlobalBuffer(static_cast<float*>(in));
  rig.work.SetGlobalBuffer(static_cast<float*>(work));
  rig.out.SetGlobalBuffer(static_cast<float*>(out));
  for (LocalTensor<float>* tensor : {&rig.x, &rig.y, &rig.z}) *tensor = NewTensor<float>(rig.pipe);
  rig.bits = NewTensor<uint8_t>(rig.pipe);
  DataCopy(rig.x, rig.in, kFloats);
  Duplicate(rig.y, 1.0F, kFloats);
  PipeBarrier<PIPE_ALL>();
  kernel(rig);
}

}  // namespace

std::string Report(const std::vector<Kernel>& kernels, Options options) {
  using Memory = std::unique_ptr<void, decltype(&op_sim::Free)>;
  const Memory in(op_sim::Allocate(kBytes), op_sim::Free);
  const Memory work(op_sim::Allocate(kBytes), op_sim::Free);
  const Memory out(op_sim::Allocate(kBytes), op_sim::Free);
  std::vector<float> host(kFloats);
  std::iota(host.begin(), host.end(), 0.0F);
  op_sim::Copy(in.get(), host.data(), kBytes);
  op_sim::Stream stream;
  for (const Kernel& kernel : kernels) {
    op_sim::Launch("Tiny", {options.arch, options.autoSync}, options.blocks, &stream,
                   [&] { RunOnRig(kernel, in.get(), work.get(), out.get()); });
  }
  stream.Enqueue([&] { op_sim::Copy(host.data(), out.get(), kBytes); });
  return stream.Synchronize().value_or("");
}

void Passes(const Kernel& kernel, Options options) { CHECK_EQ(Report({kernel}, options), ""); }

void CheckHas(const std::string& report, const std::string& text) {
  if (report.find(text) == std::string::npos) harness::Fail("expected '", text, "' in the report '", report, "'");
}

void Catches(const std::string& text, const std::function<void(Rig&, bool faulty)>& kernel, Options options) {
  CheckHas(Report({[&](Rig& rig) { kernel(rig, true); }}, options), text);
  Passes([&](Rig& rig) { kernel(rig, false); }, options);
}

}  // namespace sim_test
