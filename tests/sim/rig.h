// Runs tiny kernels, written as lambdas over a few ready buffers.
#pragma once

#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "kernel_operator.h"
#include "op_sim/launch.h"
#include "tests/c/harness.h"

namespace sim_test {

using namespace AscendC;

constexpr uint32_t kFloats = 2048;

template <HardEvent kEvent>
void Sync(op_sim::Site site = op_sim::Here()) {
  SetFlag<kEvent>(EVENT_ID0, site);
  WaitFlag<kEvent>(EVENT_ID0, site);
}

// Every tensor has kFloats elements. `in` and x hold 0, 1, 2, ..., y holds ones; z, `bits`, `work` and `out` are
// never written. The host reads `out` afterwards, whether or not it was stored.
struct Rig {
  TPipe pipe;
  GlobalTensor<float> in, work, out;
  LocalTensor<float> x, y, z;
  LocalTensor<uint8_t> bits;
};

template <typename T, typename U>
LocalTensor<T> As(const LocalTensor<U>& tensor) {
  return tensor.template ReinterpretCast<T>();
}

// Scalar stores and loads, with all pipes drained around them.
template <typename T>
LocalTensor<T> Put(const LocalTensor<float>& tensor, const std::vector<T>& values) {
  PipeBarrier<PIPE_ALL>();
  for (uint32_t i = 0; i < values.size(); ++i) As<T>(tensor).SetValue(i, values[i]);
  PipeBarrier<PIPE_ALL>();
  return As<T>(tensor);
}

template <typename T>
T At(const LocalTensor<T>& tensor, uint32_t index, op_sim::Site site = op_sim::Here()) {
  PipeBarrier<PIPE_ALL>();
  const T value = tensor.GetValue(index, site);
  PipeBarrier<PIPE_ALL>();
  return value;
}

struct Options {
  uint32_t blocks = 1;
  op_sim::AutoSync autoSync = op_sim::AutoSync::kOff;
  uint32_t arch = __NPU_ARCH__;
};

class ScopedSetting {
 public:
  ScopedSetting(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  ~ScopedSetting() { setenv(name_, old_.c_str(), 1); }

 private:
  const char* name_;
  std::string old_;
};

using Kernel = std::function<void(Rig&)>;

// Launches the kernels in turn, and returns the first report or "".
std::string Report(const std::vector<Kernel>& kernels, Options options = {});
void Passes(const Kernel& kernel, Options options = {});
void CheckHas(const std::string& report, const std::string& text);
// The faulty kernel must get a report with this text, and its correct twin none.
void Catches(const std::string& text, const std::function<void(Rig&, bool faulty)>& kernel, Options options = {});

}  // namespace sim_test
