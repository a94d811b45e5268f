// From a formula to a program. The operators' suites show that programs give the right values, without races.
#include "op_host/lib/formula/recorder.h"
#include "tests/c/harness.h"

namespace geomops {
namespace {

int Waits(const Program<8>& program) {
  return static_cast<int>(
      std::count_if(program.passes, program.passes + program.count, [](const Pass& pass) { return pass.waits; }));
}

TEST(AProgramLeavesOutWhatIsRepeatedOrUnused) {
  Recorder recorder(0);
  const Recorded a = recorder.Input(0);
  const Recorded b = recorder.Input(1);
  [[maybe_unused]] const Recorded unused = a / b;
  Program<8> program{};
  recorder.Finish({(a + b) * (a + b)}, {4, 1}, program);
  CHECK_EQ(program.count, 2U);
}

TEST(IndependentPassesShareAWaitIfThereArePlanesForThem) {
  for (const auto& [planes, waits] : {std::pair(4U, 2), std::pair(2U, 3)}) {
    Recorder recorder(0);
    const Recorded a = recorder.Input(0);
    Program<8> program{};
    recorder.Finish({a * 2.0F + a * 3.0F}, {planes, 1}, program);
    CHECK_EQ(Waits(program), waits);
  }
}

TEST(AFormulaThatDoesNotFitIsRefused) {
  Recorder recorder(0);
  const Recorded a = recorder.Input(0);
  Program<8> program{};
  std::string message;
  try {
    recorder.Finish({a * 2.0F, a * 3.0F, a * 4.0F}, {2, 1}, program);
  } catch (const std::logic_error& error) {
    message = error.what();
  }
  harness::CheckContains(message, "more planes");
}

}  // namespace
}  // namespace geomops
